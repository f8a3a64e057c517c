"""Finds the orientation tag and turns a picture upright."""

import re

from PIL import Image

from steerdex.indexer.decoding.directories import read_tags

ORIENTATION_TAG = 274
EXIF_PREFIX = b"Exif\0\0"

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
    if exif and (tags := read_tags(exif.removeprefix(EXIF_PREFIX), (ORIENTATION_TAG,))):
        return valid_orientation(tags[ORIENTATION_TAG][0])
    if xmp and (match := re.search(rb'tiff:Orientation(?:="|>)([1-8])', xmp)):
        return int(match[1])
    return 1


def valid_orientation(value: object) -> int:
    return int(value) if isinstance(value, int) and value in _TURNS else 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image if orientation == 1 else image.transpose(_TURNS[orientation])


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    width, height = size
    return (height, width) if orientation >= 5 else size
