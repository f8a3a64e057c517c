"""WebP, and the first frame of an animated one."""

import io
import struct

from PIL import Image

from steerdex.indexer.decoding.header import CUT_SHORT, RGB_BYTES, Header, count_pixels
from steerdex.indexer.decoding.orientation import find_orientation
from steerdex.indexer.decoding.samples import memory_to_render, plain_encoding, render
from steerdex.store.errors import PictureError

_FIRST_CHUNK = 12
_METADATA = (b"ICCP", b"EXIF", b"XMP ")
_SIDE_MASK = 2**14 - 1
# The output, and the lossless decoder's own copy.
_STILL_BYTES = 2 * RGB_BYTES
# Two canvases in libwebp, the frame that it hands over, and Pillow's image with its flat copy.
_ANIMATION_BYTES = 5 * RGB_BYTES


def read(data: bytes, shortest_side: int | None) -> Header:
    chunks = _chunks(data)
    size = _size(data)
    pixels = count_pixels(size)
    orientation = find_orientation(chunks.get(b"EXIF"), chunks.get(b"XMP "))

    def load_still() -> Image.Image:
        # Pillow decodes a still as an animation, in far more memory and under its own limit.
        import imagecodecs

        values = imagecodecs.webp_decode(data)
        return render(values, plain_encoding(values, chunks.get(b"ICCP")))

    def load_animation() -> Image.Image:
        from PIL.WebPImagePlugin import WebPImageFile

        from steerdex.indexer.decoding.plugins import read_opened

        return read_opened(WebPImageFile(io.BytesIO(data)), data).load()

    if b"ANMF" in chunks:
        return Header(size, pixels * _ANIMATION_BYTES, load_animation, orientation)
    return Header(size, memory_to_render(pixels, _STILL_BYTES), load_still, orientation)


def _size(data: bytes) -> tuple[int, int]:
    kind, content = (
        data[_FIRST_CHUNK : _FIRST_CHUNK + 4],
        data[_FIRST_CHUNK + 8 : _FIRST_CHUNK + 18],
    )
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
