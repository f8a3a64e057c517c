"""The pictures that a question is about: those in the index, and those given with it."""

import os
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from steerdex.analysis.kinds.points import Points
from steerdex.analysis.kinds.results import Sample
from steerdex.collection.drawings import is_drawing
from steerdex.collection.listing import Parts, parts, scopes_under, tiled_scopes
from steerdex.collection.paths import PathLike
from steerdex.collection.search.queries import Query, pictures_in
from steerdex.query.candidates import pages_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import SteerdexError
from steerdex.store.records import Box, Column
from steerdex.store.snapshot import Snapshot

SHOWN = 8  # nearest pictures that an answer names


class Samples(NamedTuple):
    named: list[Sample]
    points: Points


def stored(snapshot: Snapshot, found: Parts, *, tiles: bool = False) -> Samples:
    paths, rows = found
    keys = snapshot.take(Column.KEYS, rows)
    ids = [it.hex() for it in keys["content"].copy().view("V16").ravel().tolist()]
    boxes = map(Box._make, keys["box"].tolist()) if tiles else [None] * len(rows)
    pages = [it or None for it in pages_of(snapshot, rows).tolist()]
    return Samples(
        list(map(Sample, paths, ids, boxes, pages)), Points.stored(snapshot, rows).evened()
    )


def indexed(
    snapshot: Snapshot, catalog: Catalog, under: PathLike | None, *, tiles: bool = False
) -> Samples:
    with snapshot.pinned(catalog):
        scopes = (tiled_scopes if tiles else scopes_under)(catalog, under)
        found = parts(snapshot, catalog, scopes, tiles=tiles)
    return stored(snapshot, found, tiles=tiles)


def expanded(queries: Iterable[Query]) -> list[Query]:
    """Each folder gives way to its pictures, less our own drawings. Paths are made absolute."""
    found: list[Query] = []
    for query in queries:
        if not isinstance(query, str | os.PathLike):
            found.append(query)
        elif not os.path.isdir(path := os.path.expanduser(query)):
            found.append(Path(os.path.abspath(path)))
        elif pictures := list(filterfalse(is_drawing, pictures_in(path))):
            found += pictures
        else:
            raise SteerdexError(f"{query} holds no pictures; give a picture, or a folder of them")
    return found
