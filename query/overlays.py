"""Notice what two different pictures have in common by design: bars, a frame, a caption, a logo."""

import numpy as np

from steerdex.indexer.thumbnails import decode_thumbnail
from steerdex.query.alignment import compare_blocks
from steerdex.query.kernels import CELL, PLAIN, library
from steerdex.query.scene import Scene

_CORRELATION = 0.75  # more than two pieces of a regular pattern have by chance
_LEAST_SHARED = 0.025  # of the blocks
_SMALLEST_REST = 0.08  # of the picture
_MARGIN = 0.5  # cells


def unshared_part(scene: Scene, thumbnail: bytes) -> np.ndarray | None:
    """The largest box that is free of what both have in the same place, if they have such a thing.

    Its left, top, right and bottom are shares of either picture's width and height.
    """
    luma = decode_thumbnail(thumbnail)
    blocks = compare_blocks(scene, np.eye(3), 1, luma, scene.stretch, _CORRELATION)
    shared = np.empty(blocks.shape, np.uint8)
    count = library.mark_shared(blocks, *blocks.shape, luma, *luma.shape, shared)
    if count <= _LEAST_SHARED * shared.size:
        return None
    top, left, bottom, right = _best_box(shared, blocks < PLAIN)
    if (bottom - top) * (right - left) < _SMALLEST_REST * blocks.size:
        return None
    # Block i covers cells i and i + 1, and only the middle of that is surely its own.
    edges = (np.array([left, top, right, bottom]) + _MARGIN) * CELL + 1
    return edges / np.tile(luma.shape[::-1], 2)


def _best_box(barred: np.ndarray, wanted: np.ndarray) -> tuple[int, int, int, int]:
    """Top, left, bottom and right of the box with most `wanted` blocks and no `barred` one."""
    gains = np.where(barred, -barred.size, wanted - 0.01)
    sums = np.pad(gains.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    strips = sums[None, :] - sums[:, None]  # by top, bottom and right edge
    strips[np.tril_indices(len(sums))] = 0
    best = strips - np.minimum.accumulate(strips, axis=2)
    top, bottom, right = map(int, np.unravel_index(best.argmax(), best.shape))
    return top, int(strips[top, bottom, : right + 1].argmin()), bottom, right
