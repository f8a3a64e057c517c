"""Read a page that is too large for memory a window at a time."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from steerdex.indexer.decoding.header import Header
from steerdex.indexer.decoding.orientation import runs_backwards
from steerdex.indexer.decoding.samples import Samples
from steerdex.store.records import Box

WINDOW_BYTES = 2**26

# The overview of a box has a shorter side of at least the first, and at most the second in all.
_OVERVIEW_SIDE, _OVERVIEW_PIXELS = 768, 2**22
_TALLEST_WINDOW = 512  # where nothing else decides: a multiple of the usual heights of pieces


def upright_size(header: Header) -> tuple[int, int]:
    return header.size[::-1] if header.orientation >= 5 else header.size


def upright_samples(samples: Samples, orientation: int) -> Samples:
    down, across = (-1 if it else 1 for it in runs_backwards(orientation))
    values: np.ndarray = samples.values[::down, ::across]
    return samples._replace(values=values.swapaxes(0, 1) if orientation >= 5 else values)


def read_window(header: Header, box: Box) -> Samples:
    """Upright, for a box in upright pixels."""
    assert header.pieces
    x, y, width, height = (box.y, box.x, box.height, box.width) if header.orientation >= 5 else box
    is_upwards, is_leftwards = runs_backwards(header.orientation)
    x = header.size[0] - x - width if is_leftwards else x
    y = header.size[1] - y - height if is_upwards else y
    return upright_samples(header.pieces(Box(x, y, width, height)), header.orientation)


def window_pixels(header: Header) -> int:
    return int(WINDOW_BYTES / header.pixel_bytes)


def reduction_of(box: Box, shortest_side: int) -> int:
    """How many times shorter the sides of its overview are."""
    side = max(shortest_side, _OVERVIEW_SIDE)
    most = max(_OVERVIEW_PIXELS, 4 * side**2)
    return max(min(box[2:]) // side, math.ceil(math.sqrt(box.width * box.height / most)))


def windows_over(box: Box, most_pixels: int) -> Iterator[Box]:
    height = max(most_pixels // box.width // _TALLEST_WINDOW, 1) * _TALLEST_WINDOW
    width = max(1, most_pixels // min(height, box.height))
    for y in range(0, box.height, height):
        for x in range(0, box.width, width):
            yield Box(box.x + x, box.y + y, min(width, box.width - x), min(height, box.height - y))


def batches_of(tiles: Sequence[Box], most_pixels: int) -> Iterator[tuple[Box, list[Box]]]:
    """A grid of tiles, in its order, as windows: several whole rows, or a part of one."""
    rows = [list(row) for _, row in groupby(tiles, key=lambda it: it.y)]
    fitting = max(1, most_pixels // (tiles[0].width * tiles[0].height))
    down, across = max(1, fitting // len(rows[0])), min(fitting, len(rows[0]))
    for y in range(0, len(rows), down):
        for x in range(0, len(rows[0]), across):
            batch = [tile for row in rows[y : y + down] for tile in row[x : x + across]]
            first, last = batch[0], batch[-1]
            size = last.x + last.width - first.x, last.y + last.height - first.y
            yield Box(first.x, first.y, *size), batch
