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
_DEEPEST_GROUP = 128  # rows. A part of a large index bounds the cut well enough.


def scan(
    snapshot: Snapshot,
    name: str,
    read: Callable[[Segment], np.ndarray | None],
    probes: np.ndarray,
    *,
    lasting: bool = False,
) -> np.ndarray:
    """Each row's best dot product with any probe. `read` gives a segment's vectors of that name.

    The rows of a segment that has none score -inf. Unless they are `lasting`, the scores are good
    only until this thread's next scan of that name.
    """

    def locate() -> np.ndarray:
        each = map(read, snapshot.segments)  # which keep them mapped
        return np.array([0 if it is None else it.ctypes.data for it in each], np.int64)

    count, table = snapshot.row_count, (snapshot.cached(("scan", name), locate), snapshot.starts)
    scores = np.empty(count, np.float32) if lasting else scratch(count, f"{name} scores")[:count]
    share = max(_FEWEST_ROWS_PER_TASK, _PRODUCTS_PER_TASK // len(probes))

    def work(first: int) -> None:
        stop = min(first + share, count)
        library.scan(*table, first, stop, probes.shape[1], probes, len(probes), scores)

    in_parallel(work, range(0, count, share))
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


def best_rows(
    lookup: Callable[[np.ndarray], Candidates], scores: np.ndarray, count: int
) -> Candidates:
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
    floor, groups = np.array(-np.inf, scores.dtype), 4 * count
    if (depth := min(len(scores) // groups, _DEEPEST_GROUP)) > 1:
        # The best of each group bound the cut from below, which leaves few rows to look at.
        best = scores[: depth * groups].reshape(depth, -1).max(axis=0)
        floor = np.nextafter(np.partition(best, -count)[-count], floor)
    rows = rows_above(scores, float(floor))
    if len(rows) <= count:
        return rows
    found = scores[rows]
    return rows[found >= np.partition(found, -count)[-count]]


def rows_above(scores: np.ndarray, floor: float) -> np.ndarray:
    rows = scratch(2 * len(scores), "rows above")[: 2 * len(scores)].view(np.int64)
    return rows[: library.rows_above(scores, len(scores), floor, rows)].copy()
