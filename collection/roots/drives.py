"""Whether the drive at a path is the one that the pictures listed there came from.

A root remembers the volume of its own folder, and of each mount point and linked folder in it.
Where a name is lacking or differs, the pictures themselves decide.
"""

import os
from collections.abc import Collection, Iterable
from heapq import nsmallest
from typing import NamedTuple

from steerdex.collection.roots.evidence import holds, holds_pictures, is_at, is_untouched
from steerdex.collection.roots.volumes import is_mount, share_a_volume, volume_name
from steerdex.collection.roots.walk import Walk, is_link
from steerdex.store.catalog import Catalog
from steerdex.store.roots import Root, lineage
from steerdex.store.rows import FileRow, PictureRow

_SAMPLES = 8
_SIZE_AND_MTIME = slice(16)  # of a stamp: what a file keeps when it is moved


class _Volume(NamedTuple):
    name: str
    # If the index is on it too, its path from the nearest folder above both. That stays the same
    # when the two are carried to another drive together.
    way_to_index: str = ""

    def is_same(self, other: "_Volume") -> bool:
        return any(own and own == theirs for own, theirs in zip(self, other, strict=True))


class Drives:
    """Of one root. The drives at the paths `named` are taken for the right ones."""

    def __init__(self, catalog: Catalog, root: Root, named: Collection[bytes] = ()) -> None:
        self._catalog = catalog
        self._root = root
        self._named = named
        self._remembered = {it: _Volume(*text.split("\t", 1)) for it, text in root.volumes}
        self._is_one_file = catalog.file(root, b"", b"") is not None
        self._verdicts: dict[bytes, bool] = {}

    def hides(self, inner: bytes) -> bool:
        """Whether a path is at or below a foreign folder."""
        return any(map(self.is_foreign, lineage(inner)))

    def is_foreign(self, folder: bytes) -> bool:
        """Whether another drive begins at this folder than the one that its pictures are on."""
        if folder not in self._verdicts:
            self._verdicts[folder] = self._may_begin_at(folder) and not self._is_familiar(folder)
        return self._verdicts[folder]

    def present(self, folder: bytes) -> str:
        """The drive that is there now, as `Root.volumes` holds it."""
        return "\t".join(self._volume_at(folder))

    def _may_begin_at(self, folder: bytes) -> bool:
        path = self._folder_path(folder)
        is_known = not folder or folder in self._remembered or folder in self._root.mounts
        return os.path.isdir(path) and (is_known or is_link(path) or is_mount(path))

    def _folder_path(self, folder: bytes) -> bytes:
        path = self._root.locate(folder)
        return os.path.dirname(path) if self._is_one_file and not folder else path

    def _volume_at(self, folder: bytes) -> _Volume:
        path, index = self._folder_path(folder), os.fsencode(self._catalog.folder)
        is_beside = os.path.splitdrive(path)[0] == os.path.splitdrive(index)[0]
        if not (is_beside and share_a_volume(path, index)):
            return _Volume(volume_name(path))
        way = os.path.relpath(index, os.path.commonpath([path, index]))
        return _Volume(volume_name(path), os.fsdecode(way))

    def _is_familiar(self, folder: bytes) -> bool:
        before, now = self._remembered.get(folder), self._volume_at(folder)
        if (before and before.is_same(now)) or not self._catalog.has_pictures(self._root, folder):
            return True
        if (path := self._root.locate(folder)) in self._named and holds_pictures(path):
            return True
        if before and (before.name or now.name):
            return self._is_whole_copy(folder)
        return self._is_recognised(folder, is_beside_index=bool(now.way_to_index))

    def _is_whole_copy(self, folder: bytes) -> bool:
        """Then nothing can be lost by taking it for the same."""
        return all(is_at(row, self._root.path) for row in self._pictures(folder)) and all(
            holds(self._root.path, row, self._root.rules.reading) for row in self._samples(folder)
        )

    def _is_recognised(self, folder: bytes, *, is_beside_index: bool) -> bool:
        """For a drive without a name, and for an index that remembers none."""
        root = self._root
        first = self._catalog.pictures(root, folder, limit=_SAMPLES)
        if any(is_untouched(root.locate(it.folder, it.name), it.stamp) for it in first):
            return True
        samples = self._samples(folder)
        # Here it cannot be another drive, but only a bare mount point, which lacks these names.
        if is_beside_index and (
            self._is_one_file or any(os.path.exists(root.locate(it.inner)) for it in samples)
        ):
            return True
        absent = [row for row in samples if not holds(root.path, row, root.rules.reading)]
        if 2 * len(absent) > len(samples):  # they may have moved within it
            seen = {it[_SIZE_AND_MTIME] for it in self._stamps(folder)}
            absent = [row for row in absent if (row.stamp or b"")[_SIZE_AND_MTIME] not in seen]
        return 2 * len(absent) <= len(samples)

    def _stamps(self, folder: bytes) -> Iterable[bytes]:
        return (it for listing in Walk(self._root, folder) for it in listing.stamps.values())

    def _pictures(self, folder: bytes) -> Iterable[FileRow]:
        return (
            it
            for rows in self._catalog.files_under(self._root, folder)
            for it in rows
            if it.content
        )

    def _samples(self, folder: bytes) -> list[FileRow]:
        """Their hashes pick them at random."""
        return nsmallest(_SAMPLES, self._pictures(folder), key=lambda row: row.content or b"")


class _DrivesAtAGlance(Drives):
    """For readers, which drop nothing: a few files decide, however many a drive has."""

    def _stamps(self, folder: bytes) -> Iterable[bytes]:
        return ()

    def _pictures(self, folder: bytes) -> Iterable[FileRow]:
        return self._catalog.sample_files(self._root, folder)


def foreign_folders(
    catalog: Catalog, root: Root, rows: Iterable[PictureRow] | None = None
) -> list[bytes]:
    """The remembered folders that have another drive now: all, or those above some rows."""
    tops = {folder for folder, _ in root.volumes}
    if rows is not None:
        tops &= {it for folder in {row.folder for row in rows} for it in lineage(folder)}
    return list(filter(_DrivesAtAGlance(catalog, root).is_foreign, tops))
