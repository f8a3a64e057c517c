"""List the files of a root without opening any of them."""

import os
import stat
import struct
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from steerdex.collection.roots.patterns import matcher
from steerdex.collection.roots.volumes import is_mount
from steerdex.indexer.decoding import PICTURE_SUFFIXES
from steerdex.store.roots import Root, join, lineage, relative_to, split

# Trash, thumbnails and bookkeeping that systems leave among pictures, in lower case.
_SYSTEM_FOLDERS = frozenset(
    b"@eadir|@recycle|@recently-snapshot|#recycle|#snapshot|$recycle.bin|recycler|__macosx"
    b"|lost+found|system volume information|network trash folder".split(b"|")
)
_PHOTO_LIBRARY = b".photoslibrary"
_LIBRARY_ORIGINALS = (b"originals", b"masters")
_ICLOUD_STUB = b".icloud"

_HAS_ATTRIBUTES = sys.platform in ("win32", "darwin")
_WINDOWS_PLACEHOLDER = 0x1000 | 0x40000 | 0x400000  # offline, recall on open, on data access
_WINDOWS_NAME_SURROGATE = 0x20000000  # a reparse point that stands for another path
_MACOS_DATALESS = 0x40000000

_STAMP = struct.Struct("<QQQQ")  # size, mtime, ctime, inode
_WRAP = 2**64
# Two writes within one tick of a file system's clock get the same time. FAT ticks every 2 s.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


@dataclass
class Listing:
    """The files of one folder."""

    folder: bytes
    stamps: dict[bytes, bytes] = field(default_factory=dict)
    out_of_reach: set[bytes] = field(default_factory=set)  # there, but not to be opened now


class _PendingFolder(NamedTuple):
    """A folder that waits to be listed."""

    folder: bytes
    parent_device: int | None  # None for a link, which is no mount point wherever it leads
    is_behind_link: bool


def has_picture_suffix(name: bytes) -> bool:
    return os.fsdecode(os.path.splitext(name)[1]).lower() in PICTURE_SUFFIXES


def is_left_out(inner: bytes) -> bool:
    """Whether a walk passes over this path of a root, whatever the root's rules are."""
    parts = inner.lower().split(b"/")
    return any(map(_is_left_out_of, [b"", *parts], parts))


def _is_left_out_of(parent: bytes, name: bytes) -> bool:
    if parent.endswith(_PHOTO_LIBRARY):
        return name not in _LIBRARY_ORIGINALS
    return name.startswith(b".") or name in _SYSTEM_FOLDERS


def is_placeholder(status: os.stat_result) -> bool:
    """Whether opening the file would make a cloud client download it."""
    return bool(
        getattr(status, "st_file_attributes", 0) & _WINDOWS_PLACEHOLDER
        or getattr(status, "st_flags", 0) & _MACOS_DATALESS
    )


def is_offline(path: str | bytes | os.PathLike[str]) -> bool:
    try:
        return is_placeholder(os.stat(path))
    except OSError:
        return True


def has_entries(folder: bytes) -> bool:
    """False for a folder that is absent or unreadable, or whose files are all empty markers."""
    try:
        with os.scandir(folder) as entries:
            own = (entry for entry in entries if not is_left_out(entry.name))
            return any(entry.is_dir() or entry.stat(follow_symlinks=False).st_size for entry in own)
    except OSError:
        return False


def stamp_of(status: os.stat_result) -> bytes:
    return _STAMP.pack(
        status.st_size,
        status.st_mtime_ns % _WRAP,
        status.st_ctime_ns % _WRAP,
        0 if sys.platform == "win32" else status.st_ino % _WRAP,  # a listing there gives none
    )


def without_inode(stamp: bytes) -> bytes:
    return stamp[:-8]


def size_of(stamp: bytes) -> int:
    return int.from_bytes(stamp[:8], "little")


def times_of(stamp: bytes) -> tuple[int, int]:
    """Its mtime and ctime, in nanoseconds."""
    return struct.unpack("<QqqQ", stamp)[1:3]


def is_settled(stamp: bytes) -> bool:
    """Whether any write from now on must change the stamp."""
    now, times = time.time_ns(), times_of(stamp)
    return all(t < now - (_FINE_TICK_NS if t % 10**9 else _COARSE_TICK_NS) for t in times)


