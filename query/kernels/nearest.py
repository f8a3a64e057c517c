"""k-th nearest neighbours on the stored KD-trees.

The lanes run over the sixteen points of one leaf of the first tree. Those lie close together,
so a leaf of the second tree is often too far from all of them, and is skipped.
"""

from steerdex.native.arithmetic import HUGE, log, padded
from steerdex.native.compiler import Floats, Int8s, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import (
    Lanes,
    at,
    below,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
)
from steerdex.store.records import DIMENSIONS, LEAF

LEAF_SIZE = DIMENSIONS * LEAF
BOUNDS_SIZE = 2 * DIMENSIONS
FEW_LEAVES = 2  # Bounds would rule out none of so few.
FAR = 1e18  # a coordinate whose square is still a float32


@compiled
def _search_scratch(count: int, k: int) -> int:
    """What `_kth_distances` needs."""
    return padded(count) // LEAF * (LEAF_SIZE + LEAF + BOUNDS_SIZE) + k * LEAF


def _bands_scratch(counts: Int32s, bands: int, k: int) -> int:
    largest = 0
    for band in range(bands):
        largest = max(largest, counts[band])
    return padded(largest) + _search_scratch(largest, k + 1)


@export
@scratch_sizes(scratch=lambda count, k: _search_scratch(count, k))
def tree_distances(
    points: Int8s,
    other_points: Int8s,
    other_bounds: Int8s,
    count: int,
    scale: float,
    k: int,
    out: Floats,
    scratch: Floats,
) -> None:
    """One pair of trees, for tests and tools. See `_kth_distances`."""
    _kth_distances(points, other_points, other_bounds, count, scale, k, out, scratch)


@export
@scratch_sizes(scratch=_bands_scratch)
def mean_log_distances(
    first: Int8s,
    first_steps: Floats,
    second: Int8s,
    second_steps: Floats,
    row_bytes: int,
    pairs: Int32s,
    pair_count: int,
    counts: Int32s,
    bands: int,
    k: int,
    own: int,
    out: Floats,
    scratch: Floats,
) -> None:
    """For each pair of rows and each band, the mean log distance to the k-th neighbour.

    Distances are in the first tree's steps, and at least 1. With `own` 1, the rows of a pair are
    the same, and a point is no neighbour of itself. A band that `counts` negates is passed over.
    """
    leaves = 0
    for band in range(bands):
        leaves += padded(abs(counts[band])) // LEAF
    for pair in range(pair_count):
        first_row, second_row = pairs[2 * pair] * row_bytes, pairs[2 * pair + 1] * row_bytes
        bounds = at(second, second_row + 4 * bands)
        points = at(first, first_row + 4 * bands + leaves * BOUNDS_SIZE)
        others = at(bounds, leaves * BOUNDS_SIZE)
        for band in range(bands):
            count = abs(counts[band]) + 0
            out[pair * bands + band] = 0
            if counts[band] > 0:
                scale = second_steps[second_row // 4 + band] / first_steps[first_row // 4 + band]
                rank, rest = min(k, count - 1) + own, at(scratch, padded(count))
                _kth_distances(points, others, bounds, count, scale, rank, scratch, rest)
                out[pair * bands + band] = _mean_log(scratch, count)
            size = padded(count) // LEAF
            points, others = at(points, size * LEAF_SIZE), at(others, size * LEAF_SIZE)
            bounds = at(bounds, size * BOUNDS_SIZE)


@compiled
def _mean_log(squares: Floats, count: int) -> float:
    for i in range(count, padded(count)):
        squares[i] = 1
    logs = splat(0)
    for i in range(0, count, LEAF):
        logs += log(maximum(load(squares, i), 1))
    return total(logs) / (2 * count)


@compiled
def _kth_distances(
    points: Int8s,
    other_points: Int8s,
    other_bounds: Int8s,
    count: int,
    scale: float,
    k: int,
    out: Floats,
    scratch: Floats,
) -> None:
    """Each point's squared distance to its k-th nearest among `scale` times the other points."""
    leaves = padded(count) // LEAF
    others, gaps = scratch, at(scratch, leaves * LEAF_SIZE)
    best, bounds = at(gaps, leaves * LEAF), at(gaps, (leaves + k) * LEAF)
    for i in range(0, leaves * LEAF_SIZE, LEAF):
        store(others, i, load(other_points, i) * scale)
    for i in range(leaves * BOUNDS_SIZE if leaves > FEW_LEAVES else 0):
        bounds[i] = other_bounds[i] * scale
    for i in range(count, leaves * LEAF):
        others[(leaves - 1) * LEAF_SIZE + i % LEAF] = FAR
    span = 1
    while span < leaves:
        span *= 2
    for leaf in range(leaves):
        own = at(points, leaf * LEAF_SIZE)
        point = (
            load(own, 0),
            load(own, LEAF),
            load(own, 2 * LEAF),
            load(own, 3 * LEAF),
            load(own, 4 * LEAF),
            load(own, 5 * LEAF),
        )
        nearest, nearest_gap = 0, HUGE
        for other in range(leaves if leaves > FEW_LEAVES else 0):
            gap = _gap_to_box(point, at(bounds, other * BOUNDS_SIZE))
            store(gaps, other * LEAF, gap)
            nearest = other if total(gap) < nearest_gap else nearest
            nearest_gap = min(nearest_gap, total(gap))
        for rank in range(k):
            store(best, rank * LEAF, HUGE)
        kth = splat(HUGE)
        # Flipping the low bits first walks outward through the tree: sibling, cousins, and so on.
        for step in range(span):
            other = nearest ^ step
            if other < leaves and (leaves <= FEW_LEAVES or below(load(gaps, other * LEAF), kth)):
                size = min(LEAF, count - other * LEAF)
                kth = _visit(point, at(others, other * LEAF_SIZE), size, best, k, kth)
        store(out, leaf * LEAF, kth)


Point = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


@compiled
def _gap_to_box(point: Point, bounds: Floats) -> Lanes:
    gap, axis = splat(0), 0
    for coordinate in point:
        outside = coordinate - minimum(maximum(coordinate, bounds[axis]), bounds[DIMENSIONS + axis])
        gap, axis = fma(outside, outside, gap), axis + 1
    return gap


@compiled
def _distance(point: Point, other: Floats) -> Lanes:
    a, b, c = point[0] - other[0], point[1] - other[LEAF], point[2] - other[2 * LEAF]
    d, e, f = point[3] - other[3 * LEAF], point[4] - other[4 * LEAF], point[5] - other[5 * LEAF]
    return fma(f, f, fma(e, e, fma(d, d, fma(c, c, fma(b, b, a * a)))))


@compiled
def _visit(point: Point, leaf: Floats, size: int, best: Floats, k: int, kth: Lanes) -> Lanes:
    """Merge a leaf's distances into each lane's sorted k best, four at a time."""
    for i in range(0, size, 4):
        a, b = _distance(point, at(leaf, i)), _distance(point, at(leaf, i + 1))
        c, d = _distance(point, at(leaf, i + 2)), _distance(point, at(leaf, i + 3))
        closest = minimum(minimum(a, b), minimum(c, d))
        if k == 1:
            kth = minimum(kth, closest)
        elif k == 2 or below(closest, kth):
            for rank in range(k):
                kth = load(best, rank * LEAF)
                kth, a = minimum(kth, a), maximum(kth, a)
                kth, b = minimum(kth, b), maximum(kth, b)
                kth, c = minimum(kth, c), maximum(kth, c)
                kth, d = minimum(kth, d), maximum(kth, d)
                store(best, rank * LEAF, kth)
    return kth
