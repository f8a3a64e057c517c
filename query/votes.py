"""Let the query's landmarks vote for pictures, through the stored trees of the whole index.

A landmark's vote for a neighbour grows with log(rho_k / rho): how much nearer that is than the
k-th. This is the cross term of the divergence, with the whole collection as the background.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from steerdex.indexer.landmarks import tree_of
from steerdex.native.threads import in_parallel
from steerdex.query.kernels import library
from steerdex.query.scene import Probes
from steerdex.query.shortlist import highest
from steerdex.store.errors import DamagedIndexError
from steerdex.store.landmark_tree import PADDING, LandmarkTree
from steerdex.store.records import Column
from steerdex.store.snapshot import Snapshot

NEIGHBOURS = 8
MOST_VOTED = 64
_FARTHEST = 48  # a distance that says nothing
_DISTANCE_FLOOR = 6
_LEAVES = 10  # that a landmark visits, shared among the segments by their size
_MOST_LEAVES = 9  # in one segment
_MIRRORED_SAVING = 3  # A mirror image is an edit, whose landmarks change little.
_SHARES = 5
_LOGS = np.log(np.arange(_FARTHEST + 1, dtype=np.float32) + _DISTANCE_FLOOR)


class Forest:
    """The landmark trees of some segments, in the form that one call of the kernel takes."""

    def __init__(self, trees: Sequence[tuple[LandmarkTree, int, int, str]]) -> None:
        """Each tree with its first row, its count of rows, and its file."""
        self._trees = trees  # whose memory the table points into
        table = [
            (*(it.ctypes.data for it in tree), tree.depth, len(tree.points) - PADDING, start, rows)
            for tree, start, rows, _ in trees
        ]
        self._table = np.array(table, np.int64).reshape(-1, 6)
        self.rows = self._table[:, -1]

    @staticmethod
    def of(snapshot: Snapshot) -> "Forest":
        def read() -> Forest:
            placed = zip(snapshot.segments, snapshot.starts.tolist(), strict=False)
            trees = [
                (tree, start, it.rows, it.file.path)
                for it, start in placed
                if (tree := it.landmark_tree())
            ]
            return Forest(trees)

        return snapshot.cached("forest", read)

    @staticmethod
    def among(snapshot: Snapshot, rows: np.ndarray) -> "Forest":
        """One new tree, for many queries that ask a few rows. It numbers those from 0."""
        tree = tree_of([snapshot.take(Column.LANDMARKS, rows)])
        return Forest([(tree, 0, len(rows), "a tree in memory")])

    def in_leaf_order(self, probes: Probes) -> Probes:
        """Leaves that lie near each other share the pages that must be looked up."""
        depth = int(self._table[:, 2].max(initial=0))
        return probes.pick(np.argsort(probes.codes & (1 << depth) - 1))

    def nearest(self, probes: Probes, leaves: np.ndarray, excluded: np.ndarray) -> np.ndarray:
        """Shape (probes, NEIGHBOURS), packed as the kernel says. `excluded` is from `row_bits`.

        Each probe visits so many `leaves` of each tree, rounded up.
        """
        nearest = np.full((len(probes.codes), NEIGHBOURS), _FARTHEST << 48)
        trees = self._table, len(self._table), np.ceil(leaves).astype(np.int64)
        asked = probes.codes, probes.sure, probes.doubts, probes.doubts.shape[1], len(probes.codes)
        failed = library.search_trees(*trees, excluded, *asked, NEIGHBOURS, nearest)
        if failed >= 0:
            raise DamagedIndexError(self._trees[failed][-1], "has damaged landmarks")
        return nearest


def median(values: np.ndarray) -> float:
    """numpy's is slow for so few, and imports its masked arrays."""
    ascending, middle = np.sort(values), len(values) // 2
    return float(ascending[middle] + ascending[~middle]) / 2


def row_bits(count: int, *chosen: np.ndarray) -> np.ndarray:
    """A bit for each of so many rows, set for the `chosen`, which are numbers or masks.

    The kernel looks these up at random, and a byte for each would not stay in the cache.
    """
    bits = np.zeros(-(-count // 8), np.uint8)
    for rows in chosen:
        if rows.dtype == bool:
            bits |= np.packbits(rows, bitorder="little")
        elif len(rows):
            np.bitwise_or.at(bits, rows >> 3, (1 << (rows & 7)).astype(np.uint8))
    return bits


def count_votes(nearest: np.ndarray, angles: np.ndarray, most: int) -> np.ndarray:
    """The `most` rows with the most votes, in that order. `angles` are the probes', in turns."""
    if not len(nearest):
        return np.empty(0, np.intp)
    usual = median(_LOGS[nearest[:, -1] >> 48])
    rows, totals = np.empty(nearest.size, np.int64), np.empty(nearest.size, np.float32)
    angles = np.ascontiguousarray(angles)
    count = library.count_votes(nearest, *nearest.shape, angles, _LOGS, usual, rows, totals)
    best = highest(totals[:count], most)
    return rows[best[np.lexsort((rows[best], -totals[best]))[:most]]]


def vote(
    forest: Forest,
    views: tuple[Probes, ...],
    excluded: np.ndarray,
    most: int = MOST_VOTED,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[np.ndarray]:
    """The best rows by the votes of the query as it is, and by those of its mirror image.

    If other cores can start on the trees, this one does `meanwhile` first.
    """
    plain, mirrored = views
    leaves = np.minimum(_LEAVES * forest.rows / max(1, forest.rows.sum()), _MOST_LEAVES)
    if (leaves <= 1).all():  # no landmark can visit fewer leaves, so fewer landmarks do
        mirrored = mirrored.pick(slice(None, None, _MIRRORED_SAVING))
    plain, mirrored = map(forest.in_leaf_order, (plain, mirrored))
    # In shares of about equal work, so that the cores end together.
    cuts = [len(plain.codes) * it // _SHARES for it in range(_SHARES + 1)]
    shares = [(mirrored, leaves / _MIRRORED_SAVING)]
    shares += [(plain.pick(slice(*it)), leaves) for it in pairwise(cuts)]
    turned, *parts = in_parallel(lambda it: forest.nearest(*it, excluded), shares, meanwhile)
    polls = (np.vstack(parts), plain.angles), (turned, mirrored.angles)
    return [count_votes(*it, most) for it in polls]
