"""Prove from the files that a search's suspects are copies of its query, up to a cost."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from steerdex.collection.listing import entries_of
from steerdex.collection.originals import unchanged_source
from steerdex.collection.search.queries import View
from steerdex.indexer.decoding import MAX_PIXELS
from steerdex.indexer.decoding.contents import Contents, read_contents, read_part
from steerdex.query.candidates import Candidates, pages_of
from steerdex.query.proof import compare
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError
from steerdex.store.lazy import lazy_property
from steerdex.store.records import Box
from steerdex.store.snapshot import Snapshot

# What one search may decode besides its query.
MOST_FILES, MOST_PIXELS = 100, 100_000_000

_GLANCE = (16, 16)  # enough to tell which way a picture is turned


class CopyProver:
    """For one query. One that is only a thumbnail proves nothing."""

    def __init__(
        self, snapshot: Snapshot, catalog: Catalog, query: View, any_rotation: bool
    ) -> None:
        self._snapshot, self._catalog, self._view = snapshot, catalog, query
        self._any_rotation = any_rotation
        self._proven: dict[int, bool] = {}  # by row
        self._pixels = 0

    def __call__(self, suspects: Candidates) -> np.ndarray:
        rows, pages = suspects.rows.tolist(), pages_of(self._snapshot, suspects.rows).tolist()
        for row, key, page in zip(rows, suspects.keys, pages, strict=True):
            size, box = tuple(key["size"].tolist()), Box(*key["box"].tolist())
            # A picture too large to be decoded whole is a TIFF, whose tiles can be read alone.
            pixels = math.prod(size if math.prod(size) <= MAX_PIXELS else box[2:])
            is_affordable = len(self._proven) < MOST_FILES and self._pixels + pixels <= MOST_PIXELS
            if self._view.source is not None and is_affordable and row not in self._proven:
                self._pixels += pixels
                part = None if box[2:] == size else box
                self._proven[row] = self._is_copy(key["content"].tobytes(), part, page)
        return np.array([self._proven.get(row, False) for row in rows], bool)

    @lazy_property
    def _query(self) -> Contents:
        return _contents_of(self._view, is_part=self._view.box is not None or self._view.page > 1)

    @lazy_property
    def _query_as_part(self) -> Contents:
        return _contents_of(self._view, is_part=True)

    def _is_copy(self, content: bytes, box: Box | None, page: int) -> bool:
        """A page, a tile or some bands are compared as the index sees them, and files in full."""
        entries = entries_of(self._catalog, [content])[content]
        if (source := unchanged_source(entries)) is None:
            return False
        view = View(source, entries[0].reading.bands, page or 1, box)
        is_part = bool(page or box or view.bands)
        try:
            hit, query = (
                _contents_of(view, is_part),
                self._query_as_part if is_part else self._query,
            )
            if self._any_rotation and (turn := _turn_onto(hit, query)):
                hit = hit.view(turn)
            return compare(hit, query) is not None
        except PictureError:
            return False


def _contents_of(view: View, is_part: bool) -> Contents:
    source, bands, page, box = view
    assert source is not None
    return (
        read_part(source, bands=bands, page=page, region=box) if is_part else read_contents(source)
    )


def _turn_onto(hit: Contents, query: Contents) -> Callable[[Image.Image], Image.Image] | None:
    """The quarter turn or mirroring that makes the hit look most like the query, if any does."""
    own, wanted = (it.first.image.resize(_GLANCE).convert("F") for it in (hit, query))
    turns = [None, *(partial(Image.Image.transpose, method=it) for it in Image.Transpose)]
    return min(
        turns, key=lambda it: abs(np.asarray(it(own) if it else own) - np.asarray(wanted)).sum()
    )
