"""One KD-tree over all the landmarks of a segment.

Level n splits at zero on a landmark's coordinate n, which is bit n of its code. So the tree needs
no nodes: a leaf's number is the low bits of its codes. Each leaf has a checksum of its own, and a
search reads only the leaves that it visits.
"""

from typing import NamedTuple

import numpy as np

from steerdex.store.files import MappedFile

PADDING = 16  # points after the last, so that a search can read any leaf in whole vectors

_LEAVES, _POINTS = "landmark_leaves", "landmark_points"
# Side by side, since each page of memory that a visit touches costs more than its sums.
_POINT = np.dtype([("code", "<i8"), ("owner", "<u4")])  # its row times 256, plus its angle
_POINTS_PER_LEAF = 16  # on average, at most


class LandmarkTree(NamedTuple):
    leaves: np.ndarray  # (2**depth + 1, 2): where each leaf's points start, and its checksum
    points: np.ndarray

    @property
    def depth(self) -> int:
        return (len(self.leaves) - 1).bit_length() - 1

    @staticmethod
    def empty(point_count: int) -> "LandmarkTree":
        """Zeros, with room for so many points."""
        leaf_count = 1 << (point_count // _POINTS_PER_LEAF).bit_length()
        leaves = np.zeros((leaf_count + 1, 2), "<u4")
        return LandmarkTree(leaves, np.zeros(point_count + PADDING, _POINT))

    @staticmethod
    def read(file: MappedFile) -> "LandmarkTree":
        """Nothing is read yet. Whoever visits a leaf must compare its checksum."""
        for name in (_LEAVES, _POINTS):
            file.prefer_large_pages(name)
        leaves, points = file.unverified(_LEAVES, "<u4"), file.unverified(_POINTS, _POINT)
        return LandmarkTree(leaves.reshape(-1, 2), points)

    def datasets(self) -> dict[str, list[np.ndarray]]:
        return {_LEAVES: [self.leaves], _POINTS: [self.points]}
