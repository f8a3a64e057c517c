"""Tell a bright thing in one place, such as a cloud, from the ground that a scene is about."""

from collections.abc import Callable

import numpy as np

_CELLS = 8  # along each side
_CELL_SAMPLES = 32  # along each side of a cell, at most
_FEWEST_CELL_SAMPLES = 4
# How many times the ground's range a picture spans where a cloud starts to count, and counts fully.
_CLOUD_RATIOS = (2, 3)
# Noise differs alike over any distance. A texture differs more over one of these than another.
_LAGS = (1, 2, 4, 8)
_TEXTURE_RATIO = 1.15


def white_of_ground(
    values: np.ndarray, as_floats: Callable[[np.ndarray], np.ndarray], low: float, high: float
) -> float:
    """`high`, or less if that is a cloud's. `as_floats` gives NaN for the holes in some `values`.

    Cells or stars on a dark field are no clouds: all that lies between them is noise.
    """
    down, across = (-(-side // (_CELLS * _CELL_SAMPLES)) for side in values.shape[:2])
    coarse = values[::down, ::across]
    height, width = (side // _CELLS for side in coarse.shape[:2])
    if min(height, width) < _FEWEST_CELL_SAMPLES:
        return high
    cells = as_floats(coarse[: _CELLS * height, : _CELLS * width])
    highs = np.fmax.reduce(cells.reshape(_CELLS, height, _CELLS, -1), axis=(1, 3))
    shown = highs[highs > low]  # neither holes nor fill
    if 4 * shown.size < highs.size:
        return high
    fence = low + _CLOUD_RATIOS[0] * (np.median(shown) - low)
    if high <= fence:
        return high
    # The cells at a cloud's soft edge are the brightest of those that are clear.
    ground = float(np.quantile(shown[shown <= fence], 0.75))
    is_clear = (highs > low) & (highs <= ground)
    rows, columns = down * height, across * width
    clear = [
        values[y * rows : (y + 1) * rows : down, x * columns : (x + 1) * columns]
        for y, x in np.argwhere(is_clear)
    ]
    if not _is_textured([as_floats(it[:, : 8 * _CELL_SAMPLES]) for it in clear]):
        return high
    return float(np.interp((high - low) / (ground - low), _CLOUD_RATIOS, (high, ground)))


def _is_textured(parts: list[np.ndarray]) -> bool:
    steps = [
        np.nanmean(np.concatenate([np.abs(it[:, lag:] - it[:, :-lag]).ravel() for it in parts]))
        for lag in _LAGS
        if lag < parts[0].shape[1]
    ]
    return bool(max(steps) > _TEXTURE_RATIO * min(steps))
