"""The methods of `Index` that show what it holds."""

import builtins
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image

from steerdex.arguments import Region
from steerdex.base import Base
from steerdex.collection import listing
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Entry, Status, Stored
from steerdex.collection.search import queries
from steerdex.collection.search.queries import Query
from steerdex.collection.status import status
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.snapshot import Snapshot


class Browsing(Base):
    def status(self) -> Status:
        return self._access.read(status)

    def count(self, under: PathLike | None = None) -> int:
        """How many files can be hits."""
        return self._access.read(partial(listing.count, under=under))

    def list(
        self, under: PathLike | None = None, skip: int = 0, limit: int | None = None
    ) -> Iterator[Entry]:
        """The searchable files, by root, folder and name."""
        if skip < 0 or (limit or 0) < 0:
            raise UsageError(f"skip and limit cannot be negative, as {skip} and {limit} are")
        return self._access.read(partial(listing.entries, under=under, skip=skip, limit=limit))

    def folders(self) -> dict[Path, int]:
        """Every indexed folder, and how many searchable files lie at or below it."""
        return self._access.read(listing.folders)

    def files(self, id: str) -> builtins.list[Entry]:
        """The files that have a hit's or an entry's `id`."""

        def read(snapshot: Snapshot, catalog: Catalog) -> builtins.list[Entry]:
            content, _ = queries.locate(snapshot, catalog, id)
            return listing.entries_of(catalog, [content])[content]

        return self._access.read(read)

    def thumbnail(self, id: str, box: Region | None = None) -> bytes:
        """The stored JPEG, up to 128 pixels a side, of a picture or of a hit's `box`."""
        part = queries.as_box(box)
        return self._access.read(
            lambda s, catalog: s.thumbnail(queries.locate(s, catalog, id, part)[1])
        )

    def preview(self, picture: Query, side: int = 1024) -> tuple[Image.Image, tuple[int, int]]:
        """A picture as the index sees it, within `side` pixels, and the size of its original."""
        if isinstance(picture, Stored):
            return self._access.read(partial(queries.preview_stored, id=picture.id, side=side))
        return queries.preview(picture, side)
