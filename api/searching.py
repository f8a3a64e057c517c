"""The methods of `Index` that compare pictures with a query."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from steerdex.arguments import Paths, Region, flatten
from steerdex.base import Base
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Answer, Stored
from steerdex.collection.search import queries
from steerdex.collection.search.queries import Query
from steerdex.collection.search.request import Request, described
from steerdex.query.divergence import Divergence
from steerdex.query.hits import Comparison, Hit
from steerdex.query.options import Options
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError, RegionError, SteerdexError
from steerdex.store.records import Column
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot


class Searching(Base):
    def search(
        self,
        query: Query,
        top: int = 10,
        *,
        only: str | None = None,
        under: PathLike | None = None,
        one_per_folder: bool = False,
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
        options = Options(top, only, method, levels, k, any_rotation, ignore_color, one_per_folder)
        return self._access.read(
            Request(options, query, like, unlike, queries.as_box(region), under).answer
        )

    def search_each(self, paths: Paths, top: int = 10, **options: Any) -> Iterator[Answer]:
        """`search` with each file, and each picture in each folder. A bad one stops nothing."""
        for name in options.keys() & {"like", "unlike"}:
            turned = options.get("any_rotation", False)
            options[name] = self._access.read(partial(described, options[name], turned))
        for given in flatten([paths]):
            found = queries.pictures_in(given) if os.path.isdir(given) else [Path(given).absolute()]
            if not found:
                raise SteerdexError(
                    f"{given} holds no pictures; give a picture, or a folder of them"
                )
            for path in found:
                try:
                    yield Answer(path, self.search(path, top, **options))
                except PictureError as error:
                    yield Answer(path, [], str(error))
                except RegionError as error:
                    yield Answer(path, [], f"cannot use {path}: {error}")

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
        part = queries.as_box(box or getattr(hit, "box", None))

        def read(snapshot: Snapshot, catalog: Catalog) -> Comparison:
            given = queries.describe_any(snapshot, catalog, query, queries.as_box(region))
            trees = snapshot.take(
                Column.TREES, np.array([queries.locate(snapshot, catalog, hit.id, part)[1]])
            )
            return _compare(given.example.variants[Column.TREES], trees, snapshot.settings)

        return self._access.read(read)


def _compare(first: np.ndarray, second: np.ndarray, settings: Settings) -> Comparison:
    divergence = Divergence(settings, settings.k, settings.levels)
    return Comparison(divergence.between(first, second, np.zeros((1, 2), int))[0])
