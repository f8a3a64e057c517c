"""One KD-tree over all the landmarks of a segment.

Level n splits at zero on a landmark's coordinate n, which is bit n of its code. So the tree needs
no nodes: a leaf's number is the low bits of its codes. Each leaf has a checksum of its own, and a
search reads only the leaves that it visits.
"""

from typing import NamedTuple

import numpy as np

from steerdex.store.files import MappedFile
from steerdex.store.records import LEAF_SEED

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
    def of(landmarks: list[np.ndarray]) -> "LandmarkTree":
        """For the pieces of a segment's column of landmarks."""
        codes, places = (np.concatenate([it[f] for it in landmarks]) for f in ("codes", "places"))
        owners = np.arange(len(codes), dtype="<u4")[:, None] << 8 | places[..., 2]
        used = places[..., 3] > 0
        codes, owners = codes[used], owners[used]
        count = 1 << (len(codes) // _POINTS_PER_LEAF).bit_length()
        # Sorting plain numbers is several times faster than a stable argsort.
        keys = np.sort((codes & count - 1) << 32 | np.arange(len(codes)))
        order, points = keys & 0xFFFFFFFF, np.zeros(len(codes) + PADDING, _POINT)
        points["code"][:-PADDING], points["owner"][:-PADDING] = codes[order], owners[order]
        starts = np.r_[0, np.cumsum(np.bincount(keys >> 32, minlength=count))]
        # The sums wrap around. The padding makes room for the 0 that they begin with.
        running = np.cumsum(np.roll(points.view("<u4"), 1), dtype=np.uint32)[3 * starts]
        sums = np.diff(running) + starts[:-1] + starts[1:] + LEAF_SEED
        return LandmarkTree(np.c_[starts, np.r_[sums, 0]].astype("<u4"), points)

    @staticmethod
    def read(file: MappedFile) -> "LandmarkTree":
        """Nothing is read yet. Whoever visits a leaf must compare its checksum."""
        for name in (_LEAVES, _POINTS):
            file.prefer_large_pages(name)
        leaves, points = file.unverified(_LEAVES, "<u4"), file.unverified(_POINTS, _POINT)
        return LandmarkTree(leaves.reshape(-1, 2), points)

    def datasets(self) -> dict[str, list[np.ndarray]]:
        return {_LEAVES: [self.leaves], _POINTS: [self.points]}
