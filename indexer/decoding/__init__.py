"""From the bytes of a file, a Pillow image or an array to upright 8-bit sRGB pixels."""

from steerdex.indexer.decoding.budget import Budget
from steerdex.indexer.decoding.picture import (
    HEAD_BYTES,
    MAX_PIXELS,
    PICTURE_SUFFIXES,
    Picture,
    decode,
    looks_like_picture,
)

__all__ = [
    "HEAD_BYTES",
    "MAX_PIXELS",
    "PICTURE_SUFFIXES",
    "Budget",
    "Picture",
    "decode",
    "looks_like_picture",
]
