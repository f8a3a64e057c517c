"""The methods of `Index` that compare pictures with a query."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from steerdex.arguments import Paths, Region
from steerdex.base import Base
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Answer, Stored
from steerdex.collection.search import batch, queries
from steerdex.collection.search.forks import holding_off_forks
from steerdex.collection.search.queries import Query
from steerdex.collection.search.request import Request
from steerdex.collection.search.stored import StoredPicture
from steerdex.query.divergence import Divergence
from steerdex.query.hits import Comparison, Hit, MapBox
from steerdex.query.options import Options
from steerdex.store.catalog import Catalog
from steerdex.store.records import Box, Column
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot

Result = TypeVar("Result")

_NOT_OPTIONS = {"like", "unlike", "region", "under"}


class Searching(Base):
    def search(
        self,
        query: Query,
        top: int = 10,
        *,
        only: str | None = None,
        under: PathLike | None = None,
        one_per_folder: bool = False,
        all_places: bool = False,
        like: Query | Sequence[Query] = (),
        unlike: Query | Sequence[Query] = (),
        region: Region | None = None,
        any_rotation: bool = False,
        ignore_color: bool = False,
        method: str = "auto",
        levels: int | None = None,
        k: int | None = None,
    ) -> list[Hit]:
        """Hits for a path, a file's bytes, a Pillow image, an array or a `Stored` picture."""
        switches = any_rotation, ignore_color, one_per_folder, all_places
        options = Options(top, only, method, levels, k, *switches)
        request = _request(options, like=like, unlike=unlike, region=region, under=under)
        return self._search(replace(request, query=query))

    def search_each(self, paths: Paths, top: int = 10, **options: Any) -> Iterator[Answer]:
        """`search` with each file, and each picture in each folder. A bad one stops nothing."""
        shared = {it: options.pop(it) for it in options.keys() & _NOT_OPTIONS}
        request = _request(Options(top, **options), **shared)
        self._read(request.prepare)
        for paths_at_once in queries.batches_of(cast(list[str], paths)):
            yield from batch.answers(self.path, request, paths_at_once, self._search)

    def _search(self, request: Request) -> list[Hit]:
        return self._read(request.answer)

    def _read(self, read: Callable[[Snapshot, Catalog], Result]) -> Result:
        with holding_off_forks():
            return self._access.read(read)

    @staticmethod
    def map_boxes(hits: Iterable[Hit]) -> list[MapBox | None]:
        """Each hit's box in map coordinates, or None if it is not in a GeoTIFF that is in reach."""
        from steerdex.collection.search.geography import map_boxes

        return map_boxes(hits)

    @staticmethod
    def geojson(answers: Iterable[Answer]) -> dict[str, Any]:
        """The hits that are on a map, as a feature collection for `json.dump`."""
        from steerdex.collection.search.geography import geojson

        return geojson(answers)

    @staticmethod
    def compare(first: Query, second: Query, preset: str = "default", **changes: Any) -> Comparison:
        """The divergence of two pictures, with no index. The settings are as for `init`."""
        settings = Settings.of(preset, **changes)
        a, b = (
            queries.describe(it, settings).example.variants[Column.TREES] for it in (first, second)
        )
        return _compare(a, b, settings)

    def explain(
        self,
        query: Query,
        hit: Hit | Stored,
        *,
        region: Region | None = None,
        box: Region | None = None,
    ) -> Comparison:
        """The divergence of a query from an indexed picture, or from its window or tile `box`."""
        part: dict[str, Any] = {"box": box} if box else {}

        def read(snapshot: Snapshot, catalog: Catalog) -> Comparison:
            stored = StoredPicture(snapshot, catalog, cast(Stored, hit)._replace(**part))
            given = queries.describe_any(snapshot, catalog, query, cast(Box, region), stored.bands)
            trees = snapshot.take(Column.TREES, np.array([stored.own_row()]))
            return _compare(given.example.variants[Column.TREES], trees, snapshot.settings)

        return self._read(read)


def _request(options: Options, **given: Any) -> Request:
    return Request(options, b"", **given)


def _compare(first: np.ndarray, second: np.ndarray, settings: Settings) -> Comparison:
    divergence = Divergence(settings, settings.k, settings.levels)
    return Comparison(divergence.between(first, second, np.zeros((1, 2), int))[0])
