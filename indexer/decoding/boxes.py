"""The boxes of the ISO base media file format, which holds AVIF, HEIC and JPEG XL."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from steerdex.indexer.decoding.header import CUT_SHORT, count_pixels
from steerdex.store.errors import PictureError

# A "full box" begins with a version and flags.
VERSION_BYTES = 4


class Box(NamedTuple):
    kind: bytes
    offset: int  # of the box's own header
    start: int  # of its content
    end: int


def children(data: bytes, parent: Box | None = None) -> Iterator[Box]:
    """The boxes in `parent`, or at the top of the file."""
    at, end = 0, len(data)
    if parent is not None:
        at, end = parent.start + VERSION_BYTES * (parent.kind == b"meta"), min(parent.end, end)
    while at + 8 <= end:
        length, kind = struct.unpack_from(">I4s", data, at)
        start = at + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8]), start + 8
        elif length == 0:
            length = end - at
        if at + length < start:
            return
        yield Box(kind, at, start, at + length)
        at += length


def find(data: bytes, *path: bytes) -> list[Box]:
    """Every box at `path`, a list of types from the top of the file down."""
    found = [box for box in children(data) if box.kind == path[0]]
    for kind in path[1:]:
        found = [box for parent in found for box in children(data, parent) if box.kind == kind]
    return found


def check_heif(data: bytes) -> None:
    """Refuse an AVIF or HEIC file that is too large or cut short, before its decoder sees it."""
    for box in find(data, b"meta", b"iprp", b"ipco", b"ispe"):
        if box.end <= len(data):
            count_pixels(struct.unpack_from(">II", data, box.start + VERSION_BYTES))
    if any(box.end > len(data) for box in children(data) if box.kind in (b"meta", b"mdat")):
        raise PictureError(CUT_SHORT)
