"""Strays: segments that a damaged catalog has lost track of. No sweep deletes them."""

import json
import os
from collections.abc import Collection
from pathlib import Path

import xxhash

from steerdex.store.errors import DamagedIndexError
from steerdex.store.files import (
    STRAY_SUFFIX,
    Extent,
    Manifest,
    MappedFile,
    is_data_file,
    sync_folder,
)
from steerdex.store.mapping import FileMap
from steerdex.store.records import Column
from steerdex.store.segments import Segment
from steerdex.store.settings import Settings
from steerdex.store.versions import format_of


def strays_in(data: Path) -> list[Path]:
    """The oldest first."""
    return sorted(data.glob(f"segment-*{STRAY_SUFFIX}"), key=lambda it: (it.stat().st_mtime_ns, it))


def set_aside(data: Path, named: Collection[str] = ()) -> None:
    """Make a stray of each segment but those named."""
    for path in list(data.glob("segment-*.h5")):
        if is_data_file(path.name) and path.name not in named:
            os.replace(path, path.with_suffix(STRAY_SUFFIX))
    sync_folder(data)


def manifest_of(path: Path) -> Manifest:
    """By the file's own headers. Its checksums are of what is there now, and so prove nothing."""
    import h5py

    if not path.stat().st_size:
        raise DamagedIndexError(path, "is cut short")
    memory = FileMap(str(path)).memory
    with open(path, "rb") as file:
        try:
            with h5py.File(file) as layout:
                attributes = {name: json.loads(text) for name, text in layout.attrs.items()}
                places = {name: (it.id.get_offset() or 0, it.nbytes) for name, it in layout.items()}
        except Exception as error:  # h5py has no class of its own
            if isinstance(error, OSError) and error.errno:
                raise
            raise DamagedIndexError(path, "has damaged headers") from error
    datasets = {
        name: Extent(at, length, xxhash.xxh3_64_hexdigest(memory[at : at + length].data))
        for name, (at, length) in places.items()
    }
    checksum = xxhash.xxh3_64_hexdigest(memory.data)
    return Manifest(path.name, len(memory), checksum, datasets, attributes)


def rows_in(segment: Manifest, settings: Settings) -> int | None:
    """How many rows it has, or None if its columns do not fit these settings."""
    try:
        types = format_of(segment, settings).types
        counts = {segment.datasets[name].length / kind.itemsize for name, kind in types.items()}
        rows = segment.datasets[Column.KEYS].length // types[Column.KEYS].itemsize
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None
    return rows if counts == {rows} else None


def open_stray(path: Path, settings: Settings) -> Segment:
    """It has no signatures. Only what `read` returns has been compared with a checksum."""
    manifest = manifest_of(path)
    if (rows := rows_in(manifest, settings)) is None:
        raise DamagedIndexError(path, "has damaged headers")
    file = MappedFile(path.parent, manifest)
    return Segment(0, rows, file, file, settings)
