"""The oddest pictures: of a collection, or of some frames beside good ones."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from steerdex.analysis.kinds.folders import folder_at
from steerdex.analysis.kinds.points import Neighbours, Points
from steerdex.analysis.kinds.results import Outlier
from steerdex.analysis.kinds.samples import SHOWN, Samples, expanded
from steerdex.collection.access import Access
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Progress, Skipped, Stored
from steerdex.collection.search.queries import Query
from steerdex.store.errors import UsageError

_logger = logging.getLogger("steerdex")

_SHARE = 0.1  # of the fitted signature, which keeps little of what is rare in the collection
_NEAREST = 5  # fewer odd pictures than this cannot vouch for each other
_SURROUNDING, _SURROUNDING_WEIGHT = 10, 0.65
_TIGHTEST = 0.1  # the quantile below which a clump of near copies counts as no tighter
_FENCE = 1.75  # interquartile ranges above the upper quartile
_LEAST_RANGE = 0.12


def oddest(samples: Samples, progress: Progress | None) -> list[Outlier]:
    if not samples.named:
        return []
    firsts, sets = samples.points.distinct()
    scores, near = oddness(samples.points[firsts], progress)
    shown = firsts[near.positions[:, : min(SHOWN, len(firsts) - 1)]]
    rounded = scores.astype(float).round(4)
    found = []
    for at in np.argsort(-scores[sets], kind="stable").tolist():
        (path, id, _, page, _), score = samples.named[at], float(rounded[sets[at]])
        nearest = [samples.named[it] for it in shown[sets[at]].tolist()]
        found.append(Outlier(path, score, score > 1, None, page, id, None, nearest))
    return found


def oddness(points: Points, progress: Progress | None = None) -> tuple[np.ndarray, Neighbours]:
    """How much farther each distinct point is from its nearest than those are from theirs.

    The threshold is 1.
    """
    near = points.neighbours(_SURROUNDING, _SHARE, progress)
    if len(points) == 1:
        return np.zeros(1), near
    # In a small collection, the far half may be the odd ones.
    gaps = near.gaps[:, : min(_NEAREST, len(points) // 2)].mean(axis=1)
    surrounding = np.maximum(gaps, np.quantile(gaps, _TIGHTEST))[near.positions].mean(axis=1)
    excess = gaps - _SURROUNDING_WEIGHT * surrounding
    lower, upper = np.quantile(excess, [0.25, 0.75], method="lower")
    return np.exp(excess - upper - _FENCE * max(upper - lower, _LEAST_RANGE)), near


def beside_good(
    access: Access, queries: Sequence[Query], good: PathLike, progress: Progress | None
) -> list[Outlier]:
    """The oddest first, and then those that cannot be read."""
    from steerdex.analysis.defects.inspector import Inspector

    if any(isinstance(it, Stored) for it in queries):
        raise UsageError("a frame is judged from its pixels; give its path instead of Stored")
    frames = [it for it in expanded(queries) if not isinstance(it, Stored)]
    holdings = folder_at(access, good).holdings
    if len({it.bands for it in holdings}) > 1:
        raise UsageError(f"the pictures in {good} are read with different bands; name one root")
    paths = sorted({path for it in holdings for path in (*it.indexed.paths, *it.new)})
    inspector = Inspector(paths, holdings[0].bands, progress)
    for path, reason in inspector.skipped:
        _logger.warning(f"Skipped {path}: {reason}")
    for path in inspector.suspects:
        _logger.warning(f"{path} is unlike the other good frames, and was left out.")
    found, failed = [], []
    for it in inspector.judge_all(frames, progress):
        if isinstance(it, Skipped):
            error = f"cannot use {it.path}: {it.reason}"
            failed.append(Outlier(it.path, math.nan, True, error=error))
        else:
            found.append(Outlier(it.path, it.score, it.unusual, it.box, verdict=it))
    return sorted(found, key=lambda it: -it.score) + failed
