"""The stored KD-trees as plain arrays, one tree per level, channel and orientation.

A tree's points lie in tree order, LEAF to a leaf, as int8 multiples of the tree's step. Each
leaf has the least and the greatest of each coordinate, which let a search skip it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steerdex.store.records import DIMENSIONS, LEAF, points_per_band
from steerdex.store.settings import Settings


class Tree(NamedTuple):
    step: float
    size: int
    bounds: np.ndarray  # (leaves, 2, DIMENSIONS)
    leaves: np.ndarray  # (leaves, DIMENSIONS, LEAF)

    @property
    def points(self) -> np.ndarray:
        """Shape (size, DIMENSIONS), in grey levels."""
        return self.leaves.transpose(0, 2, 1).reshape(-1, DIMENSIONS)[: self.size] * self.step


def trees_of(row: np.void, settings: Settings) -> Iterator[Tree]:
    """The trees in one row of the "trees" column."""
    start = 0
    counts = np.repeat(points_per_band(settings), 3 * settings.orientations)
    for step, count in zip(row["steps"].tolist(), counts.tolist(), strict=True):
        leaves = slice(start, start := start - (-count // LEAF))
        yield Tree(step, count, row["bounds"][leaves], row["points"][leaves])


def are_sound(rows: np.ndarray) -> bool:
    """Whether every step is usable, and every leaf's bounds are those of its points."""
    # numpy reduces a leading axis far faster than a short last one.
    points = np.ascontiguousarray(np.moveaxis(rows["points"], -1, 0))
    low, high = points.min(axis=0), points.max(axis=0)
    steps, bounds = rows["steps"], rows["bounds"]
    return bool(
        np.isfinite(steps).all()
        and (steps > 0).all()
        and np.array_equal(low, bounds[:, :, 0])
        and np.array_equal(high, bounds[:, :, 1])
    )
