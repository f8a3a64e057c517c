"""Which good frames may show the same piece, so that one is no fair test of the other."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from steerdex.indexer.cells import BRIGHTNESS, Grids, resized

_NEIGHBOURS = 1 / 25  # of all frames, on each side in their order, as from one roll or one video
_MOST_TWINS = 1 / 8  # of all frames: more than that are a kind, not a piece
_TWIN_CORRELATION = 0.45
_LAYOUT, _SHADING = (32, 32), 5  # cells


def relatives_of(frames: Sequence[Grids]) -> np.ndarray:
    """A square table: each frame's row marks itself, its neighbours, and its twins."""
    count = len(frames)
    layouts = np.array([resized(grids[1][BRIGHTNESS], _LAYOUT) for grids in frames])
    layouts -= ndimage.uniform_filter(layouts, _SHADING, axes=(1, 2))
    # Signs, so that the frames' strong borders do not decide.
    marks = np.sign(layouts - layouts.mean(axis=0)).reshape(count, -1)
    correlations = np.sin(np.pi / 2 * (marks @ marks.T) / marks.shape[1])
    ranks = np.argsort(np.argsort(-correlations, axis=1, kind="stable"), axis=1)
    twins = (correlations > _TWIN_CORRELATION) & (ranks <= _MOST_TWINS * count)
    return twins | (np.abs(np.arange(count) - np.arange(count)[:, None]) <= _NEIGHBOURS * count)
