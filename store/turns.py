"""Threads use a database in turn: overlapping reads would count as one, and starve the writer."""

import os
import sys
import threading
from pathlib import Path

_FORK_WAIT_SECONDS = 10  # not for ever: a thread may hold one turn while it waits for another

_turns: dict[Path, threading.RLock] = {}
_forking = threading.local()


def turn_at(path: Path) -> threading.RLock:
    return _turns.setdefault(path, threading.RLock())


def _take_all() -> None:
    """A child forked in the middle of a read would inherit SQLite's own locks, held by nobody."""
    _forking.held = [it for it in list(_turns.values()) if it.acquire(timeout=_FORK_WAIT_SECONDS)]


def _give_back() -> None:
    while _forking.held:
        _forking.held.pop().release()


def _start_anew() -> None:
    _give_back()
    _turns.clear()


if sys.platform != "win32":
    os.register_at_fork(before=_take_all, after_in_parent=_give_back, after_in_child=_start_anew)
