"""WebP, still or animated.

Pillow would decode a still as an animation, in far more memory and under its own pixel limit.
imagecodecs gives nothing but pixels, so the size and the metadata are read here.
"""

import io
import struct
from functools import partial

import imagecodecs
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from steerdex.indexer.decoding.animation import later_frames, telling_frame
from steerdex.indexer.decoding.header import CUT_SHORT, RGB_BYTES, Header
from steerdex.indexer.decoding.orientation import find_orientation
from steerdex.indexer.decoding.samples import plain_encoding, render
from steerdex.store.errors import PictureError

# Offsets in the file.
_FIRST_CHUNK, _FLAGS, _SIZE_END = 12, 20, 30
_HAS_ALPHA = 0x10
_METADATA = (b"ICCP", b"EXIF", b"XMP ")
_SIDE_MASK = 2**14 - 1
# The output, and the lossless decoder's own copy.
_STILL_BYTES = 2 * RGB_BYTES
# Two canvases in libwebp, and the frame with its copy.
_ANIMATION_BYTES = 4 * RGB_BYTES


def read(data: bytes, shortest_side: int | None) -> Header:
    chunks = _chunks(data)
    is_animated = b"ANMF" in chunks

    def load() -> Image.Image:
        values = imagecodecs.webp_decode(data, index=0)
        if is_animated and not data[_FLAGS] & _HAS_ALPHA:  # Then the bare canvas is black.
            values = values[..., :3]
        first = render(values, plain_encoding(values, chunks.get(b"ICCP")))
        if not is_animated:
            return first
        return telling_frame(first, later_frames(partial(WebPImageFile, io.BytesIO(data))))

    orientation = find_orientation(chunks.get(b"EXIF"), chunks.get(b"XMP "))
    return Header(_size(data), _ANIMATION_BYTES if is_animated else _STILL_BYTES, load, orientation)


def _size(data: bytes) -> tuple[int, int]:
    kind, content = struct.unpack_from("4s4x10s", data.ljust(_SIZE_END, b"\0"), _FIRST_CHUNK)
    if kind == b"VP8X":
        return int.from_bytes(content[4:7], "little") + 1, int.from_bytes(content[7:], "little") + 1
    if kind == b"VP8L":
        sides = int.from_bytes(content[1:5], "little")
        return (sides & _SIDE_MASK) + 1, (sides >> 14 & _SIDE_MASK) + 1
    width, height = struct.unpack_from("<HH", content, 6)
    return width & _SIDE_MASK, height & _SIDE_MASK


def _chunks(data: bytes) -> dict[bytes, bytes]:
    """Every type of chunk in the file, with the content of those that hold metadata."""
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise PictureError(CUT_SHORT)
    chunks: dict[bytes, bytes] = {}
    at = _FIRST_CHUNK
    while at + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, at)
        chunks.setdefault(kind, data[at + 8 : at + 8 + length] if kind in _METADATA else b"")
        at += 8 + length + length % 2
    return chunks
