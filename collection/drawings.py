"""Tell steerdex's own sheets and heat maps from the user's pictures."""

import os
from pathlib import Path

SOFTWARE_TAG = "steerdex contact sheet"  # in their EXIF
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")

_END = 1024  # bytes. EXIF comes first in a PNG or JPEG, and last in a WebP.


def is_drawing(file: Path) -> bool:
    """No decoder is asked, since whole folders of any pictures pass through here."""
    if file.suffix.lower() not in SUFFIXES or not os.path.isfile(file):
        return False
    try:
        with file.open("rb") as stream:
            head = stream.read(_END)
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _END))
            return f"{SOFTWARE_TAG}\0".encode() in head + stream.read()
    except OSError:
        return False
