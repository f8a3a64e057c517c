"""What the methods of `Index` return, besides hits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from steerdex.collection.roots.walk import is_offline
from steerdex.query.hits import Hit
from steerdex.store.readings import AS_IT_IS, Reading
from steerdex.store.records import Box
from steerdex.store.settings import Settings

Progress = Callable[[int, int], None]  # called with what is done, and the total


class Stored(NamedTuple):
    """An indexed picture as a query, by the `id` of its hit or entry. It may be offline.

    With a hit's `box` or `page`, the query is that part of it.
    """

    id: str
    box: Box | None = None
    page: int | None = None
    path: Path | None = None  # which of several identical files is its own, and so no hit


class Skipped(NamedTuple):
    path: Path
    reason: str


class BandsRead(NamedTuple):
    """Pictures whose bands were taken by default, where `bands` could choose others."""

    used: tuple[int, ...]  # from 1
    out_of: int
    pictures: int


@dataclass
class ScanReport:
    """What `add`, `update` or `merge` did, in files."""

    added: int = 0
    updated: int = 0
    moved: int = 0
    unchanged: int = 0
    missing: int = 0  # gone from a root that is online, and so dropped
    offline: int = 0  # out of reach now, and kept
    ignored: int = 0  # plainly not pictures
    skipped: list[Skipped] = field(default_factory=list)
    offline_roots: list[Path] = field(default_factory=list)
    filtered: int = 0  # named like pictures, and left out by `include` or `exclude`
    # Of the pictures that were described:
    bands_read: list[BandsRead] = field(default_factory=list)
    first_page_only: int = 0  # have further pages, which `pages="all"` would index


class Answer(NamedTuple):
    """One of several queries. One that could not be read has an error and no hits."""

    query: Path
    hits: list[Hit]
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """A searchable file."""

    path: Path
    id: str
    width: int
    height: int
    size: int  # in bytes
    reading: Reading = field(default=AS_IT_IS, kw_only=True, repr=False)  # its root's
    stamp: bytes | None = field(default=None, kw_only=True, repr=False, compare=False)
    # Another drive is at its path, and may have a file of its name.
    is_displaced: bool = field(default=False, kw_only=True, repr=False, compare=False)

    @property
    def offline(self) -> bool:
        return self.is_displaced or is_offline(self.path)


CopyKind = Literal["best", "exact", "near", "same"]


@dataclass(frozen=True, slots=True)
class Duplicate(Entry):
    """A file of a group. Nothing is lost without an "exact" or a "near" one. "same" is an edit."""

    kind: CopyKind
    against: bool  # it lies in the folder `against`


class DuplicateGroup(NamedTuple):
    files: list[Duplicate]  # the best first

    @property
    def spare_bytes(self) -> int:
        """What the lesser copies take that are there now."""
        return sum(it.size for it in self.files if it.kind in ("exact", "near") and not it.offline)

    @property
    def paths(self) -> list[Path]:
        return [entry.path for entry in self.files]

    @property
    def is_exact(self) -> bool:
        return len({entry.id for entry in self.files}) == 1


class Move(NamedTuple):
    source: Path
    target: Path
    best: Path  # the copy that was kept


class MoveReport(NamedTuple):
    groups: list[DuplicateGroup]  # as they were before
    moved: list[Move]
    stayed: list[Skipped]  # lesser copies, and why
    record: Path  # lists every move to its folder, once there has been one


class RootStatus(NamedTuple):
    path: Path
    online: bool
    pictures: int
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    crops: bool
    tile: int | None
    filtered: int  # pictures that its patterns left out
    bands: tuple[int, ...] | None
    pages: str


class Status(NamedTuple):
    path: Path
    format_version: int
    generation: str  # changes with every commit
    settings: Settings
    roots: list[RootStatus]
    pictures: int
    records: int  # pictures, windows and tiles of distinct content
    segments: int
    size: int  # in bytes on disk
    reclaimable: int  # about what `compact` would free
    ignored: int
    skipped: dict[str, int]  # by reason
    outdated: int  # pictures that `update` will describe again, once it can read them
    filtered: int  # pictures that patterns left out when their folders were last scanned


class CheckReport(NamedTuple):
    faults: list[str]  # what is still wrong
    repaired: list[str]
    lost: list[Skipped]  # pictures to be described again once they can be read

    @property
    def ok(self) -> bool:
        return not self.faults


class CompactReport(NamedTuple):
    segments_before: int
    segments_after: int
    size_before: int
    size_after: int


class Vectors(NamedTuple):
    paths: list[Path]
    vectors: np.ndarray  # float32, a row per path


class Neighbors(NamedTuple):
    paths: list[Path]
    indices: np.ndarray  # (paths, k) positions in `paths`, nearest first
    distances: np.ndarray  # (paths, k) between signatures, from 0 to 2
