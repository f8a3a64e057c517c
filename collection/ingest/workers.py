"""Read files on every core.

A small picture needs Python for a fifth of its time, so threads alone would fill only a few cores.
In a long run, each thread therefore hands its small files to a helper process.
"""

import threading
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from steerdex.collection.ingest.helper import read_small
from steerdex.collection.ingest.reader import Outcome, Reader, Task
from steerdex.native.processes import Helpers

_MOST_WAITING = 2048  # files and records that are done, while the writer is busy
_TASKS_PER_MESSAGE = 16


class Readers:
    """Threads that work through `tasks`. They do not keep the process from ending."""

    def __init__(
        self, reader: Reader, folder: Path, tasks: Iterator[Task], jobs: int, helpers: int
    ) -> None:
        self.reader = reader
        self._folder = folder
        self._tasks = tasks
        self._returned: deque[Task] = deque()
        self._lent = 0  # tasks that helpers have, and may return
        self._helpers = Helpers(helpers)
        self._is_stopped = False
        self._state = threading.Condition()
        self._done: list[Outcome] = []
        self._waiting = 0
        self._running = jobs
        self._failure: BaseException | None = None
        for number in range(jobs):
            threading.Thread(target=self._work, args=(number < helpers,), daemon=True).start()

    def are_done(self) -> bool:
        """Whether the next `collect` is the last. Raises what stopped a thread."""
        with self._state:
            if self._failure:
                raise self._failure
            return not self._running

    def collect(self, seconds: float) -> list[Outcome]:
        """What is done after a while."""
        with self._state:
            self._state.wait_for(lambda: not self._running, seconds)
            done, self._done, self._waiting = self._done, [], 0
            self._state.notify_all()
            return done

    def stop(self) -> None:
        with self._state:
            self._is_stopped = True
            self._state.notify_all()
        self._helpers.close()

    def _work(self, has_helper: bool) -> None:
        try:
            while tasks := self._take(_TASKS_PER_MESSAGE if has_helper else 1):
                commits = self.reader.commits
                made = self._helpers.attempt(read_small, self._folder, tasks) if has_helper else []
                self._give_back(tasks, len(made) if made else 1)
                if made:
                    self._put([self.reader.adopt(it, commits) for it in made])
                elif not self._is_stopped:
                    self._put([self.reader.read(tasks[0])])
        except BaseException as error:
            self._failure = error
            self.stop()
        finally:
            with self._state:
                self._running -= 1
                self._state.notify_all()

    def _take(self, count: int) -> list[Task]:
        """Up to so many, or none once no more can come."""
        with self._state:
            while not self._is_stopped:
                if self._waiting < _MOST_WAITING:
                    self._returned += islice(self._tasks, max(0, count - len(self._returned)))
                    tasks = [self._returned.popleft() for _ in range(len(self._returned))[:count]]
                    if tasks or not self._lent:
                        self._lent += len(tasks)
                        return tasks
                self._state.wait()
            return []

    def _give_back(self, tasks: list[Task], kept: int) -> None:
        with self._state:
            self._returned.extendleft(reversed(tasks[kept:]))
            self._lent -= len(tasks)
            if kept < len(tasks) or not self._lent:
                self._state.notify_all()

    def _put(self, outcomes: list[Outcome]) -> None:
        with self._state:
            self._done += outcomes
            self._waiting += sum(max(1, sum(map(len, it.records))) for it in outcomes)
