"""Find each of the query's landmarks' nearest in the segments' KD-trees."""

import numpy as np

from steerdex.native import LANES
from steerdex.native.arithmetic import padded
from steerdex.native.compiler import (
    Bytes,
    Floats,
    Int32s,
    Int64s,
    compiled,
    export,
    scratch_sizes,
)
from steerdex.native.simd import (
    at,
    below,
    compare_points,
    count_bits,
    pointer_to,
    prefetch,
    store,
)
from steerdex.store.records import LEAF_SEED

DOUBTS = 5  # how many of a landmark's least sure splits may be crossed
# The sets of those splits, as bits, from the likeliest to hold a match to the least likely.
CROSSINGS = np.array(
    sorted(
        range(2**DOUBTS),
        key=lambda it: sum(1 + 0.6 * bit for bit in range(DOUBTS) if it >> bit & 1),
    )
)
CROWDED = 1024  # points. Such a leaf holds a pattern that many pictures have, and says nothing.
AHEAD = 8  # leaves that are fetched from memory while one is read
FETCHED = 256  # points of each, at most


@export
@scratch_sizes(visits=lambda count: count * 2**DOUBTS + 2 * AHEAD + DOUBTS, distances=lambda: LANES)
def search_trees(
    trees: Int64s,
    tree_count: int,
    leaf_counts: Int64s,
    excluded: Bytes,
    codes: Int64s,
    sure: Int64s,
    doubts: Bytes,
    doubt_count: int,
    count: int,
    k: int,
    nearest: Int64s,
    visits: Int32s,
    distances: Floats,
) -> int:
    """Visit `leaf_counts` leaves of each tree for each code, and keep its `k` nearest points.

    A row of `trees` has the addresses of a tree's leaves and points, then its depth, its size, its
    first row and its count of rows. `sure` marks each code's bits that count thrice in
    a distance. `doubts` lists its first `doubt_count` bits from the least sure on. An entry of
    `nearest` is the distance times 2**48, plus the row times 256, plus the angle.
    `excluded` has a bit for each row, from the lowest on.

    Returns the number of a tree in which a leaf fails its checksum, or -1.
    """
    planned = -1, -1
    for number in range(tree_count):
        tree = at(trees, 6 * number)
        probes = min(leaf_counts[number], 1 << min(tree[2], DOUBTS))
        if planned != (tree[2], probes):  # large segments are much alike
            _plan(tree[2], codes, doubts, doubt_count, count, probes, visits)
            planned = tree[2], probes
        if not _visit(tree, visits, probes, excluded, codes, sure, count, k, nearest, distances):
            return number
    return -1


@compiled
def _visit(
    tree: Int64s,
    visits: Int32s,
    probes: int,
    excluded: Bytes,
    codes: Int64s,
    sure: Int64s,
    count: int,
    k: int,
    nearest: Int64s,
    distances: Floats,
) -> bool:
    """Whether all the leaves that were planned are sound."""
    leaves, points = pointer_to(np.uint32, tree[0]), pointer_to(np.uint32, tree[1])
    size, first_row, rows = tree[3], tree[4], tree[5]
    for query in range(count):
        code, weighty, best = codes[query], sure[query], at(nearest, query * k)
        for visit in range(query * probes, (query + 1) * probes):
            prefetch(leaves, 2 * visits[visit + 2 * AHEAD])
            coming = at(leaves, 2 * visits[visit + AHEAD])
            begin = np.int64(coming[0])
            fetched = padded(min(int(np.int64(coming[2]) - begin), FETCHED))
            for word in range(3 * begin, 3 * (begin + fetched) + 1, LANES):
                prefetch(points, word)
            leaf = at(leaves, 2 * visits[visit])
            start, stop = np.int64(leaf[0]), np.int64(leaf[2])
            if not start <= stop <= size:
                return False
            if stop - start > CROWDED:
                continue
            checksum = start + stop + LEAF_SEED
            for first in range(start, stop, LANES):
                words, weighed = compare_points(points, first, stop - first, code, weighty)
                checksum += words
                near = below(weighed, (best[k - 1] >> 48) + 1)
                store(distances, 0, weighed)
                while near:
                    lane = count_bits((near - 1) & ~near)
                    near &= near - 1
                    owner = np.int64(points[3 * (first + lane) + 2])
                    # The checksum is not known yet, so the row may be anything.
                    row = first_row + (owner >> 8)
                    if owner >> 8 < rows and not excluded[row >> 3] >> (row & 7) & 1:
                        entry = (np.int64(distances[lane]) << 48) + (first_row << 8) + owner
                        for rank in range(k):
                            best[rank], entry = min(best[rank], entry), max(best[rank], entry)
            if checksum & 0xFFFFFFFF != leaf[1]:
                return False
    return True


@compiled
def _plan(
    depth: int, codes: Int64s, doubts: Bytes, length: int, count: int, probes: int, out: Int32s
) -> None:
    """List the leaves to visit: each code's own, and those across the splits that it lies near."""
    for i in range(count * probes, count * probes + 2 * AHEAD):
        out[i] = 0
    splits = at(out, count * probes + 2 * AHEAD)
    for query in range(count):
        found = 0
        for i in range(length):
            bit = doubts[query * length + i]
            if bit < depth and found < DOUBTS:
                splits[found] = 1 << bit
                found += 1
        planned = 0
        for crossing in CROSSINGS:
            if planned < probes and crossing >> found == 0:
                leaf = codes[query] & (1 << depth) - 1
                for i in range(found):
                    leaf ^= splits[i] * (crossing >> i & 1)
                out[query * probes + planned] = leaf
                planned += 1
