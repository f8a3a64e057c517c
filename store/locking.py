"""The lock that a writer holds. The system releases it when its process ends, however it ends."""

import errno
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from steerdex.store.database import NO_LOCKS_ADVICE
from steerdex.store.errors import IndexBusyError, storage_error

LOCK_NAME = "writer.lock"
HOLDER_NAME = "writer.txt"

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


@contextmanager
def locked(folder: Path, wait: float) -> Iterator[None]:
    """Wait up to `wait` seconds for the lock, or without end if that is negative."""
    # A soft lock would outlive a crash, and keep every later writer waiting.
    lock, holder = FileLock(folder / LOCK_NAME, fallback_to_soft=False), folder / HOLDER_NAME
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
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        raise storage_error(f"lock the index {folder}", error, NO_LOCKS_ADVICE) from error
    try:
        with suppress(OSError):  # a full disk must not keep `remove` and `compact` out
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        with suppress(OSError):
            holder.unlink()
        lock.release()
