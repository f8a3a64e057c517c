"""Immutable HDF5 files of contiguous datasets: written once, then read through a memory map.

The catalog keeps each dataset's place and checksum, so reading needs no HDF5 library, and never
trusts a byte of the file's own headers.
"""

import errno
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import xxhash

from steerdex.store.errors import DamagedIndexError, storage_error
from steerdex.store.interrupts import uninterrupted
from steerdex.store.mapping import FileMap

DATA_FOLDER = "data"
DRAFT_SUFFIX = ".draft"
STRAY_SUFFIX = ".stray"
_ALIGNMENT = 64  # a cache line, for vector loads
_BUFFER_BYTES = 1 << 20

Datasets = Mapping[str, Sequence[np.ndarray]]


class Extent(NamedTuple):
    offset: int
    length: int
    checksum: str


@dataclass(frozen=True, eq=False)
class Manifest:
    """What the catalog knows about one file."""

    name: str
    size: int
    checksum: str
    datasets: dict[str, Extent]
    attributes: dict[str, Any] = field(default_factory=dict)  # the file has them too, as JSON

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @staticmethod
    @lru_cache(maxsize=1024)  # every commit is followed by a reading of them all
    def from_json(text: str) -> "Manifest":
        fields = json.loads(text)
        extents = {name: Extent(*extent) for name, extent in fields.pop("datasets").items()}
        if not is_data_file(fields["name"]):
            raise ValueError(f"{fields['name']!r} is no data file's name")
        return Manifest(**fields, datasets=extents)


def is_data_file(name: str) -> bool:
    """Whether `publish` made a file of this name, finished or not."""
    return bool(re.fullmatch(rf"[a-z]+-[0-9a-f]{{16}}(\.h5|\{DRAFT_SUFFIX})", name))


def size_on_disk(index: Path) -> int:
    size = 0
    for path in (*index.glob("*"), *(index / DATA_FOLDER).glob("*")):
        with suppress(FileNotFoundError):  # a writer may be sweeping
            size += os.path.getsize(path) if path.is_file() else 0
    return size


def publish(folder: Path, kind: str, datasets: Datasets, **attributes: Any) -> Manifest:
    """Write each dataset, given in pieces, to a new file that is durable when this returns."""
    path = folder / f"{kind}-{os.urandom(8).hex()}.h5"
    draft = path.with_suffix(DRAFT_SUFFIX)
    with open(draft, "x+b", buffering=_BUFFER_BYTES) as file:
        with uninterrupted():  # h5py's finalisers would swallow it
            offsets = _write_headers(file, datasets, attributes)
        extents = {name: _write_data(file, offsets[name], datasets[name]) for name in datasets}
        file.seek(0)
        checksum = _checksum(iter(lambda: file.read(_BUFFER_BYTES), b""))
        size = file.tell()
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    sync_folder(folder)
    return Manifest(path.name, size, checksum, extents, attributes)


def sync_folder(folder: Path) -> None:
    if os.name != "nt":  # Windows cannot open a folder, and journals its renames
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shares cannot sync a folder
                raise
        finally:
            os.close(descriptor)


def _write_headers(
    file: IO[bytes], datasets: Datasets, attributes: dict[str, Any]
) -> dict[str, int]:
    """Have HDF5 lay the file out. The data is then written plainly, where errors are plain too."""
    import h5py

    offsets = {}
    with h5py.File(file, "w", alignment_threshold=1, alignment_interval=_ALIGNMENT) as layout:
        layout.attrs.update({name: json.dumps(value) for name, value in attributes.items()})
        allocation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        allocation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        allocation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
        allocation.set_obj_track_times(False)
        for name, pieces in datasets.items():
            space = h5py.h5s.create_simple((sum(map(len, pieces)), *pieces[0].shape[1:]))
            kind = h5py.h5t.py_create(pieces[0].dtype, logical=True)
            dataset = h5py.h5d.create(layout.id, name.encode(), kind, space, dcpl=allocation)
            offsets[name] = dataset.get_offset() or 0  # an empty dataset has none
    return offsets


def _write_data(file: IO[bytes], offset: int, pieces: Sequence[np.ndarray]) -> Extent:
    file.seek(offset)
    checksum = xxhash.xxh3_64()
    for piece in pieces:
        data = as_bytes(piece).data
        file.write(data)
        checksum.update(data)
    return Extent(offset, file.tell() - offset, checksum.hexdigest())


def as_bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _checksum(pieces: Iterable[bytes]) -> str:
    checksum = xxhash.xxh3_64()
    for piece in pieces:
        checksum.update(piece)
    return checksum.hexdigest()


class MappedFile:
    """A published file. It stays readable after a writer deletes it. Faults are raised on use."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.path = os.path.join(folder, manifest.name)
        self.manifest = manifest
        self._map: FileMap | None = None
        self._memory = np.empty(0, np.uint8)
        self._views: dict[tuple[str, object], np.ndarray] = {}
        self._verified: set[str] = set()
        try:
            self._identity = self._identify()
            if self._identity and self._identity[0]:
                self._map = FileMap(self.path)
                self._memory = self._map.memory
        except OSError as error:  # no damage: a repair would throw a sound file away
            raise storage_error(f"open {self.path}", error, "mend that and try again") from error

    def _identify(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def is_current(self) -> bool:
        """False once the file was touched. Reading a map past a cut would kill the process."""
        return self._identify() == self._identity

    def unverified(self, name: str, dtype: np.dtype | type | str) -> np.ndarray:
        """A dataset whose rows the caller checks as it reads them."""
        if (view := self._views.get((name, dtype))) is not None:
            return view
        offset, length, _ = self.manifest.datasets[name]
        if not self._identity:
            raise DamagedIndexError(self.path, "is missing")
        if offset + length > len(self._memory):
            raise DamagedIndexError(self.path, "is cut short")
        view = self._views[name, dtype] = np.frombuffer(
            self._memory[offset : offset + length], dtype
        )
        return view

    def prefetch(self, name: str, start: int, length: int) -> None:
        """Of a dataset's bytes."""
        if self._map:
            self._map.prefetch(self.manifest.datasets[name].offset + start, length)

    def prefer_large_pages(self, name: str) -> None:
        if self._map and name not in self._verified:
            self._map.prefer_large_pages(*self.manifest.datasets[name][:2])

    def verified(self, name: str, dtype: np.dtype | type | str) -> np.ndarray:
        """A whole dataset. Its checksum is compared the first time."""
        array = self.unverified(name, dtype)
        if name not in self._verified:
            if xxhash.xxh3_64_hexdigest(as_bytes(array).data) != self.manifest.datasets[name][2]:
                raise DamagedIndexError(self.path, f"has damaged {name}")
            self._verified.add(name)
        return array

    def is_verified(self, name: str) -> bool:
        return name in self._verified

    def verify(self) -> None:
        """Compare every byte, the HDF5 headers included."""
        for name in self.manifest.datasets:
            self.unverified(name, np.uint8)
        if not self.has_its_checksum():
            raise DamagedIndexError(self.path, "is damaged")

    def has_its_checksum(self) -> bool:
        return xxhash.xxh3_64_hexdigest(self._memory.data) == self.manifest.checksum
