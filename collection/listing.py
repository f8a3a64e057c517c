"""List and count the searchable files."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from steerdex.collection.paths import PathLike, as_path
from steerdex.collection.reports import Entry
from steerdex.collection.roots.map import RootMap, Scope
from steerdex.collection.roots.relocation import current_roots
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.roots import Root
from steerdex.store.rows import PictureRow
from steerdex.store.snapshot import Snapshot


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
                found.append((scope.root, rows))
                skip, limit = 0, limit and limit - len(rows)
    return (_entry(root, row) for root, rows in found for row in rows)


def _entry(root: Root, row: PictureRow) -> Entry:
    path = as_path(root.locate(row.folder, row.name))
    return Entry(
        path, row.content.hex(), row.width, row.height, row.size, reading=root.rules.reading
    )


def entries_of(catalog: Catalog, contents: list[bytes]) -> dict[bytes, list[Entry]]:
    """The files that have each content, in the order of their paths."""
    with catalog.consistent():
        rows = catalog.pictures_of(contents)
        roots = current_roots(catalog, [row.root_id for row in rows])
    found: dict[bytes, list[Entry]] = {content: [] for content in contents}
    for row in rows:
        found[row.content].append(_entry(roots[row.root_id], row))
    for files in found.values():
        files.sort(key=lambda entry: entry.path)
    return found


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
    """Every searchable file, and the row of its whole picture."""
    with snapshot.pinned(catalog):
        found = [(it.root, catalog.pictures(*it)) for it in scopes_under(catalog, None)]
    paths = [as_path(root.locate(row.folder, row.name)) for root, rows in found for row in rows]
    return paths, snapshot.expand([(r.segment, r.first_row, 1) for _, rows in found for r in rows])
