"""A segment: many records in one immutable file, and their signatures in another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from steerdex.store.errors import DamagedIndexError
from steerdex.store.files import Manifest, MappedFile, as_bytes, publish
from steerdex.store.records import SIGNATURE_LENGTH, Columns, column_types
from steerdex.store.rows import Run
from steerdex.store.settings import Settings

THUMBNAILS = "thumbnails"
_ENDS = "thumbnail_ends"
_CHECKSUMS = "checksums"
_SIGNATURE = np.dtype((np.int8, SIGNATURE_LENGTH))


@dataclass(frozen=True)
class Records:
    """The records of one content under one layout: its whole picture, its windows or its tiles."""

    content: bytes
    layout: str
    size: tuple[int, int]
    columns: Columns
    thumbnails: Sequence[np.ndarray]  # JPEG bytes

    def __len__(self) -> int:
        return len(self.thumbnails)


def publish_segment(folder: Path, batch: Sequence[Records]) -> Manifest:
    columns = {name: [records.columns[name] for records in batch] for name in batch[0].columns}
    thumbnails = [thumbnail for records in batch for thumbnail in records.thumbnails]
    checksums = [
        [x for piece in pieces for x in _row_checksums(piece)] for pieces in columns.values()
    ]
    checksums.append([xxh3_64_intdigest(thumbnail.data) for thumbnail in thumbnails])
    datasets = {
        _CHECKSUMS: [np.array(checksums, "<u8").T.copy()],
        _ENDS: [np.cumsum([len(thumbnail) for thumbnail in thumbnails], dtype="<i8")],
        **columns,
        THUMBNAILS: thumbnails or [np.empty(0, np.uint8)],
    }
    return publish(folder, "segment", datasets)


def _row_checksums(rows: np.ndarray) -> Iterable[int]:
    data, size = as_bytes(rows).data, rows.itemsize
    return (xxh3_64_intdigest(data[start : start + size]) for start in range(0, len(data), size))


def descriptors_in(folder: Path, segment: Manifest) -> np.ndarray:
    """The "descriptors" column of a segment that the catalog need not know yet."""
    kind = column_types(Settings())["descriptors"]
    return MappedFile(folder, segment).verified("descriptors", kind)


class Segment:
    """Reads one segment. Nothing leaves it without matching its checksum."""

    def __init__(
        self, number: int, rows: int, file: MappedFile, signatures: MappedFile, settings: Settings
    ) -> None:
        self.number = number
        self.rows = rows
        self.file = file
        self.signature_file = signatures
        self._types = column_types(settings)
        self._positions = {name: at for at, name in enumerate([*self._types, THUMBNAILS])}

    def signatures(self, space: str) -> np.ndarray:
        return self.signature_file.verified(space, _SIGNATURE)

    def column(self, name: str) -> np.ndarray:
        """Every row of a column, for a scan."""
        return self.file.verified(name, self._types[name])

    def take(self, name: str, rows: np.ndarray | slice) -> np.ndarray:
        """Some rows of a column. The others are not touched."""
        kind = self._types[name]
        # numpy copies plain runs of bytes far faster than records with fields.
        taken = self.file.unverified(name, f"V{kind.itemsize}")[rows].view(kind)
        if list(_row_checksums(taken)) != self._checksums(name)[rows].tolist():
            raise DamagedIndexError(self.file.path, f"has damaged {name}")
        return taken

    def thumbnails(self, first: int, stop: int) -> list[np.ndarray]:
        ends = self.file.unverified(_ENDS, "<i8")
        data = self.file.unverified(THUMBNAILS, np.uint8)
        edges = [ends[first - 1] if first else 0, *ends[first:stop].tolist()]
        found = [data[start:end] for start, end in pairwise(edges)]
        expected = self._checksums(THUMBNAILS)[first:stop].tolist()
        if [xxh3_64_intdigest(thumbnail.data) for thumbnail in found] != expected:
            raise DamagedIndexError(self.file.path, f"has damaged {THUMBNAILS}")
        return found

    def read(self, runs: Sequence[Run]) -> list[Records]:
        """The records of runs, as views of the map. All rows between them are checked too."""
        if not runs:
            return []
        first = min(run.first_row for run in runs)
        stop = max(run.first_row + run.rows for run in runs)
        columns = {name: self.take(name, slice(first, stop)) for name in self._types}
        thumbnails = self.thumbnails(first, stop)
        batch = []
        for run in runs:
            rows = slice(run.first_row - first, run.first_row - first + run.rows)
            own = {name: column[rows] for name, column in columns.items()}
            batch.append(
                Records(run.content, run.layout, (run.width, run.height), own, thumbnails[rows])
            )
        return batch

    def _checksums(self, name: str) -> np.ndarray:
        table = self.file.unverified(_CHECKSUMS, "<u8").reshape(-1, len(self._positions))
        return table[:, self._positions[name]]
