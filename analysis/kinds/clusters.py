"""The kinds of picture or tile in a collection."""

import numpy as np

from steerdex.analysis.kinds.hierarchy import LINKS, Hierarchy
from steerdex.analysis.kinds.limits import CLOSE
from steerdex.analysis.kinds.points import Points
from steerdex.analysis.kinds.results import Cluster
from steerdex.analysis.kinds.samples import Samples
from steerdex.analysis.nearest import centres_of
from steerdex.collection.reports import Progress
from steerdex.store.errors import UsageError

_SHARE = 0.45  # of the fitted signature
_FEWEST_JUDGED = 4  # fewer points have no silhouette to speak of


def clusters(samples: Samples, count: int | None, progress: Progress | None) -> list[Cluster]:
    """The largest first. Copies of a picture count once, and stay together."""
    if count is not None and count < 1:
        raise UsageError(f"count must be at least 1, not {count}")
    if not samples.named:
        return []
    firsts, sets = samples.points.distinct()
    if count and count > len(firsts):
        raise UsageError(
            f"count must be at most {len(firsts)}, the number of different pictures, not {count}"
        )
    points = samples.points[firsts]
    groups, vectors = groups_of(points, count, progress), points.vectors(_SHARE)
    typical = np.vecdot(vectors, centres_of(vectors, groups)[groups])[sets]
    groups = groups[sets]
    sizes = np.bincount(groups)
    order = np.lexsort((-typical, groups, -sizes[groups]))
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [Cluster([samples.named[at] for at in it.tolist()]) for it in members]


def groups_of(points: Points, count: int | None, progress: Progress | None = None) -> np.ndarray:
    """The cluster of each of some distinct points."""
    if len(points) == 1:
        return np.zeros(1, int)
    near = points.neighbours(LINKS, _SHARE, progress)
    hierarchy = Hierarchy(near, points.vectors(_SHARE), progress)
    if count is None and len(points) < _FEWEST_JUDGED:
        count = min(len(points), 1 + int((near.gaps[:, 0] > CLOSE).sum()))
    return hierarchy.cut(count or hierarchy.best_count())
