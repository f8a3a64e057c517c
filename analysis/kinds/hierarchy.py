"""Clusters from a graph of near neighbours.

The two groups that share the most links for their sizes are joined, again and again (Paris, by
Bonald and others, 2018). The joins are undone from the last, until the clusters stand best apart.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steerdex.analysis.kinds.points import Neighbours
from steerdex.analysis.nearest import centres_of, nearest
from steerdex.collection.reports import Progress
from steerdex.query.blend import log_gap

LINKS = 15
_FADING = 0.7  # a link that is this much longer than a point's shortest counts 1/e
_ONE_WAY = 0.1  # what a link counts for when it is not returned
_MOST_PER_ROOT = 8  # clusters, for the root of the number of points
_COUNTS_PER_OCTAVE = 8
_JUDGED = 2000  # points, by whose silhouettes a count is judged
_AS_GOOD = 0.015  # of a mean silhouette


class Hierarchy:
    def __init__(
        self, near: Neighbours, vectors: np.ndarray, progress: Progress | None = None
    ) -> None:
        """`vectors` are of unit length, and say how far groups are apart that share no link."""
        self._vectors = vectors
        self._joins, strengths = _joins(_graph(near), progress)
        # A join that is stronger than chance raises the graph's modularity.
        self._modular_count = len(vectors) - np.count_nonzero(strengths > 1)
        while (count := len(vectors) - len(self._joins)) > 1:
            groups = self.cut(count)
            positions, distances = nearest(centres_of(vectors, groups), min(LINKS, count - 1))
            joins, _ = _joins(_graph(Neighbours(positions, log_gap(distances**2))), None)
            self._joins = np.vstack([self._joins, np.unique(groups, return_index=True)[1][joins]])

    def cut(self, count: int) -> np.ndarray:
        """Each point's cluster, of `count`."""
        size = len(self._vectors)
        first, second = self._joins[: size - count].T
        links = sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
        return connected_components(links, directed=False)[1]

    def best_count(self) -> int:
        """Of the counts with the best silhouettes, the nearest to the one that modularity picks."""
        size = len(self._vectors)
        most = min(size - 1, round(_MOST_PER_ROOT * size**0.5))
        steps = np.geomspace(2, most, round(_COUNTS_PER_OCTAVE * np.log2(most)))
        counts = np.unique(np.r_[steps.round(), np.clip(self._modular_count, 2, most)]).astype(int)
        finest = self.cut(most)
        firsts, sizes = np.unique(finest, return_index=True, return_counts=True)[1:]
        sums = _membership(finest) @ self._vectors
        judged = np.random.default_rng(0).permutation(size)[:_JUDGED]
        cosines, scores = sums @ self._vectors[judged].T, []
        for count in counts:
            clusters = self.cut(count)
            merge = _membership(clusters[firsts])
            scores.append(_silhouette(merge @ cosines, merge @ sizes, clusters[judged]))
        good = counts[scores >= np.max(scores) - _AS_GOOD]
        return int(good[np.abs(np.log(good / self._modular_count)).argmin()])


def _membership(groups: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def _silhouette(cosines: np.ndarray, sizes: np.ndarray, clusters: np.ndarray) -> float:
    """From the sums (clusters, points) of the points' cosines with each cluster's members."""
    own, mates = (clusters, np.arange(len(clusters))), sizes[clusters] - 1
    within = 1 - (cosines[own] - 1) / np.maximum(mates, 1)
    means = cosines / sizes[:, None].astype(np.float32)
    means[own] = -1
    inside, outside = np.sqrt(np.maximum([within, 1 - means.max(axis=0)], 1e-6))
    return float(np.mean((mates > 0) * (outside - inside) / np.maximum(inside, outside)))


def _graph(near: Neighbours) -> sparse.csr_array:
    count, k = near.gaps.shape
    weights = np.exp((near.gaps[:, :1] - near.gaps.astype(float)) / _FADING)
    ends = np.repeat(np.arange(count), k), near.positions.ravel()
    links = sparse.csr_array((weights.ravel(), ends), (count, count))
    return (links * links.T).sqrt() + _ONE_WAY * (links + links.T)


def _joins(graph: sparse.csr_array, progress: Progress | None) -> tuple[np.ndarray, np.ndarray]:
    """A point from each side of every join, and its strength, with the strongest first.

    Two groups that are each other's best can be joined at once, so each round joins all such.
    """
    count, volumes = graph.shape[0], graph.sum(axis=1)
    total, points, joins, strengths = volumes.sum(), np.arange(count), [], []
    while graph.nnz:
        lengths = np.diff(graph.indptr)
        rows, linked = np.repeat(np.arange(len(points)), lengths), np.flatnonzero(lengths)
        scores = graph.data / (volumes[rows] * volumes[graph.indices])
        tops, best = np.zeros(len(points)), np.full(len(points), len(points))
        tops[linked] = np.maximum.reduceat(scores, graph.indptr[linked])
        is_top = scores == tops[rows]
        np.minimum.at(best, rows[is_top], graph.indices[is_top])
        first = linked[(best[best[linked]] == linked) & (linked < best[linked])]
        joins.append(np.c_[points[first], points[best[first]]])
        strengths.append(total * tops[first])
        is_kept, targets = np.ones(len(points), bool), np.arange(len(points))
        is_kept[best[first]], targets[best[first]] = False, first
        targets = (np.cumsum(is_kept) - 1)[targets]
        points, volumes = points[is_kept], np.bincount(targets, volumes)
        ends = targets[rows], targets[graph.indices]
        # One half is summed and then mirrored, since both ends must agree to the last bit.
        upper = ends[0] < ends[1]
        half = (graph.data[upper], (ends[0][upper], ends[1][upper]))
        graph = sparse.csr_array(half, (len(points), len(points)))
        graph = graph + graph.T
        if progress:
            progress(count - len(points) if graph.nnz else count, count)
    order = np.argsort(-np.concatenate(strengths), kind="stable")
    return np.vstack(joins)[order], np.concatenate(strengths)[order]
