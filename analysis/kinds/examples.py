"""Pictures that are labelled by the subfolders of one folder, as points."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.analysis.kinds.folders import folder_at
from steerdex.analysis.kinds.points import Points
from steerdex.analysis.kinds.results import Sample
from steerdex.analysis.kinds.samples import stored
from steerdex.analysis.labelled import ask_each
from steerdex.collection.access import Access
from steerdex.collection.drawings import is_drawing
from steerdex.collection.listing import Parts
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Progress, Stored
from steerdex.collection.search.queries import Bands, Query, describe, describe_any
from steerdex.indexer.fit import fit
from steerdex.indexer.signature import SPACES, Projection
from steerdex.store.errors import PictureError, UsageError
from steerdex.store.records import Column, Columns
from steerdex.store.settings import Settings

_logger = logging.getLogger("steerdex")

_KEPT = (
    *(Column.DESCRIPTORS, Column.HALVES, Column.TOLERANT),
    *(Column.ZOOMS, Column.MOMENTS, Column.MINIATURES),
)
_MOST_FITTED = 4096  # pictures, as for an index
_NOTICEABLE = 200  # pictures that are described on the spot


class Examples(NamedTuple):
    named: list[Sample]
    points: Points
    bands: list[Bands]
    fit: dict[str, Projection]  # that gave their signatures


def examples_in(access: Access, given: PathLike, progress: Progress | None) -> Examples:
    """What the index lacks is described now. If it lacks all, they get a fit of their own."""
    top, holdings, snapshot = folder_at(access, given)
    depth = len(top.parts)

    def has_label(path: Path) -> bool:
        return len(path.parts) > depth + 1

    known = [
        (path, row, it.bands)
        for it in holdings
        for path, row in zip(*it.indexed, strict=True)
        if has_label(path)
    ]
    unknown = [
        (path, it.bands)
        for it in holdings
        for path in it.new
        if has_label(path) and not is_drawing(path)
    ]
    new, records = _readable(access, unknown, given, progress)
    named: list[Sample] = []
    points = []
    if known and snapshot and snapshot.fit_file:
        projections = {it: Projection.read(snapshot.fit_file, it) for it in SPACES}
        paths, rows, _ = zip(*known, strict=True)
        named, indexed = stored(snapshot, Parts(list(paths), np.array(rows)))
        points.append(indexed)
    elif new:
        some = joined(records[:: -(-len(new) // _MOST_FITTED)])
        projections = fit(some[Column.DESCRIPTORS], some[Column.HALVES])
    else:
        raise UsageError(
            f"{os.fspath(given)} has no subfolder with readable pictures; "
            "put each label's pictures in a subfolder of that name"
        )
    points += [Points.described(joined(records), projections)] if new else []
    named += [Sample(path, None) for path, _ in new]
    labelled = [Sample(it.path, it.id, it.box, it.page, it.path.parts[depth]) for it in named]
    bands = [it for *_, it in known] + [it for _, it in new]
    return Examples(labelled, Points.joined(points).evened(), bands, projections)


def _readable(
    access: Access, files: list[tuple[Path, Bands]], folder: PathLike, progress: Progress | None
) -> tuple[list[tuple[Path, Bands]], list[Columns]]:
    if len(files) >= _NOTICEABLE:
        _logger.info(f"Reading {len(files):,} pictures; `idx add {folder}` saves that next time.")
    readable, records = [], []
    for file, outcome in zip(files, described(access, files, progress), strict=True):
        if isinstance(outcome, str):
            _logger.warning(f"Skipped an example: {outcome}")
        else:
            readable.append(file)
            records.append(outcome)
    return readable, records


def described(
    access: Access, queries: Sequence[tuple[Query, Bands]], progress: Progress | None
) -> list[Columns | str]:
    """Each one's record, or why its file cannot be read."""

    def one(at: int) -> Columns | str:
        query, bands = queries[at]
        try:
            if isinstance(query, Stored):
                found = access.read(partial(describe_any, query=query, bands=bands))
            else:
                found = describe(query, Settings(), bands=bands)
        except PictureError as error:
            if isinstance(query, Path):
                return str(error)
            raise
        return {it: found.example.variants[it] for it in _KEPT}

    return list(ask_each(one, np.arange(len(queries)), progress))


def joined(records: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([it[name] for it in records]) for name in _KEPT}
