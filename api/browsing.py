"""The methods of `Index` that show what it holds."""

import builtins
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

from PIL import Image

from steerdex.arguments import Region
from steerdex.base import Base
from steerdex.collection import listing
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Entry, Status, Stored
from steerdex.collection.search import previews
from steerdex.collection.search.queries import Query
from steerdex.collection.search.stored import StoredPicture
from steerdex.collection.status import status
from steerdex.store.errors import UsageError
from steerdex.store.records import Box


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
        return self._access.read(lambda it, catalog: StoredPicture(it, catalog, Stored(id)).files)

    def files_of(self, ids: Iterable[str]) -> dict[str, builtins.list[Entry]]:
        """The same for many ids at once. One that the index lacks has no files."""
        return self._access.read(lambda _, catalog: listing.entries_by_id(catalog, [*ids]))

    def thumbnail(self, id: str, box: Region | None = None, page: int | None = None) -> bytes:
        """The stored JPEG, up to 128 pixels a side, of a picture or of a hit's `box` and `page`."""
        stored = Stored(id, cast(Box, box), page)
        return self._access.read(lambda it, catalog: StoredPicture(it, catalog, stored).thumbnail())

    def preview(
        self, picture: Query, side: int = 1024, region: Region | None = None
    ) -> tuple[Image.Image, tuple[int, int]]:
        """A picture or a part as the index sees it, within `side` pixels, and its full size."""
        if side < 1:
            raise UsageError(f"side must be at least 1, not {side}")
        if not self.exists and not isinstance(picture, Stored):
            return previews.preview(picture, side, cast(Box, region))
        return self._access.read(
            partial(previews.preview_indexed, query=picture, side=side, region=cast(Box, region))
        )
