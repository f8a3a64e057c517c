"""The lock that a writer holds. The system releases it when its process ends, however it ends."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from steerdex.store.errors import IndexBusyError

LOCK_NAME = "writer.lock"
HOLDER_NAME = "writer.txt"


@contextmanager
def locked(folder: Path, wait: float) -> Iterator[None]:
    """Wait up to `wait` seconds for the lock, or without end if that is negative."""
    lock, holder = FileLock(folder / LOCK_NAME), folder / HOLDER_NAME
    try:
        lock.acquire(timeout=0)
    except Timeout:
        who = "another writer"
        with suppress(OSError):
            who = holder.read_text("utf-8", "replace") or who
        if wait:
            logging.getLogger("steerdex").warning("Waiting for %s, which holds %s", who, folder)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise IndexBusyError(f"{who} holds {folder}; try again when it is done") from None
    try:
        with suppress(OSError):  # a full disk must not keep `remove` and `compact` out
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        with suppress(OSError):
            holder.unlink()
        lock.release()
