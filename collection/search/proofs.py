"""Prove from the files that a search's suspects are copies of its query, up to a cost."""

import math
from collections.abc import Callable
from functools import partial
from operator import methodcaller

import numpy as np
from PIL import Image

from steerdex.collection.listing import entries_of
from steerdex.collection.originals import unchanged_source
from steerdex.collection.search.queries import View
from steerdex.indexer.decoding.contents import Contents, read_contents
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
            pixels = math.prod(key["size"].tolist())
            is_affordable = len(self._proven) < MOST_FILES and self._pixels + pixels <= MOST_PIXELS
            if self._view.source is not None and is_affordable and row not in self._proven:
                self._pixels += pixels
                box = Box(*key["box"].tolist())
                self._proven[row] = self._is_copy(key["content"].tobytes(), box, page)
        return np.array([self._proven.get(row, False) for row in rows], bool)

    @lazy_property
    def _query(self) -> Contents:
        assert self._view.source is not None
        return _part_of(read_contents(self._view.source), self._view.box)

    def _is_copy(self, content: bytes, box: Box, page: int) -> bool:
        if (
            page
            or (data := unchanged_source(entries_of(self._catalog, [content])[content])) is None
        ):
            return False
        try:
            hit = _part_of(read_contents(data), box)
            if self._any_rotation and (turn := _turn_onto(hit, self._query)):
                hit = hit.view(turn)
            return compare(hit, self._query) is not None
        except PictureError:
            return False


def _part_of(contents: Contents, box: Box | None) -> Contents:
    if box is None or box[2:] == contents.size:
        return contents
    return contents.view(
        methodcaller("crop", (box.x, box.y, box.x + box.width, box.y + box.height))
    )


def _turn_onto(hit: Contents, query: Contents) -> Callable[[Image.Image], Image.Image] | None:
    """The quarter turn or mirroring that makes the hit look most like the query, if any does."""
    own, wanted = (it.first.image.resize(_GLANCE).convert("F") for it in (hit, query))
    turns = [None, *(partial(Image.Image.transpose, method=it) for it in Image.Transpose)]
    return min(
        turns, key=lambda it: abs(np.asarray(it(own) if it else own) - np.asarray(wanted)).sum()
    )
