"""Which rows and files of an index can be a search's hits."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.collection.listing import scopes_under
from steerdex.collection.paths import PathLike
from steerdex.collection.roots.map import Scope
from steerdex.collection.search.hits import Found
from steerdex.collection.search.queries import Bands, DescribedQuery
from steerdex.collection.search.stored import content_at, rows_on_page
from steerdex.store.catalog import Catalog
from steerdex.store.layouts import WHOLE
from steerdex.store.readings import AS_IT_IS, Reading
from steerdex.store.records import Box, Column
from steerdex.store.snapshot import Snapshot

# Of a tile or of a region, whichever is smaller. A tile that shares more is the region itself.
_MOST_SHARED = 1 / 8


class Part(NamedTuple):
    """The pictures to be searched that are read with the same bands."""

    readings: frozenset[Reading]
    folders: list[str]  # that hits must lie in, if there are any
    rows: np.ndarray | None  # once for each of a row's files. None is all of the index.

    @property
    def bands(self) -> Bands:
        return next(iter(self.readings)).bands

    @property
    def has_pages(self) -> bool:
        return any(it.pages == "all" for it in self.readings)


def parts_of(snapshot: Snapshot, catalog: Catalog, under: PathLike | None) -> list[Part]:
    def all_readings() -> frozenset[Reading]:
        with snapshot.pinned(catalog):
            return frozenset({it.rules.reading for it in catalog.roots().values()} or {AS_IT_IS})

    readings = snapshot.cached("readings", all_readings)
    if under is None and len({it.bands for it in readings}) == 1:
        return [Part(readings, [], None)]
    with snapshot.pinned(catalog):
        groups: dict[Bands, list[Scope]] = defaultdict(list)
        for scope in scopes_under(catalog, under):
            groups[scope.root.rules.bands].append(scope)
        return [
            Part(
                frozenset(it.root.rules.reading for it in scopes),
                [] if under is None else [os.fsdecode(it.path) for it in scopes],
                _rows_in(snapshot, catalog, scopes),
            )
            for scopes in groups.values()
        ]


def _rows_in(snapshot: Snapshot, catalog: Catalog, scopes: list[Scope]) -> np.ndarray:
    return snapshot.cached(
        ("under", *(scope.path for scope in scopes)),
        lambda: snapshot.expand([span for scope in scopes for span in catalog.rows_under(*scope)]),
    )


class Reach:
    """An example is no hit: its own file, or with `all_places` only its own place there."""

    def __init__(
        self,
        part: Part,
        examples: Sequence[DescribedQuery],
        snapshot: Snapshot,
        catalog: Catalog,
        *,
        all_places: bool,
    ) -> None:
        self._part, self._snapshot, self._catalog = part, snapshot, catalog
        self._all_places = all_places
        query, *others = examples
        self._own_files = [(_OwnFile(it.path), it.view) for it in examples if it.path]
        self._own_files += [(_OwnFile(path), it.view) for it in others for path in it.twins]
        self.own_rows = np.empty(0, np.intp) if query.view.box else self._rows_of(query, WHOLE)
        self.allowed = self._places_beside(examples) if all_places else part.rows

    def is_wanted(self, found: Found) -> bool:
        path, folders = found.entry.path, self._part.folders
        if folders and not any(map(path.is_relative_to, folders)):
            return False
        return not any(
            (found.page or 1) == it.page and not (self._all_places and it.box) and file.is_at(path)
            for file, it in self._own_files
        )

    def _rows_of(self, example: DescribedQuery, layout: str | None = None) -> np.ndarray:
        """Those of the example's page, in the records of its own file's content."""
        snapshot, catalog = self._snapshot, self._catalog
        contents = example.contents(self._part.readings)
        with snapshot.pinned(catalog):
            if not contents and example.path and (known := content_at(catalog, example.path)):
                contents = {known}
            runs = [run for it in sorted(contents) for run in catalog.runs_of(it)]
        if not runs:
            return np.empty(0, np.intp)
        rows = snapshot.rows_of([run for run in runs if layout in (None, run.layout)])
        return rows_on_page(snapshot, rows, example.view.page)

    def _places_beside(self, examples: Sequence[DescribedQuery]) -> np.ndarray:
        is_place = self._snapshot.cached("places", self._find_places).copy()
        for example in examples:
            rows = self._rows_of(example)
            if region := example.view.box:
                boxes = self._snapshot.take(Column.KEYS, rows)["box"]
                is_place[rows[_shares_of(boxes, region) > _MOST_SHARED]] = False
            elif len(rows) > 1:  # a picture without tiles is left out by its path, as ever
                is_place[np.setdiff1d(rows, self._rows_of(example, WHOLE))] = False
        within = self._part.rows
        return np.flatnonzero(is_place) if within is None else within[is_place[within]]

    def _find_places(self) -> np.ndarray:
        """A mask of the tiles, and of the whole pictures that have none."""
        snapshot = self._snapshot
        with snapshot.pinned(self._catalog):
            found = self._catalog.overlapping_rows()
        rows = snapshot.expand([it[:3] for it in found])
        tiles = np.repeat([it[3] for it in found], [it[2] for it in found])
        # One page of a file may be too small for the tiles that the others have.
        is_tiled = snapshot.take(Column.KEYS, rows)["size"].max(axis=1, initial=0) > tiles
        is_place = np.ones(snapshot.row_count, bool)
        is_place[snapshot.dead] = is_place[rows[is_tiled]] = False
        return is_place


def _shares_of(boxes: np.ndarray, region: Box) -> np.ndarray:
    """How much each box overlaps the region, as a share of the smaller of the two."""
    starts, sizes = boxes[:, :2].astype(float), boxes[:, 2:].astype(float)
    ends = np.minimum(starts + sizes, np.add(region[:2], region[2:]))
    shared = (ends - np.maximum(starts, region[:2])).clip(0).prod(axis=1)
    return shared / np.minimum(sizes.prod(axis=1), region.width * region.height)


class _OwnFile:
    """An example's file, by whichever way it was named. A link to it is another file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names = {os.path.basename(it).casefold() for it in (path, os.path.realpath(path))}

    def is_at(self, path: Path) -> bool:
        if path.name.casefold() not in self._names:
            return False
        try:
            entry = os.lstat(path)
            # Hard links share an inode, but not a folder and a name.
            return any(
                os.path.samestat(entry, os.lstat(it)) and os.path.samefile(path.parent, it.parent)
                for it in (self._path, self._path.resolve())
            )
        except OSError:
            return path == self._path
