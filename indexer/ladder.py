"""A picture's luma at a run of ever smaller sizes, with its shape kept."""

import math
from functools import lru_cache

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.native import LANES
from steerdex.native.threads import aligned, scratch

# A rung's side is the root of its area, so that wide and square pictures count alike.
SMALLEST_SIDE = 28
_SHORTEST_EDGE, _LONGEST_EDGE = 8, 1024  # a ribbon is stretched or squashed to these


class Ladder:
    def __init__(self, pixels: np.ndarray, shapes: np.ndarray, *, lasting: bool = True) -> None:
        """For uint8 pixels of shape (h, w) or (h, w, 3), and each rung's height and width.

        Unless it is `lasting`, it is good only until this thread makes another such.
        """
        self.shapes = shapes
        self._padded = [[-(-n // LANES) * LANES for n in shape] for shape in shapes.tolist()]
        self._sizes = [rows * columns for rows, columns in self._padded]
        self.planes = aligned(sum(self._sizes)) if lasting else scratch(sum(self._sizes), "ladder")
        pixels, channels = np.ascontiguousarray(pixels), 3 if pixels.ndim == 3 else 1
        library.build_ladder(pixels, *pixels.shape[:2], channels, shapes, len(shapes), self.planes)

    @property
    def sides(self) -> np.ndarray:
        return np.sqrt(self.shapes.prod(axis=1))

    def rung_nearest(self, side: float) -> tuple[int, list[int]]:
        """Its number, and its height and width."""
        rungs = enumerate(self.shapes.tolist())
        return min(rungs, key=lambda it: abs(math.log(math.prod(it[1]) / side**2)))

    def plane(self, rung: int) -> np.ndarray:
        """One rung, with the padding that kernels expect after its rows and columns."""
        start = sum(self._sizes[:rung])
        return self.planes[start : start + self._sizes[rung]].reshape(self._padded[rung])


@lru_cache(maxsize=256)
def rung_shapes(
    pixels: tuple[int, int], size: tuple[int, int], largest: int, per_octave: int, most: int
) -> np.ndarray:
    """Up to `most` heights and widths, for an array of `pixels` that shows a picture of `size`.

    The first rung's side is `largest`, unless that would enlarge the array.
    """
    stretch = math.sqrt(size[0] / size[1])
    top = min(largest, math.sqrt(pixels[0] * pixels[1]))
    sides = top * 2 ** (-np.arange(most) / per_octave)
    sides = sides[: max(1, np.count_nonzero(sides >= SMALLEST_SIDE))]
    shapes = np.outer(sides, [1 / stretch, stretch]).round()
    return shapes.clip(_SHORTEST_EDGE, _LONGEST_EDGE).astype(np.int32)
