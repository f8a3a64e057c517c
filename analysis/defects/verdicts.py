"""What is said of one frame."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from steerdex.store.records import Box

# The box holds what is joined to the peak, and at least this far up from the usual heat to it.
_BOX_LEVEL = 0.25


@dataclass(frozen=True)
class Verdict:
    """How far a frame is from the good ones, and where. The learned threshold is 1."""

    path: Path | None
    score: float
    unusual: bool
    box: Box  # around the oddest place, in the frame's upright pixels
    size: tuple[int, int]  # the frame's width and height
    heat: np.ndarray = field(repr=False, compare=False)  # each place's score, on a coarse grid
    bands: tuple[int, ...] | None = field(repr=False)  # that the frame was read with


def verdict_of(
    heat: np.ndarray, size: tuple[int, int], path: Path | None, bands: tuple[int, ...] | None
) -> Verdict:
    """`heat` has even sides. Half as fine a grid is kept, since there may be many verdicts."""
    score, rows = float(heat.max()), np.maximum(heat[::2], heat[1::2])
    kept = np.maximum(rows[:, ::2], rows[:, 1::2])
    return Verdict(path, score, score > 1, _box_of(heat, size), size, kept, bands)


def _box_of(heat: np.ndarray, size: tuple[int, int]) -> Box:
    from scipy import ndimage  # `Verdict` is public, and must be quick to import

    peak, usual = heat.max(), min(np.median(heat), 1)
    regions, _ = ndimage.label(
        heat >= min(peak, usual + _BOX_LEVEL * (peak - usual)), np.ones((3, 3))
    )
    rows, columns = np.nonzero(regions == regions.flat[heat.argmax()])
    cell = np.divide(size, heat.shape[::-1])
    left, top = np.floor(cell * (columns.min(), rows.min())).astype(int).tolist()
    ends = np.ceil(cell * (columns.max() + 1, rows.max() + 1)).astype(int)
    right, bottom = np.minimum(ends, size).tolist()
    return Box(left, top, right - left, bottom - top)
