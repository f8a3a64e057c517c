"""The fixed projections, which scripts/make_projections.py learns from generated surfaces."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.native import LANES

FOLDER = Path(__file__).with_name("projections")


class FixedProjection(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray  # with columns of zeros after the first `length`, as the kernel needs
    length: int

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """For float32 rows. A row gives the same bits on every machine."""
        return self.apply_padded(rows)[:, : self.length]

    def apply_padded(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), self.axes.shape[1]), np.float32)
        library.transform_rows(rows, *rows.shape, self.mean, self.axes, out.shape[1], out)
        return out


@cache
def fixed_projection(name: str) -> FixedProjection:
    """Its file has the mean as the first column, and then the axes."""
    stored = np.load(FOLDER / f"{name}.npy").astype(np.float32, order="C")
    length = stored.shape[1] - 1
    axes = np.pad(stored[:, 1:], ((0, 0), (0, -length % (2 * LANES))))
    return FixedProjection(stored[:, 0].copy(), axes, length)
