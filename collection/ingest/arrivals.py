"""Tell a file that is complete from one that is still being written."""

import os
import signal
import sys
import time

from steerdex.collection.roots.volumes import is_shared
from steerdex.collection.roots.walk import times_of

QUIET_SECONDS = 1.0  # for which a file must have been left alone
_OPEN_SECONDS = 60.0  # the same if a program has it open for writing, which it may never end


class Arrivals:
    """Remembers the files that it made wait, from one round to the next."""

    def __init__(self) -> None:
        self._since: dict[bytes, tuple[bytes, float]] = {}  # a stamp, and when it was first seen
        self._waiting: set[bytes] = set()

    def must_wait(self, path: bytes, stamp: bytes) -> bool:
        now, (mtime, ctime) = time.monotonic(), times_of(stamp)
        seen, since = self._since.pop(path, (stamp, now))
        since = since if seen == stamp else now
        # A copy may be given any mtime. On Windows, ctime is when the file was made.
        written = max(mtime, ctime) if sys.platform == "win32" else ctime
        quiet = max(time.time() - written / 1e9, now - since)  # a server's clock may be ahead
        if quiet >= _OPEN_SECONDS or (quiet >= QUIET_SECONDS and not _is_open_for_writing(path)):
            return False
        self._since[path] = stamp, since
        self._waiting.add(path)
        return True

    def take_waiting(self) -> set[bytes]:
        """The files that were made to wait since the last call."""
        waiting, self._waiting = self._waiting, set()
        self._since = {path: it for path, it in self._since.items() if os.path.lexists(path)}
        return waiting


def _is_open_for_writing(path: bytes) -> bool:
    """As far as the system tells."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError as error:
        return sys.platform == "win32" and isinstance(error, PermissionError)  # a copy locks it
    try:
        if sys.platform == "linux":
            import fcntl

            # A writer who comes during the lease causes a signal. This one is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) and not is_shared(path)  # a share grants none
    finally:
        os.close(descriptor)
    return False
