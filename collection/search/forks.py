"""Have a fork wait for the searches of other threads, which are short.

A child has only the thread that forked. It would wait for ever for whatever the others held: a
decoder's memory, or the lock of a module that a first search was importing.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# Before a fork these take locks that a search needs. Hooks run in reverse, so theirs must be older.
_LOCKING_MODULES = ("logging", "concurrent.futures.thread", "steerdex.store.turns")
_LONGEST_WAIT = 10  # seconds. A query may be a pipe that nobody writes to.

_door = threading.Lock()  # a waiting fork holds it, so that no new search starts
_changed = threading.Condition()
_searching: list[int] = []  # threads


@contextmanager
def holding_off_forks() -> Iterator[None]:
    with _door, _changed:
        _searching.append(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _searching.remove(threading.get_ident())
            _changed.notify_all()


def _wait_for_searches() -> None:
    _door.acquire()
    with _changed:
        _changed.wait_for(lambda: set(_searching) <= {threading.get_ident()}, _LONGEST_WAIT)


if sys.platform != "win32":
    for _name in _LOCKING_MODULES:
        import_module(_name)
    os.register_at_fork(
        before=_wait_for_searches, after_in_parent=_door.release, after_in_child=_door.release
    )
