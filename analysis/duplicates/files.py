"""The files that a search for duplicates covers, as they are now."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from steerdex.collection.listing import entry_of, scopes_under
from steerdex.collection.originals import unchanged_source
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Entry
from steerdex.collection.roots.drives import foreign_folders
from steerdex.collection.roots.map import Scope
from steerdex.collection.roots.walk import stamp_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.rows import PictureRow
from steerdex.store.snapshot import Snapshot


class File(NamedTuple):
    entry: Entry
    is_against: bool  # it lies in the folder that the others are held against
    is_offline: bool = False
    is_link: bool = False

    @property
    def can_be_best(self) -> bool:
        return not (self.is_offline or self.is_link)

    @property
    def precedence(self) -> tuple[bool, bool, bool, int, Path]:
        """Among identical files, the lowest is kept."""
        path = self.entry.path
        return self.is_offline, self.is_link, not self.is_against, len(str(path)), path


class Covered:
    """The files under the folders that were asked for, by the row of their whole picture."""

    def __init__(
        self, snapshot: Snapshot, catalog: Catalog, under: PathLike | None, against: PathLike | None
    ) -> None:
        with snapshot.pinned(catalog):
            sides = [scopes_under(catalog, under)]
            sides += [] if against is None else [scopes_under(catalog, against)]
            if against is not None and sides[0] == sides[1]:
                raise UsageError(f"{against} cannot be held against itself; name two folders")
            scopes = [(it, bool(side)) for side, some in enumerate(sides) for it in some]
            # Where one folder lies in the other, a file belongs to the inner.
            scopes.sort(key=lambda it: (len(it[0].path), it[1] == _is_inner(sides)))
            listed = [(scope, side, catalog.pictures(*scope)) for scope, side in scopes]
        self._foreign = {it.root.number: foreign_folders(catalog, it.root) for it, _ in scopes}
        found = {
            (scope.root.number, row.folder, row.name): (scope, row, side)
            for scope, side, rows in listed
            for row in rows
        }
        rows = snapshot.expand([(it.segment, it.first_row, 1) for _, it, _ in found.values()])
        self.indexed: dict[int, list[tuple[Scope, PictureRow, bool]]] = {}
        for row, file in zip(rows.tolist(), found.values(), strict=True):
            self.indexed.setdefault(row, []).append(file)
        self._now: dict[int, list[File]] = {}

    def content(self, row: int) -> bytes:
        return self.indexed[row][0][1].content

    def files(self, row: int) -> list[File]:
        """The one to keep first. Changed files are left out, and so is a second path to a file."""
        if row not in self._now:
            files = sorted(
                _looked_up(self.indexed[row], self._foreign), key=lambda it: it[0].precedence
            )
            distinct: dict[object, File] = {}
            for file, identity in files:
                distinct.setdefault(identity, file)
            self._now[row] = list(distinct.values())
        return self._now[row]

    def is_readable(self, row: int) -> bool:
        return any(not it.is_offline for it in self.files(row))

    def can_be_best(self, row: int) -> bool:
        return any(it.can_be_best for it in self.files(row))

    def is_against(self, row: int) -> bool:
        return any(it.is_against and it.can_be_best for it in self.files(row))

    def read(self, row: int) -> bytes | Path | None:
        return unchanged_source(it.entry for it in self.files(row))


def _is_inner(sides: list[list[Scope]]) -> bool:
    """Whether the second side is the narrower, for a root that both cover."""
    return len(sides[-1]) < len(sides[0])


def _looked_up(
    indexed: list[tuple[Scope, PictureRow, bool]], foreign: dict[int, list[bytes]]
) -> Iterable[tuple[File, object]]:
    """Each file that is offline or unchanged, and what tells it from every other file."""
    for scope, row, is_against in indexed:
        entry = entry_of(scope.root, row, foreign[scope.root.number])
        path = entry.path
        try:
            status = None if entry.offline else path.stat()
        except OSError:
            status = None
        if status is None:
            yield File(entry, is_against, is_offline=True), path
        elif stamp_of(status) == row.stamp or unchanged_source([entry]) is not None:
            identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
            yield File(entry, is_against, is_link=path.is_symlink()), identity
