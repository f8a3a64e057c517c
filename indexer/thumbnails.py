"""The small JPEG of a record. Pillow's codec would hold the GIL, so imagecodecs makes it."""

import numpy as np

from steerdex.indexer.resizing import resize
from steerdex.store.records import SIDE

_MOST_BYTES = 4800  # with this, a record stays under 32 KiB
_QUALITIES = (75, 60, 40, 25, 8)


def thumbnail_of(square: np.ndarray, size: tuple[int, ...]) -> bytes:
    """For the squashed picture, and the width and height that it had."""
    from imagecodecs import jpeg8_encode

    pixels = resize(square, *(max(1, round(length * SIDE / max(size))) for length in size))
    for quality in _QUALITIES:
        if len(encoded := jpeg8_encode(pixels, level=quality, optimize=True)) <= _MOST_BYTES:
            break
    return bytes(encoded)


def decode_thumbnail(jpeg: bytes, space: str = "GRAYSCALE") -> np.ndarray:
    from imagecodecs import jpeg8_decode

    return jpeg8_decode(jpeg, outcolorspace=space)
