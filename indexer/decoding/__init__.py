"""From a file, a Pillow image or an array to upright 8-bit sRGB pixels."""

from steerdex.indexer.decoding.budget import Budget, OverBudget
from steerdex.indexer.decoding.canvas import Canvas, Picture
from steerdex.indexer.decoding.formats import HEAD_BYTES, PICTURE_SUFFIXES, looks_like_picture
from steerdex.indexer.decoding.header import MAX_PIXELS, MOST_PAGES
from steerdex.indexer.decoding.picture import (
    SMALLEST_PART,
    Document,
    Page,
    check_region,
    decode,
    leave_large_pictures,
    open_document,
)
from steerdex.indexer.decoding.samples import BandUse
from steerdex.indexer.decoding.sources import File, Source, open_file, regular_only

__all__ = [
    "HEAD_BYTES",
    "MAX_PIXELS",
    "MOST_PAGES",
    "PICTURE_SUFFIXES",
    "SMALLEST_PART",
    "BandUse",
    "Budget",
    "Canvas",
    "Document",
    "File",
    "OverBudget",
    "Page",
    "Picture",
    "Source",
    "check_region",
    "decode",
    "leave_large_pictures",
    "looks_like_picture",
    "open_document",
    "open_file",
    "regular_only",
]
