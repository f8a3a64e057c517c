"""Every file's or tile's vector, and its nearest others."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.analysis.nearest import nearest
from steerdex.collection.listing import files_and_rows, parts, scopes_under
from steerdex.collection.reports import Neighbors, Progress, Vectors
from steerdex.indexer.signature import COLOUR, unit_vectors
from steerdex.query.candidates import pages_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.records import Column, descriptors_of
from steerdex.store.snapshot import Snapshot


class TileVectors(NamedTuple):
    paths: list[Path]  # a file once for each of its tiles
    vectors: np.ndarray  # float32, a row per tile
    boxes: np.ndarray  # (tiles, 4): x, y, width and height
    pages: list[int | None]


class TileNeighbors(NamedTuple):
    paths: list[Path]
    indices: np.ndarray  # (tiles, k) positions in `paths`, nearest first
    distances: np.ndarray
    boxes: np.ndarray
    pages: list[int | None]


def vectors(snapshot: Snapshot, catalog: Catalog, kind: str, tiles: bool) -> Vectors | TileVectors:
    if kind not in ("signature", "descriptor"):
        raise UsageError(f"kind must be signature or descriptor, not {kind!r}")
    if tiles:
        with snapshot.pinned(catalog):
            paths, rows = parts(snapshot, catalog, scopes_under(catalog, None), tiles=True)
    else:
        paths, rows = files_and_rows(snapshot, catalog)
    if kind == "signature":
        found = unit_vectors(snapshot.signatures(COLOUR, rows))
    else:
        found = descriptors_of(snapshot.take(Column.DESCRIPTORS, rows))
    if not tiles:
        return Vectors(paths, found)
    boxes = snapshot.take(Column.KEYS, rows)["box"].astype(int)
    pages = [it or None for it in pages_of(snapshot, rows).tolist()]
    return TileVectors(paths, found, boxes, pages)


def neighbors(
    signatures: Vectors | TileVectors, k: int, progress: Progress | None
) -> Neighbors | TileNeighbors:
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}")
    paths = signatures.paths
    found = nearest(signatures.vectors, min(k, max(0, len(paths) - 1)), progress)
    if isinstance(signatures, TileVectors):
        return TileNeighbors(paths, *found, signatures.boxes, signatures.pages)
    return Neighbors(paths, *found)
