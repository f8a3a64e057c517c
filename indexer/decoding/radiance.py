"""Radiance HDR (RGBE), as linear light."""

import re

import imagecodecs
import numpy as np

from steerdex.indexer.decoding.header import Header
from steerdex.indexer.decoding.samples import Encoding, Samples

_RESOLUTION = re.compile(rb"\n\r?\n([-+][XY]) +(\d+) +([-+][XY]) +(\d+)\r?\n")
# Exif's number for the directions in which the rows, and then the pixels of a row, advance.
_ORIENTATIONS = {
    b"-Y+X": 1,
    b"-Y-X": 2,
    b"+Y-X": 3,
    b"+Y+X": 4,
    b"+X-Y": 5,
    b"-X-Y": 6,
    b"-X+Y": 7,
    b"+X+Y": 8,
}
# Three floats, and a copy of the stored pixel.
_PIXEL_BYTES = 16


def read(data: bytes, shortest_side: int | None) -> Header:
    found = _RESOLUTION.search(data)
    if found is None or b"FORMAT=32-bit_rle_xyze" in data[: found.start()]:
        raise ValueError("no size, or XYZ in place of RGB")
    height, width = int(found[2]), int(found[4])

    def load() -> Samples:
        # The library's own reading of the header knows one orientation, and few variables.
        values = np.empty((height, width, 3), np.float32)
        imagecodecs.rgbe_decode(data[found.end() :], header=False, rle=True, out=values)
        return Samples(values, Encoding("RGB", is_linear=True))

    orientation = _ORIENTATIONS[found[1] + found[3]]
    return Header.of_samples((width, height), _PIXEL_BYTES, load, orientation=orientation)
