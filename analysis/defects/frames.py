"""Read a frame, wherever it comes from."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from PIL import Image

from steerdex.analysis.defects.framing import LARGEST_SIDE, Size
from steerdex.collection.originals import source_of
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Skipped
from steerdex.indexer.decoding import SMALLEST_PART, Picture, decode
from steerdex.indexer.resizing import pixels_of
from steerdex.store.errors import PictureError
from steerdex.store.records import Box

Frame = PathLike | bytes | Image.Image | np.ndarray
Bands = tuple[int, ...] | None


class Pixels(NamedTuple):
    values: np.ndarray  # uint8, grey or RGB. Those of a large frame are reduced.
    size: Size

    def digest(self) -> bytes:
        """The same for a frame and its copy, in a file or in memory."""
        return xxhash.xxh3_128_digest(np.ascontiguousarray(self.values).data, self.size[0])


def path_of(frame: Frame) -> Path | None:
    if isinstance(frame, str | os.PathLike):
        return Path(os.path.abspath(os.path.expanduser(frame)))
    return None


@contextmanager
def opened(frame: Frame, bands: Bands, shortest_side: int) -> Iterator[Picture]:
    if isinstance(frame, str | os.PathLike):
        frame = source_of(Path(os.path.expanduser(frame)), may_be_pipe=True)
    with decode(frame, shortest_side, bands=bands or ()) as picture:
        yield picture


def read_pixels(frame: Frame, bands: Bands) -> Pixels:
    with opened(frame, bands, LARGEST_SIDE) as picture:
        if min(picture.size) < SMALLEST_PART:
            raise PictureError(f"narrower than {SMALLEST_PART} pixels")
        longest = LARGEST_SIDE * math.sqrt(max(picture.size) / min(picture.size))
        values = pixels_of(picture, Box(0, 0, *picture.size), math.ceil(longest / 2))
        return Pixels(values, picture.size)


def read_or_skip(frame: Frame, bands: Bands) -> Pixels | Skipped:
    """Only a file can be skipped, since nothing else has a name to be reported by."""
    try:
        return read_pixels(frame, bands)
    except PictureError as error:
        if (path := path_of(frame)) is None:
            raise
        return Skipped(path, str(error))
