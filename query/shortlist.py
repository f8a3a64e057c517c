"""Score every record, and pick the best pictures."""

from collections.abc import Callable

import numpy as np

from steerdex.native.threads import in_parallel, scratch
from steerdex.query.candidates import Candidates, Lookup
from steerdex.query.kernels import library
from steerdex.store.segments import Segment
from steerdex.store.snapshot import Snapshot

FULL_SCORE = 127**2  # the dot product of a signature, or a copy code, with itself

_PRODUCTS_PER_TASK = 65536  # fewer are done before another thread wakes
_FEWEST_ROWS_PER_TASK = 256


def scan(
    snapshot: Snapshot,
    read: Callable[[Segment], np.ndarray | None],
    probes: np.ndarray,
    purpose: str | None,
) -> np.ndarray:
    """Each row's best dot product with any probe. `read` gives a segment's int8 vectors.

    The rows of a segment that has none score -inf. With a `purpose`, the scores last until
    this thread's next scan for it.
    """
    count = snapshot.row_count
    scores = scratch(count, purpose)[:count] if purpose else np.empty(count, np.float32)
    share = max(_FEWEST_ROWS_PER_TASK, _PRODUCTS_PER_TASK // len(probes))
    tasks = []
    for segment, start in zip(snapshot.segments, snapshot.starts, strict=False):
        if (vectors := read(segment)) is None:
            scores[start : start + segment.rows] = -np.inf
        else:
            firsts = range(0, len(vectors), share)
            tasks += [(vectors[it : it + share], scores[start + it :]) for it in firsts]

    def work(task: tuple[np.ndarray, np.ndarray]) -> None:
        vectors, out = task
        library.scan(vectors, *vectors.shape, probes, len(probes), out)

    if snapshot.row_count > share:
        in_parallel(work, tasks)
    else:
        list(map(work, tasks))
    return scores


def best_pictures(lookup: Lookup, scores: np.ndarray, count: int) -> Candidates:
    """The best row of each of the best `count` pictures, best first. -inf rules a row out."""
    wanted = count
    while True:
        found = best_rows(lookup, scores, wanted)
        firsts = found.first_of_each_picture()
        if len(firsts) >= count or len(found.rows) < wanted:
            return found.pick(firsts[:count])
        if wanted == count:  # windows or tiles of the same pictures fill the list
            scores = _best_of_each_run(lookup.run_starts(), scores)
        wanted = 2 * len(found.rows)


def best_rows(lookup: Lookup, scores: np.ndarray, count: int) -> Candidates:
    """The best `count` rows and those that tie with the last, best first."""
    rows = highest(scores, count)
    found = lookup(rows)
    return found.pick(found.order_by(-scores[rows]))


def _best_of_each_run(starts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The scores, with a row ruled out if an adjoining row of its picture does better."""
    best = np.repeat(np.maximum.reduceat(scores, starts), np.diff(starts, append=len(scores)))
    return np.where(scores == best, scores, -np.inf)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the `count` highest scores, and all that tie with the last."""
    floor, depth = -np.finfo(np.float32).max, len(scores) // (4 * count)
    if depth > 1:
        # The best of each group bound the cut from below, which leaves few rows to look at.
        best = scores[: depth * 4 * count].reshape(depth, -1).max(axis=0)
        floor = max(floor, np.partition(best, -count)[-count])
    rows = np.flatnonzero(scores >= floor)
    if len(rows) <= count:
        return rows
    return rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
