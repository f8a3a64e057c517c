"""Lay the query over a hit's thumbnail, and see block by block where the two show the same."""

from typing import NamedTuple

import numpy as np

from steerdex.query.kernels import CELL, library
from steerdex.query.scene import Scene


class Agreement(NamedTuple):
    blocks: int  # that overlap
    alike: float  # the share of the overlap's middle
    differing: float  # where a doubtful block counts half
    worst: float  # the most by which differing blocks outnumber alike ones, in any inner window


def compare_blocks(
    scene: Scene,
    view: np.ndarray,
    zoom: float,
    luma: np.ndarray,
    stretch: float,
    correlation: float = 0.5,
) -> np.ndarray:
    """A verdict for each block of a thumbnail's `luma`.

    `view` takes the thumbnail's picture to the query, and enlarges it by about `zoom`.
    """
    wanted = 1.1 * luma.size**0.5 / max(zoom, 1e-3)
    rung, (height, width) = scene.ladder.rung_nearest(wanted)
    (x, y), (own_x, own_y) = (
        _pixel_size(luma.shape, stretch),
        _pixel_size((height, width), scene.stretch),
    )
    from_thumbnail = [
        [x, 0, x * (1 - luma.shape[1]) / 2],
        [0, y, y * (1 - len(luma)) / 2],
        [0, 0, 1],
    ]
    to_plane = [[1 / own_x, 0, (width - 1) / 2], [0, 1 / own_y, (height - 1) / 2], [0, 0, 1]]
    mapping = np.array(to_plane) @ view @ np.array(from_thumbnail)
    blocks = np.empty([max(0, (length - 2) // CELL - 1) for length in luma.shape], np.int8)
    if blocks.size:
        plane = scene.ladder.plane(rung)
        library.compare_blocks(
            plane, height, width, mapping, luma, *luma.shape, correlation, blocks
        )
    return blocks


def _pixel_size(shape: tuple[int, ...], stretch: float) -> tuple[float, float]:
    """Across and down, in a picture of area 1."""
    return stretch / shape[1], 1 / stretch / shape[0]


def agreement_of(blocks: np.ndarray) -> Agreement:
    shares = np.zeros(3)
    count = library.weigh_blocks(blocks, *blocks.shape, shares)
    return Agreement(count, *shares.tolist()) if count else Agreement(0, 0, 0, 0)
