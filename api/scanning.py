"""Compare the folders with the catalog, to find what must be read and what is gone."""

import marshal
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple

from steerdex.indexer.walk import Listing, Walk, has_entries
from steerdex.places import RootMap, Scope, as_path, is_online
from steerdex.reports import ScanReport, Skipped
from steerdex.store.catalog import Catalog, FileRow
from steerdex.store.roots import Root, is_within, join


class Task(NamedTuple):
    """A file to read."""

    root: Root
    folder: bytes
    name: bytes
    stamp: bytes | None
    is_known: bool

    @property
    def path(self) -> bytes:
        return self.root.locate(self.folder, self.name)


class Scan:
    """Tasks wait in `spool`, so that their number is known and costs no memory."""

    def __init__(
        self, catalog: Catalog, report: ScanReport, spool: IO[bytes], rehash: bool
    ) -> None:
        self.total = 0
        self.gone: list[FileRow] = []
        self.changed_roots: list[Root] = []
        self._catalog = catalog
        self._report = report
        self._spool = spool
        self._rehash = rehash
        self._roots = catalog.roots()
        self._map = RootMap(self._roots.values())
        self._batches = 0

    def tasks(self) -> Iterator[Task]:
        self._spool.seek(0)
        for _ in range(self._batches):
            length = int.from_bytes(self._spool.read(8))
            number, folder, files = marshal.loads(self._spool.read(length))
            yield from (Task(self._roots[number], folder, *file) for file in files)

    def compare(self, scope: Scope) -> None:
        root, catalog = scope.root, self._catalog
        others = [os.fsencode(catalog.folder), *(r.path for r in self._map.below(scope.path))]
        walk = Walk(root, scope.inner, others)
        unseen = set(catalog.folders(*scope))
        gone = []
        for listing in walk:
            if is_within(listing.folder, scope.inner):
                unseen.discard(listing.folder)
                gone += self._compare_folder(root, listing, catalog.stamps(root, listing.folder))
            else:  # the scope is a single file, or nothing is there
                row = catalog.file(root, listing.folder, scope.inner.rpartition(b"/")[2])
                gone += self._compare_folder(root, listing, {row.name: row.stamp} if row else {})
        for folder in unseen:
            if is_within(folder, scope.inner):
                gone += catalog.files_in(root, folder)
        if os.path.isdir(scope.path) and scope.inner:  # it may have been a file before
            gone += filter(None, [catalog.file(root, *scope.inner.rpartition(b"/")[::2])])
        self._settle(scope, walk, gone)

    def _compare_folder(
        self, root: Root, listing: Listing, known: dict[bytes, bytes | None]
    ) -> list[FileRow]:
        """Queue the files that are new or changed, and return the rows of those that are gone."""
        folder, stamps, report = listing.folder, listing.stamps, self._report
        is_same = stamps == known and not self._rehash
        changed = (
            set() if is_same else {n for n in stamps if self._rehash or known.get(n) != stamps[n]}
        )
        report.unchanged += len(stamps) - len(changed)
        report.offline += len(listing.out_of_reach)
        for name, reason in self._catalog.non_pictures(root, folder).items() if known else ():
            if name in stamps and name not in changed:
                report.unchanged -= 1
                if reason is None:
                    report.ignored += 1
                else:
                    report.skipped.append(Skipped(as_path(root.locate(folder, name)), reason))
        if changed:
            files = [(name, stamps[name], name in known) for name in sorted(changed)]
            data = marshal.dumps((root.number, folder, files))
            self._spool.write(len(data).to_bytes(8) + data)
            self._batches += 1
            self.total += len(files)
        absent = () if is_same else known.keys() - stamps.keys() - listing.out_of_reach
        return [row for name in absent if (row := self._catalog.file(root, folder, name))]

    def _settle(self, scope: Scope, walk: Walk, gone: list[FileRow]) -> None:
        """Tell what was deleted from what cannot be seen just now."""
        root, report = self._roots[scope.root.number], self._report
        unplugged = {inner for inner in root.mounts if not has_entries(root.locate(inner))}
        hidden = {*walk.unreachable, *unplugged}
        if gone and not is_online(self._catalog, root):
            hidden = {b""}
            report.offline_roots.append(as_path(root.path))
        else:
            for inner, reason in walk.unreachable.items():
                report.skipped.append(
                    Skipped(as_path(root.locate(inner)), f"cannot be read: {reason}")
                )
        for row in gone:
            path = join(row.folder, row.name)
            if any(is_within(path, inner) for inner in hidden):
                report.offline += row.content is not None
            else:
                self.gone.append(row)
        elsewhere = {inner for inner in root.mounts if not is_within(inner, scope.inner)}
        mounts = frozenset(walk.mounts | elsewhere | (root.mounts & ({scope.inner} | unplugged)))
        if mounts != root.mounts:
            self._roots[root.number] = root = replace(root, mounts=mounts)
            self.changed_roots.append(root)
