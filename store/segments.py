"""A segment: many records in one immutable file, and their signatures in another."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from steerdex.store.errors import DamagedIndexError, FormatError
from steerdex.store.files import Manifest, MappedFile, as_bytes, publish
from steerdex.store.fits import read_signatures
from steerdex.store.landmark_tree import LandmarkTree
from steerdex.store.records import RECORD_VERSION, Column, Columns, column_types
from steerdex.store.rows import Run
from steerdex.store.settings import Settings
from steerdex.store.trees import are_sound
from steerdex.store.versions import RecordFormat, format_of

THUMBNAILS = "thumbnails"
_ENDS = "thumbnail_ends"
_CHECKSUMS = "checksums"
_RUNS, _RUNS_CHECKSUM = "runs", "runs_checksum"
_RUN = np.dtype([("content", "V16"), ("layout", "S16"), ("size", "<i4", 2), ("row_count", "<i4")])
_SMALL_ROW = 512  # bytes


@dataclass(frozen=True)
class Records:
    """The records of one content under one layout: its whole picture, its windows or its tiles."""

    content: bytes
    layout: str
    size: tuple[int, int]
    block: Columns  # It may hold other runs' rows too. Those are then written in one piece.
    thumbnails: Sequence[bytes | memoryview]  # JPEGs
    version: int = RECORD_VERSION
    first_row: int = 0  # in the block

    def __len__(self) -> int:
        return len(self.thumbnails)

    @property
    def columns(self) -> Columns:
        return _rows_of(self.block, self.first_row, self.first_row + len(self))


def _rows_of(block: Columns, first: int, stop: int) -> Columns:
    return {name: column[first:stop] for name, column in block.items()}


def in_one_block(batch: Sequence[Records]) -> list[Records]:
    """The same records, which are then quick to send and to write."""
    block = {
        name: np.concatenate(list(map(as_bytes, pieces))).view(pieces[0].dtype)
        for name, pieces in _pieces_of(batch).items()
    }
    firsts = accumulate(map(len, batch), initial=0)
    return [replace(it, block=block, first_row=row) for it, row in zip(batch, firsts, strict=False)]


def _pieces_of(batch: Sequence[Records]) -> dict[str, list[np.ndarray]]:
    """Each column's rows, in as few arrays as need no copying."""
    spans: list[tuple[Columns, int, int]] = []
    for records in batch:
        block, first = records.block, records.first_row
        stop = first + len(records)
        if spans and spans[-1][0] is block and spans[-1][2] == first:
            first = spans.pop()[1]
        spans.append((block, first, stop))
    parts = [_rows_of(*span) for span in spans]
    types = [[column.dtype for column in part.values()] for part in parts]
    assert all(it == types[0] for it in types), "a segment has one record format"
    return {name: [part[name] for part in parts] for name in (parts[0] if parts else ())}


def publish_segment(
    folder: Path,
    batch: Sequence[Records],
    settings: Settings,
    tree_of: Callable[[list[np.ndarray]], LandmarkTree],
) -> Manifest:
    columns, [version] = _pieces_of(batch), {records.version for records in batch}
    held = RecordFormat(version, {name: pieces[0].dtype for name, pieces in columns.items()})
    thumbnails = [thumbnail for records in batch for thumbnail in records.thumbnails]
    checksums = [
        [x for piece in pieces for x in row_checksums(piece)] for pieces in columns.values()
    ]
    checksums.append(list(map(xxh3_64_intdigest, thumbnails)))
    runs = np.array([(it.content, it.layout, it.size, len(it)) for it in batch], _RUN)
    datasets = {
        _CHECKSUMS: [np.array(checksums, "<u8").T.copy()],
        _ENDS: [np.cumsum([len(thumbnail) for thumbnail in thumbnails], dtype="<i8")],
        _RUNS: [runs],
        **columns,
        THUMBNAILS: [np.frombuffer(b"".join(thumbnails), np.uint8)],
    }
    if Column.LANDMARKS in columns:
        datasets |= tree_of(columns[Column.LANDMARKS]).datasets()
    # What it takes to read the segment without a catalog.
    own = {"settings": asdict(settings), _RUNS_CHECKSUM: xxh3_64_hexdigest(runs.tobytes())}
    return publish(folder, "segment", datasets, **held.to_attributes(), **own)


def row_checksums(rows: np.ndarray) -> list[int]:
    size = rows.itemsize
    if size <= _SMALL_ROW:  # a copy costs less than a slice
        return list(map(xxh3_64_intdigest, rows.view(f"V{size}").tolist()))
    data = as_bytes(rows).data
    return [xxh3_64_intdigest(data[start : start + size]) for start in range(0, len(data), size)]


def descriptors_in(folder: Path, segment: Manifest, settings: Settings) -> np.ndarray:
    """The descriptors of a segment that the catalog need not know yet."""
    file = MappedFile(folder, segment)
    return file.verified(Column.DESCRIPTORS, _CurrentTypes(file, settings)[Column.DESCRIPTORS])


