"""Compare the folders with the catalog, to find what must be read and what is gone."""

import logging
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from steerdex.collection.ingest.inodes import merely_renumbered
from steerdex.collection.ingest.reader import Task
from steerdex.collection.ingest.spool import Spool
from steerdex.collection.paths import as_path
from steerdex.collection.reports import ScanReport, Skipped
from steerdex.collection.roots.drives import Drives
from steerdex.collection.roots.evidence import holds_pictures
from steerdex.collection.roots.map import RootMap, Scope
from steerdex.collection.roots.presence import Visibility
from steerdex.collection.roots.walk import Listing, Walk, size_of
from steerdex.store.roots import Root, is_within, lineage, split
from steerdex.store.rows import FileRow
from steerdex.store.writer import Writer


class ScanOptions(NamedTuple):
    rehash: bool = False
    named: Collection[bytes] = ()  # by the user, so the drives at these paths are the right ones
    # Asked with the path and stamp of a file to be read. If so, it is left for a later scan.
    must_wait: Callable[[bytes, bytes], bool] | None = None


class Scan:
    """First `compare` each scope, then read the `tasks`, then drop what has `departed`."""

    def __init__(self, writer: Writer, options: ScanOptions) -> None:
        self.total = 0  # of the tasks
        self.counts = ScanReport()  # of the files that need no reading
        self.changed_roots: dict[int, Root] = {}
        self.changed_filtered: dict[Scope, dict[bytes, int]] = {}
        self._catalog = writer.catalog
        self._outdated_segments = writer.catalog.outdated_segments()
        self._options = options
        self._roots = writer.catalog.roots()
        self._map = RootMap(self._roots.values())
        self._to_read, self._absent = Spool(writer.data), Spool(writer.data)
        self._renumbered = Spool(writer.data)
        self._offline_roots: set[int] = set()
        self._drives: dict[int, Drives] = {}
        self._foreign: set[bytes] = set()

    def close(self) -> None:
        self._to_read.close()
        self._absent.close()
        self._renumbered.close()

    def renumbered(self) -> Iterator[FileRow]:
        """The unchanged files that have a new inode, with their new stamps."""
        for number, folder, stamps in self._renumbered:
            rows = (self._catalog.file(self._roots[number], folder, name) for name in stamps)
            yield from (row._replace(stamp=stamps[row.name]) for row in rows if row)

    def tasks(self) -> Iterator[Task]:
        for number, folder, files in self._to_read:
            yield from (Task(self._roots[number], folder, *file) for file in files)

    def departed(self) -> Iterator[FileRow]:
        """The files that are gone. A drive may have been pulled since, so each is judged again."""
        for number, batches in groupby(self._absent, itemgetter(0)):
            root = self._roots[number]
            drives = Drives(self._catalog, root, self._options.named)
            visibility = Visibility(self._catalog, root, drives=drives)
            for _, rows in batches:
                yield from self._deleted(visibility, rows)

    def compare(self, scope: Scope) -> None:
        root, inner, catalog = self._roots[scope.root.number], scope.inner, self._catalog
        others = [os.fsencode(catalog.folder), *(it.path for it in self._map.below(scope.path))]
        if root.number not in self._drives:
            self._drives[root.number] = Drives(catalog, root, self._options.named)
        drives = self._drives[root.number]
        walk = Walk(root, inner, others, drives.is_foreign)
        visibility = Visibility(catalog, root, walk.unreachable, drives)
        # The scope itself may have been a file, a folder, or both in turn.
        own_row = catalog.file(root, *split(inner)) if inner else None
        unseen = {folder for folder in catalog.folders(root, inner) if is_within(folder, inner)}
        for listing in walk:
            if is_within(listing.folder, inner):
                unseen.discard(listing.folder)
                known = catalog.stamps(root, listing.folder)
            else:
                known, own_row = {own_row.name: own_row.stamp} if own_row else {}, None
            self._compare_folder(visibility, listing, known)
        self._note_absent(visibility, [own_row] if own_row else [])
        for folder in unseen:
            self._note_absent(visibility, catalog.files_in(root, folder))
        if root.number not in self._offline_roots:
            self.counts.skipped += [
                Skipped(as_path(root.locate(path)), f"cannot be read: {reason}")
                for path, reason in walk.unreachable.items()
            ]
        self._remember_filtered(visibility, walk)
        self._remember_drives(visibility, walk)

    def _compare_folder(
        self, visibility: Visibility, listing: Listing, known: dict[bytes, bytes | None]
    ) -> None:
        root, folder, stamps = visibility.root, listing.folder, listing.stamps
        catalog, counts = self._catalog, self.counts
        if stamps != known:
            self._pass_over_markers(visibility, listing, known)
        outdated = catalog.files_needing(self._outdated_segments, root, folder, known)
        to_read = set(stamps) if self._options.rehash else outdated & stamps.keys()
        if stamps != known:
            changed = {name for name in stamps if known.get(name) != stamps[name]}
            if same := merely_renumbered(catalog, root, listing, known) - to_read:
                self._renumbered.append((root.number, folder, {it: stamps[it] for it in same}))
            to_read |= changed - same
            absent = known.keys() - stamps.keys() - listing.out_of_reach
            rows = (catalog.file(root, folder, name) for name in absent)
            self._note_absent(visibility, list(filter(None, rows)))
        must_wait = self._options.must_wait
        if files := [
            (it, stamps[it], it in known, it in outdated)
            for it in sorted(to_read)
            if not (must_wait and must_wait(root.locate(folder, it), stamps[it]))
        ]:
            self._to_read.append((root.number, folder, files))
            self.total += len(files)
        reasons = {
            name: reason
            for name, reason in catalog.non_pictures(root, folder, known).items()
            if name in stamps and name not in to_read
        }
        skipped = [
            Skipped(as_path(root.locate(folder, it)), why) for it, why in reasons.items() if why
        ]
        counts.unchanged += len(stamps) - len(to_read) - len(reasons)
        counts.ignored += len(reasons) - len(skipped)
        counts.offline += len(listing.out_of_reach)
        counts.skipped += skipped

    def _pass_over_markers(
        self, visibility: Visibility, listing: Listing, known: Collection[bytes]
    ) -> None:
        """An empty file in a bare mount point must not replace the picture whose name it has."""
        for name in [it for it, stamp in listing.stamps.items() if not size_of(stamp)]:
            row = name in known and self._catalog.file(visibility.root, listing.folder, name)
            if row and row.content and visibility.hides(row):
                del listing.stamps[name]

    def _note_absent(self, visibility: Visibility, rows: list[FileRow]) -> None:
        if deleted := self._deleted(visibility, rows):
            self._absent.append((visibility.root.number, deleted))

    def _deleted(self, visibility: Visibility, absent: list[FileRow]) -> list[FileRow]:
        """Those of the rows that are not merely out of sight. The others count as offline."""
        if absent and visibility.is_offline and visibility.root.number not in self._offline_roots:
            self._offline_roots.add(visibility.root.number)
            self.counts.offline_roots.append(as_path(visibility.root.path))
        for folder in {row.folder for row in absent}:
            self._tell_of_foreign_drive(visibility, folder)
        deleted = []
        for row in absent:
            if visibility.hides(row):
                self.counts.offline += row.content is not None
            else:
                deleted.append(row)
        return deleted

    def _tell_of_foreign_drive(self, visibility: Visibility, folder: bytes) -> None:
        top = next(filter(visibility.drives.is_foreign, lineage(folder)), None)
        if top is not None and (path := visibility.root.locate(top)) not in self._foreign:
            self._foreign.add(path)
            if holds_pictures(path):
                logging.getLogger("steerdex").warning(
                    "%s seems to be on another drive than its pictures were. "
                    "To index this one in their place, name it in `idx add`.",
                    as_path(path),
                )

    def _remember_filtered(self, visibility: Visibility, walk: Walk) -> None:
        """A folder that is out of sight keeps its count. One file's scan changes none."""
        root, start = visibility.root, walk.start
        self.counts.filtered += walk.filtered.total()
        known = self._catalog.filtered(root, start)
        counts = {it: count for it, count in walk.filtered.items() if is_within(it, start)}
        for folder in known.keys() - counts.keys():
            if visibility.hides(FileRow(root.number, folder, b"")):
                counts[folder] = known[folder]
        if counts != known:
            self.changed_filtered[Scope(root, start)] = counts

    def _remember_drives(self, visibility: Visibility, walk: Walk) -> None:
        """What is out of sight, or was not walked, keeps what is remembered of it."""
        root, drives = visibility.root, visibility.drives

        def is_hidden(folder: bytes) -> bool:
            return visibility.hides(FileRow(root.number, folder, b""))

        def stays(folder: bytes) -> bool:
            return not is_within(folder, walk.start) or is_hidden(folder)

        mounts = frozenset(walk.mounts).union(filter(stays, root.mounts - walk.mounts))
        before, tops = dict(root.volumes), {b"", *walk.mounts, *walk.links}
        volumes = {it: name for it, name in before.items() if it in tops or stays(it)}
        for top in tops:
            if (name := drives.present(top)) != before.get(top) and not is_hidden(top):
                volumes[top] = name
        changed = replace(root, mounts=mounts, volumes=frozenset(volumes.items()))
        if changed != root:
            self._roots[root.number] = self.changed_roots[root.number] = changed
