"""Decoding by Pillow's plugins, and the formats that need little else: GIF, BMP, TGA and Netpbm.

Each plugin's class is called directly. `Image.open` would try formats that are not on our list,
and apply Pillow's process-wide pixel limit in place of ours.
"""

import io
import re
import struct
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TgaImagePlugin import TgaImageFile

from steerdex.indexer.decoding.animation import later_frames, telling_frame
from steerdex.indexer.decoding.formats import NETPBM_GAP
from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels
from steerdex.indexer.decoding.in_memory import convert, pixel_bytes, with_samples
from steerdex.indexer.decoding.samples import Encoding, Samples
from steerdex.store.errors import PictureError

_BINARY_NETPBM = re.compile(rb"P([56])" + (NETPBM_GAP + rb"(\d+)") * 3 + rb"\s")
# One channel as masked words and as floats.
BIT_FIELD_BYTES = 16


def read_gif(data: bytes, shortest_side: int | None) -> Header:
    count_pixels(struct.unpack_from("<HH", data, 6))
    first = read_opened(GifImageFile(io.BytesIO(data)))
    later = later_frames(partial(GifImageFile, io.BytesIO(data)))
    return first._replace(load=lambda: telling_frame(first.load(), later))


def read_bmp(data: bytes, shortest_side: int | None) -> Header:
    try:
        image = BmpImageFile(io.BytesIO(data))
    except OSError:
        if struct.unpack_from("<I", data, 30) != (BmpImageFile.COMPRESSIONS["BITFIELDS"],):
            raise
        return _read_bit_fields(data)
    return read_opened(image, alpha_may_be_padding=True)


def _read_bit_fields(data: bytes) -> Header:
    """A BMP whose channel masks are not among the few that Pillow knows.

    imagecodecs takes any masks, but misreads those wider than 8 bits.
    """
    start, _, width, height, _, bits = struct.unpack_from("<IIiiHH", data, 10)
    masks = struct.unpack_from("<3I", data, 54)
    size = width, abs(height)
    dtype = np.dtype(f"<u{bits // 8}")

    def load() -> Image.Image:
        row_bytes = -(-width * dtype.itemsize // 4) * 4
        words = np.ndarray(size[::-1], dtype, data, start, (row_bytes, dtype.itemsize))
        return unmasked(words[::-1] if height > 0 else words, masks)

    return Header(size, BIT_FIELD_BYTES, load)


def unmasked(words: np.ndarray, masks: Sequence[int]) -> Image.Image:
    """Red, green, blue and any alpha, each from its own bits of a pixel's word."""
    channels = [((words & mask) * (255 / max(mask, 1)) + 0.5).astype(np.uint8) for mask in masks]
    return Image.fromarray(np.dstack(channels))


def read_tga(data: bytes, shortest_side: int | None) -> Header:
    return read_opened(TgaImageFile(io.BytesIO(data)), alpha_may_be_padding=True)


def read_netpbm(data: bytes, shortest_side: int | None) -> Header:
    match = _BINARY_NETPBM.match(data)
    if match is None or int(match[4]) == 255:
        return read_opened(PpmImageFile(io.BytesIO(data)))
    # Pillow reads other depths in Python, one sample at a time, and cuts colour to 8 bits.
    kind, width, height, maximum = map(int, match.groups())
    mode = "L" if kind == 5 else "RGB"
    pixels = count_pixels((width, height))
    dtype = np.dtype("u1" if maximum < 256 else ">u2")
    if len(data) < match.end() + pixels * len(mode) * dtype.itemsize:
        raise PictureError(CUT_SHORT)
    values = np.frombuffer(data, dtype, pixels * len(mode), match.end()).reshape(height, width, -1)
    encoding = Encoding(mode, None if maximum == 65535 else maximum)
    return Header.of_samples(
        (width, height), values[0, 0].nbytes, lambda: Samples(values, encoding)
    )


def read_opened(image: ImageFile.ImageFile, alpha_may_be_padding: bool = False) -> Header:
    """The header of the frame that a plugin has opened from bytes in memory."""

    def fill() -> None:
        image.decodermaxblock = sys.maxsize  # In one piece, so that the GIL is released but once.
        try:
            image.load()
        except OSError as error:
            if "truncated" in str(error).lower():  # Pillow tells it from damage by words alone.
                raise PictureError(CUT_SHORT) from error
            raise

    def load() -> Image.Image:
        fill()
        # Old writers leave the fourth byte zero, and mean an opaque picture.
        if alpha_may_be_padding and image.mode == "RGBA" and image.getbbox() is None:
            return convert(image.convert("RGB"))
        return convert(image)

    return with_samples(Header(image.size, pixel_bytes(image), load), image, fill)
