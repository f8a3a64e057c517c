"""Read a file to decode it, and an indexed one only if it still is what was indexed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from steerdex.collection.reports import Entry
from steerdex.collection.roots.walk import stamp_of
from steerdex.indexer.decoding import HEAD_BYTES, File, regular_only
from steerdex.indexer.decoding.sources import stays_on_disk
from steerdex.indexer.extraction import content_of
from steerdex.store.errors import PictureError


def source_of(path: Path, *, may_be_pipe: bool = False) -> File:
    """A file's bytes, or the path of a large TIFF. Only what a user names `may_be_pipe`."""
    try:
        with open(path, "rb", opener=None if may_be_pipe else regular_only) as file:
            if not file.seekable():
                return file.read()
            if stays_on_disk(file.read(HEAD_BYTES), os.fstat(file.fileno()).st_size):
                return path
            file.seek(0)
            return file.read()
    except OSError as error:
        raise PictureError((error.strerror or str(error)).lower()) from error


def unchanged_source(entries: Iterable[Entry]) -> File | None:
    """That of the first file that still has its content. A cloud placeholder is not fetched.

    A large TIFF is not hashed again while it has its entry's stamp, which is what a scan goes by.
    """
    for entry in entries:
        if not entry.offline:
            with suppress(PictureError, OSError):
                source = source_of(entry.path)
                if isinstance(source, Path) and stamp_of(source.stat()) == entry.stamp:
                    return source
                if content_of(source, entry.reading).hex() == entry.id:
                    return source
    return None
