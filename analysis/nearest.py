"""Every vector's nearest others, in far less time than a comparison of all pairs.

k-means cuts the vectors into cells. Each vector is compared with its own cell and with those whose
centres are nearly as near. How nearly is measured on a sample, whose true neighbours are known.
"""

import numpy as np

from steerdex.collection.reports import Progress
from steerdex.indexer.neighbors import nearest_others
from steerdex.indexer.signature import unit_vectors

RECALL = 0.97  # the share of the sample's true neighbours that the visits must reach
MOST_EXACT = 16_384  # up to here, all pairs take about a second

_CELL = 192  # vectors, on average
_FEWEST_CELLS = 32
_LARGEST_CELL = 2048  # k-means cannot part a lump of equal vectors, so that is cut as it lies
_TRAINED_ON, _ROUNDS = 32, 5  # k-means: vectors for each cell, and passes over them
_SAMPLE = 400
_AT_ONCE = 1 << 22  # cosines in a block, and offers that wait to be sorted in
_ROUNDING = 1e-6  # of a cosine


def nearest(
    vectors: np.ndarray, k: int, progress: Progress | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and Euclidean distances of shape (n, k), nearest first, for unit vectors."""
    cell_count = len(vectors) // max(_CELL, 6 * k)
    if len(vectors) <= MOST_EXACT or cell_count < _FEWEST_CELLS:
        exact = nearest_others(vectors, k)
        if progress:
            progress(len(vectors), len(vectors))
        return exact
    random = np.random.default_rng(0)
    centres, homes = _cells(vectors, cell_count, k + 1, random)
    order = np.argsort(homes, kind="stable")
    vectors, homes = vectors[order], homes[order]
    edges = np.searchsorted(homes, range(len(centres) + 1))
    pieces = [
        (cell, members)
        for cell, size in enumerate(np.diff(edges))
        for members in np.array_split(np.arange(*edges[cell : cell + 2]), -(-size // _LARGEST_CELL))
    ]
    found = _Found(vectors, k, [members for _, members in pieces])
    # How much farther than its own centre a vector looks grows with how far its neighbours are.
    own = np.einsum("ij,ij->i", vectors, centres[homes])
    radii = np.sqrt(np.maximum(1 - found.floors, _ROUNDING))
    bars = own - radii * _reach(vectors, centres[homes], own, radii, k, random)
    bars[found.floors >= 1] = np.inf  # it has found its equals
    step = max(1, 4 * _AT_ONCE // len(vectors))
    for start in range(0, len(pieces), step):
        cells, groups = zip(*pieces[start : start + step], strict=True)
        for visits, members in zip(centres[list(cells)] @ vectors.T >= bars, groups, strict=True):
            visits[members] = False
            found.compare(np.flatnonzero(visits), members)
        if progress:
            progress(int(groups[-1][-1]) + 1, len(vectors))
    found.settle()
    back = np.argsort(order)
    return order[found.positions[back]], np.sqrt(np.maximum(2 - 2 * found.cosines[back], 0))


def nearest_among(
    queries: np.ndarray,
    vectors: np.ndarray,
    k: int,
    groups: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """The exact positions of each query's `k` nearest vectors, in no order.

    With the `groups` of both, those of the query's own group come last of all.
    """
    found = np.empty((len(queries), k), np.intp)
    step = max(1, 2 * _AT_ONCE // len(vectors))
    for start in range(0, len(queries), step):
        cosines = queries[start : start + step] @ vectors.T
        if groups:
            np.subtract(
                cosines, 4, cosines, where=groups[0][start : start + step, None] == groups[1]
            )
        found[start : start + step] = (
            np.argpartition(cosines, -k)[:, -k:] if k > 1 else cosines.argmax(axis=1)[:, None]
        )
    return found


def centres_of(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The unit mean of each group that has members, in the order of their numbers."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return unit_vectors(np.array([it.sum(axis=0) for it in np.split(vectors[order], starts[1:])]))


def _cells(
    vectors: np.ndarray, count: int, smallest: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The centres, and each vector's cell. No cell has fewer than `smallest`."""
    sample = vectors[random.choice(len(vectors), count * _TRAINED_ON, replace=False)]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        centres = centres_of(sample, nearest_among(sample, centres, 1)[:, 0])
    homes = nearest_among(vectors, centres, 1)[:, 0]
    is_kept = np.bincount(homes, minlength=len(centres)) >= smallest
    centres, homeless, homes = centres[is_kept], ~is_kept[homes], np.cumsum(is_kept)[homes] - 1
    homes[homeless] = nearest_among(vectors[homeless], centres, 1)[:, 0]
    return centres, homes


def _reach(
    vectors: np.ndarray,
    centres: np.ndarray,
    own: np.ndarray,
    radii: np.ndarray,
    k: int,
    random: np.random.Generator,
) -> float:
    """How far, in radii, the visits must go. `centres` has each vector's own."""
    sample = random.choice(len(vectors), _SAMPLE, replace=False)
    first, second = np.repeat(sample, k + 1), nearest_among(vectors[sample], vectors, k + 1).ravel()
    # Either of a pair may visit the other's cell.
    needed = np.minimum(
        *(
            (own[a] - np.einsum("ij,ij->i", vectors[a], centres[b])) / radii[a]
            for a, b in ((first, second), (second, first))
        )
    )
    return float(np.quantile(needed[first != second], RECALL)) + _ROUNDING


class _Found:
    """The nearest so far, starting with those in each vector's own group."""

    def __init__(self, vectors: np.ndarray, k: int, groups: list[np.ndarray]) -> None:
        self._vectors = vectors
        self.positions = np.empty((len(vectors), k), np.intp)
        self.cosines = np.empty((len(vectors), k), np.float32)
        for members in groups:
            within, distances = nearest_others(vectors[members], k)
            self.positions[members], self.cosines[members] = members[within], 1 - distances**2 / 2
        self.floors = self.cosines[:, -1] + _ROUNDING
        self._offers: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._offered = 0

    def compare(self, visitors: np.ndarray, members: np.ndarray) -> None:
        """Offer each side those of the other that beat what it has."""
        hosts, step = self._vectors[members].T, max(1, _AT_ONCE // 16 // len(members))
        for start in range(0, len(visitors), step):
            some = visitors[start : start + step]
            cosines = self._vectors[some] @ hosts
            good = np.flatnonzero(
                (cosines > self.floors[some, None]) | (cosines > self.floors[members])
            )
            values = cosines.ravel()[good]
            pair = some[good // len(members)], members[good % len(members)]
            for taker, offer in (pair, pair[::-1]):
                is_better = values > self.floors[taker]
                self._offers.append((taker[is_better], offer[is_better], values[is_better]))
                self._offered += len(self._offers[-1][0])
            if self._offered > max(_AT_ONCE, 2 * self.positions.size):
                self.settle()

    def settle(self) -> None:
        count, k = self.positions.shape
        held = np.repeat(np.arange(count), k), self.positions.ravel(), self.cosines.ravel()
        takers, offers, values = map(np.concatenate, zip(held, *self._offers, strict=True))
        pairs = takers * count + offers
        order = np.argsort(pairs)
        order = order[np.diff(pairs[order], prepend=-1) > 0]  # both may have visited the other
        order = order[np.argsort(4.0 * takers[order] - values[order])]
        best = order[np.searchsorted(takers[order], np.arange(count))[:, None] + np.arange(k)]
        self.positions, self.cosines = offers[best], values[best]
        self.floors = self.cosines[:, -1] + _ROUNDING
        self._offers, self._offered = [], 0
