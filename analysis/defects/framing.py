"""The size at which a frame is looked at."""

import math
from collections.abc import Sequence

import numpy as np

Size = tuple[int, int]  # width and height of an original
Shape = tuple[float, float]  # height and width to work at

# A side is the root of an area. A frame's time grows with that area.
_USUAL_SIDE = 768  # at most, for the typical good frame
LARGEST_SIDE = 1152  # for any frame
_COARSEST_SIDE, _FEWEST_LEVELS = 56, 3
_SAME = 1.01  # as a ratio of sides or of aspects
_NEAR = 1.25


class Framing:
    """Frames of several sizes are parts of several sizes, or one view at several resolutions."""

    def __init__(self, good: Sequence[Size]) -> None:
        sides, aspects = np.sqrt(np.prod(good, axis=1)), np.divide(*np.transpose(good))
        self._side, self._sides = float(np.median(sides)), (sides.min(), sides.max())
        self._aspect = aspects[0] if _is_within(aspects[0], aspects, _SAME) else None
        self._scale = min(1, _USUAL_SIDE / self._side)
        octaves = math.log2(self._side * self._scale / _COARSEST_SIDE)
        self.levels = max(_FEWEST_LEVELS, 1 + int(octaves))

    def shapes(self, size: Size) -> list[Shape]:
        """One, or two if its size leaves the frame's scale in doubt. The likelier is first."""
        width, height = size
        side = math.sqrt(width * height)
        as_part = min(self._scale, LARGEST_SIDE / side)
        as_view = self._scale * self._side / side
        if _is_within(side, self._side, _SAME):
            scales = [as_part]
        elif self._aspect and _is_within(width / height, self._aspect, _SAME):
            scales = [as_view, as_part]
        elif self._sides[0] / _NEAR <= side <= self._sides[1] * _NEAR:
            scales = [as_part]
        else:
            scales = [as_part, as_view]
        return [(height * it, width * it) for it in scales]


def _is_within(value: float, others: float | np.ndarray, ratio: float) -> bool:
    return bool(np.all(np.abs(np.log(value / others)) <= math.log(ratio)))