class _CurrentTypes(dict[str, np.dtype]):
    """The columns that a file holds with the type that they have now."""

    def __init__(self, file: MappedFile, settings: Settings) -> None:
        stored = format_of(file.manifest, settings).types
        now = column_types(settings).items()
        super().__init__(it for it in now if it[0] in stored and stored[it[0]] == it[1])
        self._path = file.path

    def __missing__(self, column: str) -> np.dtype:
        raise FormatError(
            f"{self._path} lacks the {column} that this steerdex reads; run `idx update`"
        )


class Segment:
    """Reads one segment. All that it gives matches its checksum, but for what is `unverified`."""

    def __init__(
        self, number: int, rows: int, file: MappedFile, signatures: MappedFile, settings: Settings
    ) -> None:
        self.number = number
        self.rows = rows
        self.file = file
        self.signature_file = signatures
        self.format = format_of(file.manifest, settings)
        if (
            file.manifest.datasets[Column.KEYS].length
            != rows * self.format.types[Column.KEYS].itemsize
        ):
            raise ValueError(f"{file.path} does not have {rows} rows")
        self._types = _CurrentTypes(file, settings)
        self._positions = {name: at for at, name in enumerate([*self.format.types, THUMBNAILS])}

    def has(self, column: str) -> bool:
        """Whether the column is here, with the type that it has now. No other can be asked for."""
        return column in self._types

    def signatures(self, space: str) -> np.ndarray:
        self.signature_file.prefer_large_pages(space)
        return read_signatures(self.signature_file, space)

    def landmark_tree(self) -> LandmarkTree | None:
        return LandmarkTree.read(self.file) if self.has(Column.LANDMARKS) else None

    def column(self, name: str) -> np.ndarray:
        """Every row of a column, for a scan."""
        kind = self._types[name]
        self.file.prefer_large_pages(name)
        return self.file.verified(name, kind)

    def unverified(self, name: str) -> np.ndarray:
        """A column's rows as plain bytes, for a caller that compares their `checksums`."""
        return self.file.unverified(name, f"V{self._types[name].itemsize}")

    def _take(self, name: str, kind: np.dtype, rows: slice) -> np.ndarray:
        taken = self.file.unverified(name, f"V{kind.itemsize}")[rows]
        checksums = self.checksums(name)[rows]
        if not self.file.is_verified(name) and row_checksums(taken) != checksums.tolist():
            raise DamagedIndexError(self.file.path, f"has damaged {name}")
        return taken.view(kind)

    def thumbnails(self, first: int, stop: int) -> list[memoryview]:
        ends = self.file.unverified(_ENDS, "<i8")
        data = self.file.unverified(THUMBNAILS, np.uint8).data
        edges = [ends[first - 1] if first else 0, *ends[first:stop].tolist()]
        found = [data[start:end] for start, end in pairwise(edges)]
        expected = self.checksums(THUMBNAILS)[first:stop].tolist()
        if list(map(xxh3_64_intdigest, found)) != expected:
            raise DamagedIndexError(self.file.path, f"has damaged {THUMBNAILS}")
        return found

    def runs(self) -> list[Run] | None:
        """As the segment lists them, superseded or not. One written by format 1 does not."""
        if _RUNS not in self.file.manifest.datasets:
            return None
        listed, runs, first = self.file.unverified(_RUNS, np.uint8), [], 0
        if xxh3_64_hexdigest(listed.data) != self.file.manifest.attributes.get(_RUNS_CHECKSUM):
            raise DamagedIndexError(self.file.path, f"has damaged {_RUNS}")
        for content, layout, size, rows in listed.view(_RUN).tolist():
            width, height = size.tolist()
            runs.append(Run(content, layout.decode(), width, height, self.number, first, rows))
            first += rows
        return runs

    def read_sound(self, runs: Sequence[Run]) -> list[Records]:
        """Those of the runs that are whole."""
        batch = []
        for run in runs:
            with suppress(DamagedIndexError):
                [records] = self.read([run])
                if not self.has(Column.TREES) or are_sound(records.columns[Column.TREES]):
                    batch.append(records)
        return batch

    def read(self, runs: Sequence[Run]) -> list[Records]:
        """The records of runs, in this segment's format. All rows between them are checked too."""
        if not runs:
            return []
        first = min(run.first_row for run in runs)
        stop = max(run.first_row + run.rows for run in runs)
        version, types = self.format
        columns = {name: self._take(name, kind, slice(first, stop)) for name, kind in types.items()}
        thumbnails = self.thumbnails(first, stop)
        batch = []
        for run in runs:
            row, size = run.first_row - first, (run.width, run.height)
            own = thumbnails[row : row + run.rows]
            batch.append(Records(run.content, run.layout, size, columns, own, version, row))
        return batch

    def checksums(self, name: str) -> np.ndarray:
        table = self.file.unverified(_CHECKSUMS, "<u8").reshape(-1, len(self._positions))
        return table[:, self._positions[name]]
