"""A weighted semaphore."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class OverBudget(BaseException):
    """It says nothing about the work, so it must pass every handler of failures."""


class Budget:
    """Shares `capacity` among threads, in order of arrival, so a large claim never starves."""

    def __init__(self, capacity: int, *, is_strict: bool = False) -> None:
        """A strict one raises `OverBudget` for an amount above its capacity."""
        self.capacity = capacity
        self._is_strict = is_strict
        self._held = 0
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, amount: int, wait: bool = True) -> Iterator[None]:
        """Wait until `amount` is free and keep it. An amount above the capacity runs alone.

        Without `wait` it is taken at once, even if that exceeds the capacity.
        """
        if self._is_strict and amount > self.capacity:
            raise OverBudget
        with self._changed:
            if wait and (self._waiting or not self._fits(amount)):
                self._wait_for_turn(amount)
            self._held += amount
        try:
            yield
        finally:
            with self._changed:
                self._held -= amount
                self._changed.notify_all()

    def _fits(self, amount: int) -> bool:
        return self._held == 0 or self._held + amount <= self.capacity

    def _wait_for_turn(self, amount: int) -> None:
        ticket = object()
        self._waiting.append(ticket)
        try:
            self._changed.wait_for(lambda: self._waiting[0] is ticket and self._fits(amount))
        finally:
            self._waiting.remove(ticket)
            self._changed.notify_all()
