"""Let the query's landmarks vote for pictures, through the stored trees of the whole index.

A landmark's vote for a neighbour grows with log(rho_k / rho): how much nearer that is than the
k-th. This is the cross term of the divergence, with the whole collection as the background.
"""

import math

import numpy as np

from steerdex.native.threads import in_parallel
from steerdex.query.kernels import library
from steerdex.query.scene import Probes
from steerdex.query.shortlist import highest
from steerdex.store.errors import DamagedIndexError
from steerdex.store.landmark_tree import PADDING
from steerdex.store.snapshot import Snapshot

NEIGHBOURS = 8
MOST_VOTED = 64
_FARTHEST = 48  # a distance that says nothing
_DISTANCE_FLOOR = 6
_LEAVES = 24  # that a landmark visits, shared among the segments by their size
_MOST_LEAVES = 9  # in one segment
_MIRRORED_EFFORT = 1 / 3  # A mirror image is an edit, whose landmarks change little.
_LOGS = np.log(np.arange(_FARTHEST + 1, dtype=np.float32) + _DISTANCE_FLOOR)


def nearest_landmarks(
    snapshot: Snapshot, probes: Probes, excluded: np.ndarray, effort: float = 1
) -> np.ndarray:
    """Shape (probes, NEIGHBOURS), packed as the kernel says. `excluded` is a mask of rows."""
    nearest = np.full((len(probes.codes), NEIGHBOURS), _FARTHEST << 48)
    asked = probes.codes, probes.sure, probes.doubts, probes.doubts.shape[1], len(probes.codes)
    for segment, start in zip(snapshot.segments, snapshot.starts.tolist(), strict=False):
        if tree := segment.landmark_tree():
            share = _LEAVES * segment.rows / max(1, snapshot.row_count)
            leaves = math.ceil(effort * min(share, _MOST_LEAVES))
            stored = tree.leaves, tree.depth, tree.codes, tree.owners, len(tree.codes) - PADDING
            rows = start, segment.rows, excluded[start:].view(np.uint8)
            if library.search_tree(*stored, *rows, *asked, leaves, NEIGHBOURS, nearest):
                raise DamagedIndexError(segment.file.path, "has damaged landmarks")
    return nearest


def count_votes(nearest: np.ndarray, angles: np.ndarray, most: int) -> np.ndarray:
    """The `most` rows with the most votes, in that order. `angles` are the probes', in turns."""
    if not len(nearest):
        return np.empty(0, np.intp)
    lasts = np.sort(_LOGS[nearest[:, -1] >> 48])
    usual = (lasts[len(lasts) // 2] + lasts[~(len(lasts) // 2)]) / 2
    rows, totals = np.empty(nearest.size, np.int64), np.empty(nearest.size, np.float32)
    angles = np.ascontiguousarray(angles)
    count = library.count_votes(nearest, *nearest.shape, angles, _LOGS, usual, rows, totals)
    best = highest(totals[:count], most)
    return rows[best[np.lexsort((rows[best], -totals[best]))[:most]]]


def vote(
    snapshot: Snapshot, views: tuple[Probes, ...], excluded: np.ndarray, most: int = MOST_VOTED
) -> list[np.ndarray]:
    """The best rows by the votes of the query as it is, and by those of its mirror image."""

    def poll(mirrored: bool) -> np.ndarray:
        probes, effort = views[mirrored], _MIRRORED_EFFORT if mirrored else 1
        nearest = nearest_landmarks(snapshot, probes, excluded, effort)
        return count_votes(nearest, probes.angles, most)

    return in_parallel(poll, (False, True))
