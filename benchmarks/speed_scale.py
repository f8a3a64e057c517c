"""The speed table's rows about a whole large index: memory, neighbours, refit and check."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import psutil
import synthetic
from bench import Bench
from ratios import Row, Target, alone, compared
from timing import duration, idx, interleaved, seconds_of

from steerdex.collection import fitting
from steerdex.indexer.neighbors import nearest_others
from steerdex.store.writer import writing

_POLL_SECONDS = 0.002
_MEGABYTE = 1e6
_MOST_FOR_ADD, _MOST_FOR_SEARCH = 1000, 600  # megabytes
_SEARCHES = 20  # in one process, so that the peak is there often enough to be sampled
_NEIGHBOURS, _LEAST_FOUND = 10, 0.95


def _private_bytes(process: psutil.Process) -> int:
    """Mapped files are left out where the system tells them apart: it can drop those pages."""
    if sys.platform == "linux":
        memory = process.memory_info()
        return memory.rss - memory.shared
    return process.memory_full_info().uss


def _memory_row(work: str, command: list[str], most: int) -> Row:
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(map(_private_bytes, (process, *process.children()))))
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    megabytes = peak / _MEGABYTE
    work = f"Peak private memory of {work}, with its helpers"
    return alone(work, f"{megabytes:,.0f} MB", f"< {most:,} MB", megabytes < most)


def memory(bench: Bench, count: int, added: int) -> Iterator[Row]:
    """Adding a tenth to an index makes it merge segments and fit again, which take the most."""
    search = idx(bench.synthetic(count).path, "search", *bench.queries[:_SEARCHES])
    yield _memory_row(f"`idx search` of {count:,}", search, _MOST_FOR_SEARCH)
    folder = synthetic.pictures_of(bench.synthetic(added))
    with bench.clone(count) as index:
        add = idx(index.path, "add", folder)
        yield _memory_row(f"`idx add` of {added:,} to {count:,}", add, _MOST_FOR_ADD)
        assert index.count() == count + added


def neighbors(bench: Bench, count: int) -> Iterator[Row]:
    index, distances = bench.synthetic(count), {}

    def ours() -> None:
        distances["ours"] = index.neighbors(_NEIGHBOURS).distances

    def exact() -> None:
        distances["true"] = nearest_others(index.vectors().vectors, _NEIGHBOURS)[1]

    trials = {"ours": lambda _: seconds_of(ours), "exact": lambda _: seconds_of(exact)}
    own, other = interleaved(trials, 1).values()
    yield compared(f"`Index.neighbors` of {count:,}", own, "all pairs", other, Target(5, 20))
    found = share_found(distances["ours"], distances["true"])
    work = f"the true {_NEIGHBOURS} nearest that it finds"
    yield alone(work, f"{found:.1%}", f"≥ {_LEAST_FOUND:.0%}", found >= _LEAST_FOUND)


def share_found(distances: np.ndarray, true: np.ndarray) -> float:
    """By distance, since equal pictures may come in any order."""
    return float(np.mean(distances**2 <= true[:, -1:] ** 2 + 1e-5))


def refit(bench: Bench, count: int) -> Iterator[Row]:
    with bench.clone(count) as index, writing(index.path) as writer:
        yield alone(f"A full refit of {count:,}", duration(seconds_of(fitting.refit, writer)))


def check(bench: Bench, count: int) -> Iterator[Row]:
    index = bench.synthetic(count)
    start, report = time.perf_counter(), index.check()
    seconds, size = time.perf_counter() - start, index.status().size
    work = f"`Index.check` of {count:,} ({size / 1e9:.1f} GB)"
    yield alone(work, duration(seconds), "passes", report.ok and not report.lost)
