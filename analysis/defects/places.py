"""How far good cells usually are from the bank, at each place in the frame.

Borders, edges and print differ from frame to frame even in good ones. Without this, they would
outscore a crack in the plain middle.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from steerdex.indexer.cells import resized

_CELL_BLUR, _PLACE_BLUR = 0.6, 0.7  # in cells
# A new batch or lamp moves all of a frame's cells. Up to this factor, that is no defect.
_MOST_DRIFT = 1.5
_ROUGH_SHARE = 0.85  # of the frames
_PRIOR_FRAMES = 2  # a place starts with this many frames that are like the average place
# Of the mean spread: a place may be calm by chance, as where no part has yet lain.
_CALMEST = 0.85
_BORDER_WEIGHT = 0.7  # the outermost cells are averaged over fewer pixels, and are noisier
# For frames that are drawn, not photographed, and match each other exactly.
_LEAST_SPREAD, _LEAST_PEAK = 0.02, 2.5

Usual = tuple[np.ndarray, np.ndarray]  # each place's mean and spread


class Places:
    """For one size of cell. An excess of 1 is that of a typical good frame's worst cell."""

    def __init__(
        self, distances: Sequence[np.ndarray], relatives: np.ndarray, *, rough: bool
    ) -> None:
        """From each good frame's distances, which were measured without its relatives.

        If `rough`, a place ignores its highest few, which may be one defect in several frames.
        """
        shape = tuple(np.median([it.shape for it in distances], axis=0).astype(int).tolist())
        self._level = float(np.median([np.median(it) for it in distances]))
        evened = [self._evened(it) for it in distances]
        planes = np.array([resized(it, shape) for it in evened])
        if rough:
            planes = np.minimum(planes, np.sort(planes, axis=0)[int(_ROUGH_SHARE * len(planes))])
        moments = ndimage.gaussian_filter([planes, planes**2], _PLACE_BLUR, axes=(2, 3))
        sums = moments.sum(axis=1, dtype=float)
        self._usual = _usual(sums, len(planes))
        excesses = [
            _excess(plane, _usual(sums - moments[:, out].sum(axis=1), int((~out).sum())))
            for plane, out in zip(evened, relatives, strict=True)
        ]
        self._peak = max(float(np.median([it.max() for it in excesses])), _LEAST_PEAK)
        self.good_excesses = [it / self._peak for it in excesses]

    def excess(self, distances: np.ndarray) -> np.ndarray:
        """By how much each cell is farther than is usual in its place."""
        return _excess(self._evened(distances), self._usual) / self._peak

    def _evened(self, distances: np.ndarray) -> np.ndarray:
        drift = (float(np.median(distances)) + _LEAST_SPREAD) / (self._level + _LEAST_SPREAD)
        drift = min(max(drift, 1 / _MOST_DRIFT), _MOST_DRIFT)
        return ndimage.gaussian_filter(distances, _CELL_BLUR) / drift


def _usual(sums: np.ndarray, count: int) -> Usual:
    prior = _PRIOR_FRAMES * sums.mean(axis=(1, 2), keepdims=True) / count
    mean, square = (sums + prior) / (count + _PRIOR_FRAMES)
    spread = np.sqrt(np.maximum(square - mean**2, _LEAST_SPREAD**2))
    return mean.astype(np.float32), np.maximum(spread, _CALMEST * spread.mean(), dtype=np.float32)


def _excess(distances: np.ndarray, usual: Usual) -> np.ndarray:
    mean, spread = (resized(it, distances.shape) for it in usual)
    excess = np.maximum(distances - mean, 0) / spread
    excess[[0, -1]] *= _BORDER_WEIGHT
    excess[:, [0, -1]] *= _BORDER_WEIGHT
    return excess