class Walk:
    """Iterating yields a listing per folder, and notes the folders that could not be seen."""

    def __init__(
        self,
        root: Root,
        start: bytes = b"",
        others: Collection[bytes] = (),
        is_foreign: Callable[[bytes], bool] = lambda folder: False,
    ) -> None:
        """`others` are absolute paths that belong to other roots.

        `is_foreign` is asked wherever a drive may begin, and keeps the walk out of that folder.
        """
        self.root = root
        self.start = start
        self.unreachable: dict[bytes, str] = {}  # with the reason
        self.mounts: set[bytes] = set()
        self.links: set[bytes] = set()  # to folders, and followed
        self.filtered: Counter[bytes] = Counter()  # by folder: pictures that patterns left out
        self._others = {inner for path in others if (inner := relative_to(path, root.path))}
        self._is_foreign = is_foreign
        self._drive_tops = root.mounts.union(folder for folder, _ in root.volumes)
        self._include = matcher(root.rules.include, root.path)
        self._exclude = matcher(root.rules.exclude, root.path)

    def __iter__(self) -> Iterator[Listing]:
        way = {inner: self.root.locate(inner) for inner in lineage(self.start)[1:]}
        self.mounts.update(inner for inner, path in way.items() if is_mount(path))
        self.links.update(it for it, path in way.items() if is_link(path) and os.path.isdir(path))
        if any(map(self._is_foreign, lineage(self.start))):
            return iter(())
        try:
            if stat.S_ISDIR(os.stat(self.root.locate(self.start)).st_mode):
                return self._folders()
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._fail(self.start, error)
            return iter(())
        return iter([self._single_file()])

    def reaches(self, inner: bytes) -> bool:
        """Whether nothing on the way to a folder or file is left out, removed or excluded."""
        locate = self.root.locate
        way = lineage(inner if os.path.isdir(locate(inner)) else split(inner)[0])[1:]
        return not is_left_out(inner) and all(self._enters(it, is_link(locate(it))) for it in way)

    def _single_file(self) -> Listing:
        (folder, name), path = split(self.start), self.root.locate(self.start)
        listing, (parent, own_name) = Listing(folder), os.path.split(path)
        if self._wants(self.start or own_name):
            if os.path.lexists(os.path.join(parent, b"." + own_name + _ICLOUD_STUB)):
                listing.out_of_reach.add(name)
            self._note(listing, name, lambda: os.stat(path))
        elif os.path.isfile(path):
            self._count_filtered(folder, name or own_name)
        return listing

    def _folders(self) -> Iterator[Listing]:
        # Only links can lead to a folder twice, and some shares give many folders one inode.
        linked: set[bytes] = set()
        waiting = [_PendingFolder(self.start, None, bool(self.links))]
        while waiting:
            folder, parent_device, is_behind_link = waiting.pop()
            path = self.root.locate(folder)
            try:
                device = os.stat(path).st_dev
                if parent_device not in (None, device):
                    self.mounts.add(folder)
                if is_behind_link:
                    if (real := os.path.realpath(path)) in linked:
                        continue
                    linked.add(real)
                    if parent_device is None and folder != self.start:
                        self.links.add(folder)
                may_begin = parent_device != device or folder in self._drive_tops
                if may_begin and self._is_foreign(folder):
                    continue
                listing, folders = self._list(folder)
            except OSError as error:
                self._fail(folder, error)
                continue
            waiting += [
                _PendingFolder(inner, None if is_linked else device, is_behind_link or is_linked)
                for inner, is_linked in sorted(folders, reverse=True)
            ]
            yield listing

    def _list(self, folder: bytes) -> tuple[Listing, list[tuple[bytes, bool]]]:
        """A folder's files, and its subfolders with whether each is a link."""
        listing, folders, path = Listing(folder), [], self.root.locate(folder)
        own_name = os.path.basename(path).lower()
        is_filtered = bool(self.root.removed or self._others or self._include or self._exclude)
        is_library = own_name.endswith(_PHOTO_LIBRARY)
        with os.scandir(path) as entries:
            for entry in entries:
                name = entry.name
                try:
                    if name.startswith(b"."):
                        real_name = name[1 : -len(_ICLOUD_STUB)]
                        if name.endswith(_ICLOUD_STUB) and self._wants(join(folder, real_name)):
                            listing.out_of_reach.add(real_name)
                    elif entry.is_dir():
                        subfolder = join(folder, name), is_link(entry)
                        if _is_left_out_of(own_name, name.lower()):
                            continue
                        if self._enters(*subfolder):
                            folders.append(subfolder)
                        elif self._exclude and self._exclude(subfolder[0]):
                            self._count_excluded_folder(subfolder[0])
                    elif is_library:
                        continue
                    elif not is_filtered or self._wants(join(folder, name)):
                        self._note(listing, name, entry.stat)
                    else:
                        self._count_filtered(folder, name)
                except OSError as error:
                    if not self._passes_over(inner := join(folder, name)):
                        self._fail(inner, error)
        return listing, folders

    def _note(self, listing: Listing, name: bytes, look: Callable[[], os.stat_result]) -> None:
        try:
            status = look()
        except (FileNotFoundError, NotADirectoryError):
            # A dangling link is a deleted picture, unless its target's whole folder is gone.
            path = self.root.locate(listing.folder, name)
            if os.path.islink(path) and not has_entries(os.path.dirname(os.path.realpath(path))):
                listing.out_of_reach.add(name)
            return
        if _HAS_ATTRIBUTES and is_placeholder(status):
            listing.out_of_reach.add(name)
        elif stat.S_ISREG(status.st_mode):
            listing.stamps[name] = stamp_of(status)

    def _count_filtered(self, folder: bytes, name: bytes) -> None:
        if has_picture_suffix(name) and self._is_own(join(folder, name)):
            self.filtered[folder] += 1

    def _count_excluded_folder(self, top: bytes) -> None:
        """By names alone. Links and other drives, which may be vast or slow, are not entered."""
        waiting = [top]
        while waiting:
            path = self.root.locate(folder := waiting.pop())
            if not self._is_own(folder):
                continue
            with suppress(OSError):  # what is not wanted need not be readable
                if is_link(path) or is_mount(path) or _is_hidden_by_windows(path):
                    continue
                own_name = os.path.basename(path).lower()
                with os.scandir(path) as entries:
                    for entry in entries:
                        if _is_left_out_of(own_name, entry.name.lower()):
                            continue
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(join(folder, entry.name))
                        else:
                            self._count_filtered(folder, entry.name)

    def _fail(self, inner: bytes, error: OSError) -> None:
        self.unreachable[inner] = error.strerror or str(error)

    def _is_own(self, inner: bytes) -> bool:
        return inner not in self.root.removed and inner not in self._others

    def _passes_over(self, inner: bytes) -> bool:
        return bool(self._exclude and self._exclude(inner)) or not self._is_own(inner)

    def _wants(self, inner: bytes) -> bool:
        return not self._passes_over(inner) and (not self._include or self._include(inner))

    def _enters(self, folder: bytes, is_linked: bool) -> bool:
        path = self.root.locate(folder)
        if self._passes_over(folder) or _is_hidden_by_windows(path):
            return False
        if not is_linked:
            return True
        # A link's target is listed under its own name if the walk gets there anyway.
        target, top = os.path.realpath(path), os.path.realpath(self.root.path)
        if (inside := relative_to(target, top)) is not None:
            return is_left_out(inside)
        return relative_to(top, target) is None


class FolderWalk(Walk):
    """Goes where a walk does, but looks at no file."""

    def _note(self, listing: Listing, name: bytes, look: Callable[[], os.stat_result]) -> None:
        pass

    def _count_excluded_folder(self, top: bytes) -> None:
        pass


def _is_hidden_by_windows(path: bytes) -> bool:
    if sys.platform == "win32" and os.path.lexists(path):
        return bool(os.lstat(path).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN)
    return False


def is_link(path: bytes | os.DirEntry[bytes]) -> bool:
    """Whether a path is a symbolic link, or a junction on Windows."""
    if sys.platform == "win32" and os.path.lexists(path):
        return bool(os.lstat(path).st_reparse_tag & _WINDOWS_NAME_SURROGATE)
    return os.path.islink(path) if isinstance(path, bytes) else path.is_symlink()
