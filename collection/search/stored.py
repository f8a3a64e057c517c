"""An indexed picture, or a part of one: its rows, its files, and what its thumbnails show."""

import math

import numpy as np
from PIL import Image

from steerdex.collection.listing import entries_of
from steerdex.collection.originals import unchanged_source
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Entry, Stored
from steerdex.collection.roots.map import RootMap
from steerdex.collection.roots.relocation import current_roots
from steerdex.indexer.decoding import File, Picture, check_region
from steerdex.indexer.thumbnails import decode_thumbnail
from steerdex.query.candidates import pages_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UnknownPictureError
from steerdex.store.layouts import CROPS, WHOLE
from steerdex.store.lazy import lazy_property
from steerdex.store.records import SIDE, Box, Column
from steerdex.store.roots import split
from steerdex.store.rows import Run
from steerdex.store.snapshot import Snapshot


def rows_on_page(snapshot: Snapshot, rows: np.ndarray, page: int | None) -> np.ndarray:
    return rows[np.maximum(pages_of(snapshot, rows), 1) == (page or 1)]


def content_at(catalog: Catalog, path: PathLike) -> bytes | None:
    """What a file held when it was last scanned."""
    roots = RootMap(current_roots(catalog).values())
    owner = roots.owner(roots.canonical(path))
    row = owner and catalog.file(owner.root, *split(owner.inner))
    return row.content if row else None


def _unknown(id: str) -> UnknownPictureError:
    return UnknownPictureError(f"the index has no picture {id}; search again for a current id")


class StoredPicture:
    def __init__(
        self, snapshot: Snapshot, catalog: Catalog, stored: Stored, region: Box | None = None
    ) -> None:
        """A `region` is counted from the corner of the stored box."""
        self._snapshot, self._catalog, self._page = snapshot, catalog, stored.page
        try:
            self.content = bytes.fromhex(stored.id)
        except ValueError:
            raise _unknown(stored.id) from None
        with snapshot.pinned(catalog):
            self._runs = catalog.runs_of(self.content)
        self._whole = self._rows([run for run in self._runs if run.layout == WHOLE])
        if not len(self._whole):
            raise _unknown(stored.id + (f" with a page {stored.page}" if stored.page else ""))
        self.box = stored.box
        if region:
            x, y, *size = self.box or (0, 0, *self.size)
            check_region(region, *size)
            self.box = region._replace(x=x + region.x, y=y + region.y)

    def _rows(self, runs: list[Run]) -> np.ndarray:
        return rows_on_page(self._snapshot, self._snapshot.rows_of(runs), self._page)

    def _boxes(self, rows: np.ndarray) -> np.ndarray:
        return self._snapshot.take(Column.KEYS, rows)["box"]

    @lazy_property
    def size(self) -> tuple[int, int]:
        """Of its whole page."""
        return tuple(self._boxes(self._whole)[0, 2:].tolist())

    @lazy_property
    def row(self) -> int | None:
        """Its record, if its box has one."""
        if self.box is None:
            return int(self._whole[0])
        rows = self._rows(self._runs)
        return next(iter(rows[(self._boxes(rows) == self.box).all(axis=1)].tolist()), None)

    def own_row(self) -> int:
        if self.row is None:
            raise _unknown(self.content.hex())
        return self.row

    def thumbnail(self) -> bytes:
        return self._snapshot.thumbnail(self.own_row())

    @lazy_property
    def files(self) -> list[Entry]:
        with self._snapshot.pinned(self._catalog):
            return entries_of(self._catalog, [self.content])[self.content]

    @property
    def bands(self) -> tuple[int, ...]:
        return self.files[0].reading.bands

    @lazy_property
    def source(self) -> File | None:
        """None while no file has it."""
        return unchanged_source(self.files)

    def from_thumbnails(self, side: int = 4 * SIDE) -> Picture:
        """Its own thumbnail, or its tiles' laid side by side, at most `side` pixels across."""
        box = self.box or Box(0, 0, *self.size)
        check_region(box, *self.size)
        tiles = self._rows([run for run in self._runs if run.layout not in (WHOLE, CROPS)])
        if self.row is not None and (self.box or not len(tiles)):
            return Picture(self._thumbnail(self.row), box[2:])
        rows = tiles if len(tiles) else self._whole
        boxes = self._boxes(rows)
        scale = min(side / max(box[2:]), SIDE / boxes[:, 2:].max(), 1)
        canvas = Image.new("RGB", [math.ceil(length * scale) for length in box[2:]])
        starts = np.floor((boxes[:, :2] - box[:2]) * scale).astype(int)
        ends = np.ceil((boxes[:, :2] + boxes[:, 2:] - box[:2]) * scale).astype(int)
        is_seen = (ends > 0).all(axis=1) & (starts < canvas.size).all(axis=1)
        for row, start, end in zip(*(it[is_seen] for it in (rows, starts, ends)), strict=True):
            piece = self._thumbnail(row).resize((end - start).tolist(), reducing_gap=2)
            canvas.paste(piece, start.tolist())
        return Picture(canvas, box[2:])

    def _thumbnail(self, row: int) -> Image.Image:
        return Image.fromarray(decode_thumbnail(self._snapshot.thumbnail(row), "RGB"))
