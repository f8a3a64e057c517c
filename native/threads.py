"""Threads over kernels that release the GIL, and the memory that each works in."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

_CACHE_LINE = 64
_CPU_QUOTA = "/sys/fs/cgroup/cpu.max"
_AHEAD = 4  # items for each core, so that a slow one leaves none idle
_local = threading.local()


def core_count() -> int:
    """The cores that this process may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, _container_cores())


@cache
def _container_cores() -> int:
    """A container sees all of its host's cores, and has the time and the memory for a few."""
    with suppress(OSError, ValueError), open(_CPU_QUOTA) as file:
        quota, period = map(int, file.read().split())  # "max" where there is none
        return -(-quota // period)
    return sys.maxsize


def keep_to_one_core() -> None:
    """For a thread whose like fill the other cores."""
    _local.is_one_of_many = True


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Result]:
    """`work` on each item, in order, on every core that is not at work for the caller already.

    This thread joins in after `meanwhile`, which is left undone if no other core can start.
    """
    shares = 1 if getattr(_local, "is_one_of_many", False) else min(core_count(), len(items))
    if shares <= 1:
        return [work(item) for item in items]
    waiting = iter(enumerate(items))
    results: dict[int, Result] = {}

    def drain(first: Callable[[], object] = lambda: None) -> None:
        try:
            first()
            for position, item in waiting:
                results[position] = work(item)
        finally:
            list(waiting)  # after a failure or Ctrl-C, the other threads stop too

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(shares - 1)]
    drain(meanwhile)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[position] for position in range(len(items))]


def stream(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Callable[[int, int], None] | None = None,
    most_threads: int | None = None,
) -> Iterator[Result]:
    """`work` on each item, on every core. Results come in order, and few are made in advance."""
    threads = min(core_count(), most_threads or core_count())
    with closing(_results(work, items, threads)) as results:
        for done, result in enumerate(results, 1):
            if progress:
                progress(done, len(items))
            yield result


def _results(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Generator[Result, None, None]:
    if len(items) <= 1 or threads == 1:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "steerdex", keep_to_one_core)
    try:
        coming = (pool.submit(work, item) for item in items)
        started = deque(islice(coming, _AHEAD * threads))
        while started:
            result = started.popleft().result()
            started.extend(islice(coming, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _pool(_process: int) -> "ThreadPoolExecutor":
    """One pool per process, since a forked child has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(core_count(), "steerdex")


def aligned(count: int) -> np.ndarray:
    """Unset float32 memory that starts on a cache line, where vector loads are fastest."""
    memory = np.empty(count + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + count]


def scratch(count: int, purpose: str) -> np.ndarray:
    """This thread's memory, until it next asks for that purpose. Fresh pages are slow."""
    memory = getattr(_local, purpose, None)
    if memory is None or len(memory) < count:
        setattr(_local, purpose, memory := aligned(count))
    return memory
