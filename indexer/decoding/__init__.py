"""From the bytes of a file, a Pillow image or an array to upright 8-bit sRGB pixels."""

from steerdex.indexer.decoding.budget import Budget
from steerdex.indexer.decoding.formats import HEAD_BYTES, PICTURE_SUFFIXES, looks_like_picture
from steerdex.indexer.decoding.header import MAX_PIXELS
from steerdex.indexer.decoding.picture import Picture, Source, decode

__all__ = [
    "HEAD_BYTES",
    "MAX_PIXELS",
    "PICTURE_SUFFIXES",
    "Budget",
    "Picture",
    "Source",
    "decode",
    "looks_like_picture",
]
