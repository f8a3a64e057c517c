"""Python processes that run functions for this one, and share no GIL with it.

`multiprocessing` would run the caller's main module again in each, or fork its threads' locks.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Self, TypeVar

from steerdex.native.threads import keep_to_one_core

Result = TypeVar("Result")

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_GREETING = b"steerdex answers from here on\n"  # since a sitecustomize may print too
_MOST_HELPERS = 32  # Each takes two descriptors, and macOS allows a process 256.
_PIPE_BYTES = 1 << 19  # so that an answer is written at once. Only Linux has this choice.


class ChildEndedError(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class Child:
    """One process, for one thread at a time. What it prints is dropped."""

    def __init__(self, pipe_bytes: int = -1) -> None:
        self._process = subprocess.Popen(
            # A relative folder may by now be a collection, with any file in it.
            [sys.executable, "-c", _PROGRAM, *filter(os.path.isabs, map(str, sys.path))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # The caller already fills the cores.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            # A Ctrl-C is for the parent to answer.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            pipesize=pipe_bytes,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._has_greeted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """For a module's own function. If that raises, the child ends."""
        try:
            if not self._has_greeted:
                self._has_greeted = any(line.endswith(_GREETING) for line in self._answers)
            pickle.dump((function, arguments), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            return pickle.load(self._answers)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            self.close()
            raise ChildEndedError(self._process.returncode) from error

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(OSError):  # what it never read
            self._requests.close()


class Helpers:
    """A child for each of the first `count` threads that ask."""

    def __init__(self, count: int) -> None:
        self._count = min(count, _MOST_HELPERS)
        self._children: dict[int, Child | None] = {}
        self._lock = threading.Lock()

    def attempt(self, function: Callable[..., Result], *arguments: object) -> Result | None:
        """None where this thread has no child, or it failed. The caller then does the work."""
        if (child := self._child_of(thread := threading.get_ident())) is not None:
            with suppress(ChildEndedError):
                return child.call(function, *arguments)
            self._children[thread] = None
        return None

    def _child_of(self, thread: int) -> Child | None:
        with self._lock:
            if thread not in self._children and len(self._children) < self._count:
                self._children[thread] = None
                with suppress(OSError):
                    self._children[thread] = Child(_PIPE_BYTES)
            return self._children.get(thread)

    def close(self) -> None:
        with self._lock:
            self._count = 0
            for child in filter(None, list(self._children.values())):
                child.close()


def serve() -> NoReturn:
    """Until the parent closes its pipe or dies, which raises."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    keep_to_one_core()
    gc.set_threshold(20_000)  # its imports make many objects, and its work little garbage
    answer = _GREETING
    while True:
        answers.write(answer)
        answers.flush()
        function, arguments = pickle.load(sys.stdin.buffer)
        answer = pickle.dumps(function(*arguments), pickle.HIGHEST_PROTOCOL)
