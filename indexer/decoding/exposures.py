"""Brighten a microscope's dim channels, which a bright one would otherwise hide."""

from typing import NamedTuple

import numpy as np

from steerdex.indexer.decoding.levels import has_data, widening_of

_LEAST_SPAN = 1 / 3  # of the widest channel's
_SAMPLED_SIDE = 256  # in blocks of 2 x 2 pixels
_PERCENTILES = (0.1, 99.9)
# The means of those blocks keep half the span of noise, and more of anything that has a shape.
_KEPT_BY_SHAPES = (0.6, 0.75)


class Lift(NamedTuple):
    """For each channel."""

    floors: np.ndarray
    gains: np.ndarray

    def applied(self, values: np.ndarray) -> np.ndarray:
        return self.floors + (values - self.floors) * self.gains


def lift_of(values: np.ndarray) -> Lift | None:
    """For height x width x channels. A channel that shows only noise stays dark."""
    height, width = values.shape[:2]
    down, across = (2 * -(-side // (2 * _SAMPLED_SIDE)) for side in (height, width))
    corners = [
        values[y : height - 1 + y : down, x : width - 1 + x : across] for y, x in np.ndindex(2, 2)
    ]
    blocks = np.reshape(corners, (4, -1, values.shape[2]))
    blocks = blocks[:, has_data(blocks, None).all(axis=(0, 2))].astype(np.float32)
    if not blocks.size or widening_of(values):
        return None
    floors, highs = np.percentile(blocks, _PERCENTILES, axis=(0, 1))
    spans = highs - floors
    kept = np.ptp(np.percentile(blocks.mean(axis=0), _PERCENTILES, axis=0), axis=0) / spans
    wanted = np.maximum(_LEAST_SPAN * spans.max() / spans, 1)
    gains = np.where(spans > 0, wanted ** np.interp(kept, _KEPT_BY_SHAPES, (0, 1)), 1)
    return Lift(floors.astype(np.float32), gains.astype(np.float32))
