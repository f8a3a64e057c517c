"""List the files of a root without opening any of them."""

import fnmatch
import os
import re
import stat
import struct
import sys
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from steerdex.indexer.decoding import PICTURE_SUFFIXES
from steerdex.store.roots import Root, join, relative_to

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
    """False for a folder that is absent, unreadable or empty, as an unplugged drive's is."""
    try:
        with os.scandir(folder) as entries:
            return any(not is_left_out(entry.name) for entry in entries)
    except OSError:
        return False


def size_in(stamp: bytes) -> int:
    return _STAMP.unpack(stamp)[0]


def is_settled(stamp: bytes) -> bool:
    """Whether any write from now on must change the stamp."""
    _, *times, _ = struct.unpack("<QqqQ", stamp)
    now = time.time_ns()
    return all(t < now - (_FINE_TICK_NS if t % 10**9 else _COARSE_TICK_NS) for t in times)


class Walk:
    """Iterating yields a listing per folder, and notes the folders that could not be seen."""

    def __init__(self, root: Root, start: bytes = b"", others: Collection[bytes] = ()) -> None:
        """`others` are absolute paths that belong to other roots."""
        self.root = root
        self.start = start
        self.unreachable: dict[bytes, str] = {}  # with the reason
        self.mounts: set[bytes] = set()
        inside = (relative_to(path, root.path) for path in others)
        self._passed_over = root.removed | {inner for inner in inside if inner}
        self._include = _matcher(root.rules.include)
        self._exclude = _matcher(root.rules.exclude)
        self._seen: set[tuple[int, int]] = set()

    def __iter__(self) -> Iterator[Listing]:
        if not os.path.isdir(path := self.root.locate(self.start)):
            folder, _, name = self.start.rpartition(b"/")
            listing = Listing(folder)
            if os.path.lexists(path) and self._wants(self.start or os.path.basename(path)):
                self._note(listing, name, path, lambda: os.stat(path))
            yield listing
            return
        waiting: list[tuple[bytes, int | None]] = [(self.start, None)]
        while waiting:
            folder, parent_device = waiting.pop()
            try:
                status = os.stat(self.root.locate(folder))
                if parent_device not in (None, status.st_dev):
                    self.mounts.add(folder)
                if status.st_ino and (status.st_dev, status.st_ino) in self._seen:
                    continue
                self._seen.add((status.st_dev, status.st_ino))
                listing, folders = self._list(folder)
            except OSError as error:
                self.unreachable[folder] = error.strerror or str(error)
                continue
            waiting += [(join(folder, name), status.st_dev) for name in sorted(folders)[::-1]]
            yield listing

    def reaches(self, inner: bytes) -> bool:
        """Whether nothing on the way to a folder or file is left out, removed or excluded."""
        parts = inner.split(b"/")
        way = [
            b"/".join(parts[:n])
            for n in range(1, len(parts) + os.path.isdir(self.root.locate(inner)))
        ]
        return not is_left_out(inner) and not any(map(self._passes_over, way))

    def _passes_over(self, inner: bytes) -> bool:
        return inner in self._passed_over or bool(self._exclude and self._exclude(inner))

    def _list(self, folder: bytes) -> tuple[Listing, list[bytes]]:
        listing, folders, path = Listing(folder), [], self.root.locate(folder)
        own_name = os.path.basename(path).lower()
        is_choosy = bool(self._passed_over or self._include or self._exclude)
        is_library = own_name.endswith(_PHOTO_LIBRARY)
        with os.scandir(path) as entries:
            for entry in entries:
                name = entry.name
                if name.startswith(b"."):
                    if name.endswith(_ICLOUD_STUB):
                        listing.out_of_reach.add(name[1 : -len(_ICLOUD_STUB)])
                elif _is_folder(entry):
                    if not _is_left_out_of(own_name, name.lower()) and self._enters(folder, entry):
                        folders.append(name)
                elif not is_library and (not is_choosy or self._wants(join(folder, name))):
                    self._note(listing, name, entry.path, entry.stat)
        return listing, folders

    def _note(
        self, listing: Listing, name: bytes, path: bytes, look: Callable[[], os.stat_result]
    ) -> None:
        try:
            status = look()
        except FileNotFoundError:
            # A dangling link is a deleted picture, unless its target's whole folder is gone.
            if os.path.islink(path) and not has_entries(os.path.dirname(os.path.realpath(path))):
                listing.out_of_reach.add(name)
        except OSError as error:
            self.unreachable[join(listing.folder, name)] = error.strerror or str(error)
        else:
            if _HAS_ATTRIBUTES and is_placeholder(status):
                listing.out_of_reach.add(name)
            elif stat.S_ISREG(status.st_mode):
                listing.stamps[name] = _STAMP.pack(
                    status.st_size,
                    status.st_mtime_ns % _WRAP,
                    status.st_ctime_ns % _WRAP,
                    status.st_ino % _WRAP,
                )

    def _wants(self, inner: bytes) -> bool:
        return not self._passes_over(inner) and (not self._include or self._include(inner))

    def _enters(self, folder: bytes, entry: os.DirEntry[bytes]) -> bool:
        inner = join(folder, entry.name)
        if self._passes_over(inner):
            return False
        if sys.platform == "win32":
            attributes = entry.stat(follow_symlinks=False).st_file_attributes
            if attributes & stat.FILE_ATTRIBUTE_HIDDEN:
                return False
        if not entry.is_symlink():
            return True
        # A link's target is listed under its own name if the walk gets there anyway.
        target = os.path.realpath(entry.path)
        if (inside := relative_to(target, self.root.path)) is not None:
            return is_left_out(inside)
        self.mounts.add(inner)
        return relative_to(self.root.path, target) is None


def _is_folder(entry: os.DirEntry[bytes]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads round in a circle
        return False


def _matcher(patterns: tuple[str, ...]) -> Callable[[bytes], bool] | None:
    """Match the end of a path, part by part: "*.png", "old" and "old/*.png" all work."""
    if not patterns:
        return None
    globs = [re.sub(r"^(\./|\*\*/)+", "", p.replace(os.sep, "/")).strip("/") for p in patterns]
    globs += [glob.replace("/**/", "/") for glob in globs]

    def either(chosen: list[str]) -> Callable[[str], object]:
        return re.compile("|".join(map(fnmatch.translate, chosen)) or "(?!)", re.IGNORECASE).match

    # A pattern without a slash sees the name alone, or "*color*" would take all of "watercolor/".
    by_name = either([glob for glob in globs if "/" not in glob])
    by_path = either([start + glob for glob in globs if "/" in glob for start in ("", "*/")])

    def matches(inner: bytes) -> bool:
        path = os.fsdecode(inner)
        return bool(by_name(path.rpartition("/")[2]) or by_path(path))

    return matches
