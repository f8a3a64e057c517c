"""Read an indexed file again, but only if it is there and still is what was indexed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from steerdex.collection.reports import Entry
from steerdex.indexer.extraction import check_file_size, content_of
from steerdex.store.errors import PictureError


def read_file(path: Path) -> bytes:
    try:
        check_file_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise PictureError((error.strerror or str(error)).lower()) from error


def unchanged_bytes(entries: Iterable[Entry]) -> bytes | None:
    """Those of the first file that still has its content. A cloud placeholder is not fetched."""
    for entry in entries:
        if not entry.offline and os.path.isfile(entry.path):
            with suppress(PictureError):
                if content_of(data := read_file(entry.path), entry.reading).hex() == entry.id:
                    return data
    return None
