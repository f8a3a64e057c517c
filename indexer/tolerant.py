"""The tolerant signature: what stays the same when a surface is seen anew.

It has two parts. The grain is taken at several zooms and cannot see the angle. The colour comes
from the descriptor. Neither depends on the collection.
"""

import math

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.indexer.ladder import Ladder
from steerdex.indexer.learned import fixed_projection
from steerdex.indexer.local import GRAIN_ENTRIES
from steerdex.indexer.maps import COLOUR_MAPS, LUMA_ENTRIES
from steerdex.store.records import DESCRIPTOR_UNIT, Column, Columns

LARGEST_ZOOM = 256  # the side of the first rung

_MEANS = slice(-COLOUR_MAPS, 3 - COLOUR_MAPS)  # of Y, Cb and Cr, in a descriptor
_LEVELS = 16  # grey levels to a unit of those
_BLACK = 8  # grey levels, below which a colour is mostly noise
_WARMTH, _GREENNESS = 0.6, 0.5  # the changes of the two log ratios that turn a grey's tint by 45°


def grain_of(ladder: Ladder) -> np.ndarray:
    """Shape (rungs, GRAIN_ENTRIES)."""
    out = np.empty((len(ladder.shapes), GRAIN_ENTRIES), np.float32)
    library.describe_grain(ladder.planes, ladder.shapes, len(out), out)
    return out


def colour_of(descriptors: np.ndarray) -> np.ndarray:
    """The colour entries of rows of the descriptors' column."""
    return descriptors["descriptor"][:, LUMA_ENTRIES:] * np.float32(DESCRIPTOR_UNIT)


def fill_tolerant(columns: Columns, row: int, ladder: Ladder) -> None:
    """The row's descriptor must be there."""
    grain = fixed_projection("grain").apply_padded(grain_of(ladder))
    colour = colour_of(columns[Column.DESCRIPTORS][row : row + 1])
    library.pack_tolerant(
        grain,
        *grain.shape,
        fixed_projection("colour").apply_padded(colour),
        _tint(*colour[0, _MEANS].tolist()),
        columns[Column.ZOOMS]["grain"][row],
        columns[Column.TOLERANT]["signature"][row],
    )


def _tint(luma: float, blue: float, red: float) -> np.ndarray:
    """The mean colour as a direction, in which exposure has no part and a lamp's cast little."""
    rgb = luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue
    r, g, b = (math.log(max(_LEVELS * it, 0) + _BLACK) for it in rgb)
    return np.array([(r - b) / _WARMTH, (2 * g - r - b) / _GREENNESS, 1], np.float32)
