"""List and count the searchable files."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.collection.paths import PathLike, as_path
from steerdex.collection.reports import Entry
from steerdex.collection.roots.drives import foreign_folders
from steerdex.collection.roots.map import RootMap, Scope
from steerdex.collection.roots.relocation import current_roots
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.layouts import WHOLE, tile_side
from steerdex.store.roots import Root, is_within, nameable
from steerdex.store.rows import PictureRow
from steerdex.store.snapshot import Snapshot

_ROOT_OF = attrgetter("root_id")


def scopes_under(catalog: Catalog, under: PathLike | None) -> list[Scope]:
    roots = RootMap(current_roots(catalog).values())
    if under is None:
        scopes = list(map(Scope, roots))
    else:
        scopes = roots.covering(roots.canonical(under))
        if not any(catalog.pictures(*scope, limit=1) for scope in scopes):
            raise UsageError(f"nothing under {under} is in the index; `idx status` shows its roots")
    return sorted(scopes, key=lambda scope: scope.path)


def entries(
    snapshot: Snapshot, catalog: Catalog, under: PathLike | None, skip: int, limit: int | None
) -> Iterator[Entry]:
    """The rows are read now, in one state, and made into entries as they are asked for."""
    found = []
    with snapshot.pinned(catalog):
        for scope in scopes_under(catalog, under):
            if skip and skip >= (passed := picture_count(snapshot, catalog, scope)):
                skip -= passed
            elif limit != 0:
                rows = catalog.pictures(*scope, skip, -1 if limit is None else limit)
                found.append((scope.root, rows, foreign_folders(catalog, scope.root, rows)))
                skip, limit = 0, limit and limit - len(rows)
    return (entry_of(root, row, foreign) for root, rows, foreign in found for row in rows)


def entry_of(root: Root, row: PictureRow, foreign: list[bytes]) -> Entry:
    """`foreign` are the root's folders that have another drive now."""
    path = as_path(root.locate(row.folder, row.name))
    return Entry(
        path,
        row.content.hex(),
        row.width,
        row.height,
        row.size,
        reading=root.rules.reading,
        stamp=row.stamp,
        is_displaced=any(is_within(row.folder, folder) for folder in foreign),
    )


def entries_of(catalog: Catalog, contents: list[bytes]) -> dict[bytes, list[Entry]]:
    """The files that have each content, in the order of their paths."""
    with catalog.consistent():
        rows = catalog.pictures_of(contents)
        roots = current_roots(catalog, [row.root_id for row in rows])
    by_root = groupby(sorted(rows, key=_ROOT_OF), _ROOT_OF)
    foreign = {number: foreign_folders(catalog, roots[number], own) for number, own in by_root}
    found: dict[bytes, list[Entry]] = {content: [] for content in contents}
    for row in rows:
        found[row.content].append(entry_of(roots[row.root_id], row, foreign[row.root_id]))
    for files in found.values():
        files.sort(key=lambda entry: entry.path)
    return found


def entries_by_id(catalog: Catalog, ids: list[str]) -> dict[str, list[Entry]]:
    contents = {it: bytes.fromhex(it) for it in ids if re.fullmatch("[0-9a-fA-F]{32}", it)}
    found = entries_of(catalog, list(set(contents.values())))
    return {it: found[contents[it]] if it in contents else [] for it in ids}


def count(snapshot: Snapshot, catalog: Catalog, under: PathLike | None) -> int:
    with snapshot.pinned(catalog):
        return sum(picture_count(snapshot, catalog, it) for it in scopes_under(catalog, under))


def folders(snapshot: Snapshot, catalog: Catalog) -> dict[Path, int]:
    def count_all() -> dict[Path, int]:
        with snapshot.pinned(catalog):
            found = [
                (root, catalog.folder_counts(root)) for root in current_roots(catalog).values()
            ]
        tops = {root.path for root, _ in found}
        totals: Counter[bytes] = Counter()
        for root, counts in found:
            for folder, pictures in counts:
                chain = [root.locate(folder)]
                while (parent := os.path.dirname(chain[-1])) != chain[-1]:
                    chain.append(parent)
                outermost = max(at for at, path in enumerate(chain) if path in tops)
                # A root that is a single file is no folder.
                first = int(not folder and os.path.isfile(root.path))
                totals.update(dict.fromkeys(chain[first : max(first, outermost) + 1], pictures))
        return {as_path(path): totals[path] for path in sorted(totals)}

    return dict(snapshot.cached("folders", count_all))


def picture_count(snapshot: Snapshot, catalog: Catalog, scope: Scope) -> int:
    key = "count", scope.root.number, scope.inner
    return snapshot.cached(key, lambda: catalog.picture_count(*scope))


def files_and_rows(snapshot: Snapshot, catalog: Catalog) -> tuple[list[Path], np.ndarray]:
    """Every searchable file, and the row of its whole picture or first page."""
    with snapshot.pinned(catalog):
        found = [(it.root, catalog.pictures(*it)) for it in scopes_under(catalog, None)]
    paths = [it for root, rows in found for it in _paths(root, rows)]
    return paths, snapshot.expand([(r.segment, r.first_row, 1) for _, rows in found for r in rows])


def _paths(root: Root, rows: list[PictureRow]) -> list[Path]:
    """Each folder is parsed once, which is most of what a path costs."""
    folders = {it: as_path(root.locate(it)) for it in {row.folder for row in rows}}
    return [folders[row.folder] / os.fsdecode(nameable(row.name)) for row in rows]


class Parts(NamedTuple):
    """Pages or tiles. A file is named once for each that it has."""

    paths: list[Path]
    rows: np.ndarray


def parts(
    snapshot: Snapshot, catalog: Catalog, scopes: list[Scope], *, tiles: bool = False
) -> Parts:
    """Each picture's pages, or its tiles if it has any. Read this while the snapshot is pinned."""
    runs: dict[tuple[bytes, int], tuple[int, int, int]] = {}
    if any(it.root.rules.pages == "all" or (tiles and it.root.rules.tile) for it in scopes):
        runs = {
            (run.content, tile_side(run.layout)): (run.segment, run.first_row, run.rows)
            for segment in snapshot.segments
            for run in catalog.runs_in(segment.number)
            if run.rows and (run.layout == WHOLE or tile_side(run.layout))
        }
    paths, spans = [], []
    for scope in scopes:
        rows, side = catalog.pictures(*scope), scope.root.rules.tile if tiles else 0
        for path, row in zip(_paths(scope.root, rows), rows, strict=True):
            whole = runs.get((row.content, 0), (row.segment, row.first_row, 1))
            spans.append(runs.get((row.content, side), whole))
            paths += [path] * spans[-1][2]
    return Parts(paths, snapshot.expand(spans))


def tiled_scopes(catalog: Catalog, under: PathLike | None) -> list[Scope]:
    scopes = scopes_under(catalog, under)
    if tiled := [it for it in scopes if it.root.rules.tile]:
        return tiled
    place = "FOLDER" if under is None else os.fspath(under)
    raise UsageError(f"no picture has tiles; run `idx add {place} --tile 256` first")
