"""The folders and files that were added, with what is remembered about each."""

import os
from dataclasses import dataclass

from steerdex.store.errors import UsageError
from steerdex.store.readings import Reading

SMALLEST_TILE, LARGEST_TILE = 32, 1 << 20


@dataclass(frozen=True)
class Rules:
    """Which files of a root are indexed, how they are read, and by which parts."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    crops: bool = False
    tile: int = 0
    bands: tuple[int, ...] = ()
    pages: str = "first"

    @property
    def reading(self) -> Reading:
        return Reading(self.bands, self.pages)

    def __post_init__(self) -> None:
        Reading(self.bands, self.pages)
        if self.tile and not SMALLEST_TILE <= self.tile <= LARGEST_TILE:
            raise UsageError(
                f"a tile must be {SMALLEST_TILE} to {LARGEST_TILE:,} pixels, not {self.tile}"
            )


@dataclass(frozen=True)
class Root:
    """Paths are bytes. Those inside a root are relative to it, with "/" between their parts."""

    number: int
    path: bytes
    rules: Rules = Rules()
    removed: frozenset[bytes] = frozenset()  # left out by `remove`, until they are added again
    mounts: frozenset[bytes] = frozenset()  # folders that were on another drive than their parent
    volumes: frozenset[tuple[bytes, str]] = frozenset()  # what names the drive of such a folder

    def locate(self, folder: bytes, name: bytes = b"") -> bytes:
        """The absolute path. A root that is a single file has neither folder nor name."""
        return locate(self.path, join(folder, name))


def locate(path: bytes, inner: bytes) -> bytes:
    return os.path.join(path, nameable(inner).replace(b"/", os.sep.encode())) if inner else path


def nameable(inner: bytes) -> bytes:
    """Windows raises at bytes that are not UTF-8, as a name from Linux may have. These it takes."""
    if os.name == "nt":
        try:
            os.fsdecode(inner)
        except UnicodeDecodeError:
            return os.fsencode(inner.decode(errors="surrogateescape"))
    return inner


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder and name else folder or name


def split(inner: bytes) -> tuple[bytes, bytes]:
    folder, _, name = inner.rpartition(b"/")
    return folder, name


def lineage(inner: bytes) -> list[bytes]:
    """The way from a root to a path in it: "", "a" and "a/b" for "a/b"."""
    parts = inner.split(b"/") if inner else []
    return [b"/".join(parts[:n]) for n in range(len(parts) + 1)]


def seen_from(inner: bytes, folder: bytes) -> bytes:
    """A path that is within `folder`, relative to that."""
    return inner[len(folder) :].lstrip(b"/")


def is_within(inner: bytes, folder: bytes) -> bool:
    """For two paths of one root."""
    return not folder or inner == folder or inner.startswith(folder + b"/")


def relative_to(path: bytes, folder: bytes) -> bytes | None:
    """An absolute `path` as a path inside the absolute `folder`, or None if it lies outside."""
    prefix = os.path.join(folder, b"")
    if not os.path.normcase(os.path.join(path, b"")).startswith(os.path.normcase(prefix)):
        return None
    return path[len(prefix) :].replace(os.sep.encode(), b"/")
