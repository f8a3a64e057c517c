"""Finds the orientation tag and turns a picture upright."""

import re
import struct
from contextlib import suppress

from PIL import Image

ORIENTATION_TAG = 274
EXIF_PREFIX = b"Exif\0\0"

_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}
_ENTRY_BYTES = 12
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def find_orientation(exif: bytes | None, xmp: bytes | None = None) -> int:
    """The orientation in Exif, or else in XMP, as Pillow has it; 1 if missing or unreadable."""
    if exif and (value := _exif_orientation(exif.removeprefix(EXIF_PREFIX))) is not None:
        return valid_orientation(value)
    if xmp and (match := re.search(rb'tiff:Orientation(?:="|>)([1-8])', xmp)):
        return int(match[1])
    return 1


def _exif_orientation(exif: bytes) -> int | None:
    """Pillow's reader is slow to import, and gives up at the first tag that points astray."""
    with suppress(KeyError, struct.error):
        order = _BYTE_ORDERS[exif[:4]]
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (entries,) = struct.unpack_from(order + "H", exif, start)
        for at in range(start + 2, start + 2 + entries * _ENTRY_BYTES, _ENTRY_BYTES):
            tag, kind, count = struct.unpack_from(order + "HHI", exif, at)
            if tag == ORIENTATION_TAG and count in (1, 2):  # More would not fit in the entry.
                return struct.unpack_from(order + _INTEGER_CODES[kind], exif, at + 8)[0]
    return None


def valid_orientation(value: object) -> int:
    return int(value) if isinstance(value, int) and value in _TURNS else 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image if orientation == 1 else image.transpose(_TURNS[orientation])


def runs_backwards(orientation: int) -> tuple[bool, bool]:
    """Whether the stored rows do, and the stored columns. From 5 they are also swapped."""
    return orientation in (3, 4, 6, 7), orientation in (2, 3, 7, 8)
