"""How a request names a picture, a part of one, and one of several identical files."""

import hashlib
import os
import re
from pathlib import Path

from steerdex import Box, Stored

# Nine digits are beyond any picture, and within what SQLite and numpy take.
_REFERENCE = re.compile(r"(.*?)(?:_p(\d{1,9}))?(?:_(\d{1,9}(?:,\d{1,9}){3}))?", re.DOTALL)


def reference_to(id: str, box: Box | None = None, page: int | None = None) -> str:
    """ID, then _pN for a page, then _X,Y,W,H for a window or a tile."""
    return id + (f"_p{page}" if page else "") + (f"_{','.join(map(str, box))}" if box else "")


def parse_reference(text: str) -> Stored:
    match = _REFERENCE.fullmatch(text)
    assert match  # any text will do as an id
    id, page, box = match.groups()
    return Stored(id, Box(*map(int, box.split(","))) if box else None, int(page) if page else None)


def file_key(path: Path) -> str:
    """Tells identical files apart, so that no request has to carry a path."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
