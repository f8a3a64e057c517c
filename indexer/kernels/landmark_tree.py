"""Sort a segment's landmarks into the leaves of their tree. store/landmark_tree.py explains it."""

import numpy as np

from steerdex.native.compiler import UInt32s, export
from steerdex.native.simd import at
from steerdex.store.records import LANDMARKS, LEAF_SEED

# A row of the landmarks' column, in words: two for each code, then one for each place.
PLACES, ROW = 2 * LANDMARKS, 3 * LANDMARKS


@export
def fill_leaves(
    landmarks: UInt32s, rows: int, leaf_count: int, leaves: UInt32s, points: UInt32s
) -> None:
    """A counting sort. `leaves` must start as zeros, and `leaf_count` is a power of two."""
    for row in range(rows):
        own = at(landmarks, row * ROW)
        for i in range(LANDMARKS):
            if own[PLACES + i] >> 24:
                leaves[2 * (np.int64(own[2 * i]) & leaf_count - 1) + 2] += 1
    for leaf in range(leaf_count):  # until its checksum is known, that place holds the next free
        leaves[2 * leaf + 2] += leaves[2 * leaf]
        leaves[2 * leaf + 1] = leaves[2 * leaf]
    for row in range(rows):
        own = at(landmarks, row * ROW)
        for i in range(LANDMARKS):
            if own[PLACES + i] >> 24:
                free = at(leaves, 2 * (np.int64(own[2 * i]) & leaf_count - 1) + 1)
                point = at(points, 3 * np.int64(free[0]))
                point[0], point[1] = own[2 * i], own[2 * i + 1]
                point[2] = row << 8 | np.int64(own[PLACES + i]) >> 16 & 255
                free[0] += 1
    for leaf in range(leaf_count):
        start, stop = np.int64(leaves[2 * leaf]), np.int64(leaves[2 * leaf + 2])
        checksum = start + stop + LEAF_SEED
        for word in range(3 * start, 3 * stop):
            checksum += np.int64(points[word])
        leaves[2 * leaf + 1] = checksum
