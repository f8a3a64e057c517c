"""One consistent state of an index. Its rows are numbered across its segments."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from steerdex.store.catalog import Catalog
from steerdex.store.errors import DamagedIndexError
from steerdex.store.files import DATA_FOLDER, Manifest, MappedFile
from steerdex.store.lazy import lazy_property
from steerdex.store.records import SIGNATURE_LENGTH, column_types
from steerdex.store.rows import Run
from steerdex.store.scattered import ScatteredRows
from steerdex.store.segments import Segment, row_checksums

_MOST_CACHED = 96
_LARGE_ROW = 4096  # bytes. Such columns outgrow memory first, so their rows are asked for at once.

Value = TypeVar("Value")


class StaleSnapshotError(Exception):
    """A writer has committed since the snapshot was taken. The read starts again."""


class Snapshot:
    """Its files are mapped while the catalog is held, so no writer can take them away first."""

    @staticmethod
    def of(catalog: Catalog, previous: "Snapshot | None" = None) -> "Snapshot":
        """The current state. What `previous` has mapped and verified is used again."""
        with catalog.consistent():
            kept = (
                {f.manifest.name: f for f in previous.files if f.is_current()} if previous else {}
            )
            unchanged = previous and previous.generation == catalog.generation()
            if previous and unchanged and len(kept) == len(previous.files):
                return previous
            return Snapshot(catalog, kept)

    def __init__(self, catalog: Catalog, mapped: dict[str, MappedFile]) -> None:
        self.files: list[MappedFile] = []

        def open_file(manifest: Manifest) -> MappedFile:
            known = mapped.get(manifest.name)
            self.files.append(known or MappedFile(catalog.folder / DATA_FOLDER, manifest))
            return self.files[-1]

        state = catalog.state()
        catalog.verify_rows(["segments"])  # the kernels trust their sizes
        self.format_version = state.format_version
        self.generation = state.generation
        self.settings = state.settings
        self.fit_file = open_file(state.fit) if state.fit else None
        self.segments = [
            Segment(number, rows, open_file(file), open_file(signatures), self.settings)
            for number, rows, file, signatures in catalog.segments()
        ]
        self._firsts = [0, *accumulate(segment.rows for segment in self.segments)]
        self.starts, self.row_count = np.array(self._firsts), self._firsts[-1]
        self.dead = self.expand(catalog.dead_rows())
        self._memo: dict[Any, Any] = {}

    @contextmanager
    def pinned(self, catalog: Catalog) -> Iterator[None]:
        """Read from the catalog what belongs to this state."""
        with catalog.consistent():
            if catalog.generation() != self.generation:
                raise StaleSnapshotError
            yield

    def cached(self, key: Any, compute: Callable[[], Value]) -> Value:
        """A value that depends on nothing but this state, computed once."""
        if (value := self._memo.get(key)) is None:
            if len(self._memo) >= _MOST_CACHED:
                self._memo.clear()
            value = self._memo[key] = compute()
        return value

    @lazy_property
    def _numbers(self) -> np.ndarray:
        return np.array([segment.number for segment in self.segments], np.int64)

    def expand(self, spans: Sequence[tuple[int, int, int]]) -> np.ndarray:
        """The rows in spans of (segment, first row, count)."""
        numbers, firsts, counts = np.array(spans, np.int64).reshape(-1, 3).T
        starts = self.starts[np.searchsorted(self._numbers, numbers)] + firsts
        if len(spans) and (firsts.min() < 0 or (starts + counts).max() > self.row_count):
            raise IndexError("a run lies outside the segments")
        return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())

    def rows_of(self, runs: Sequence[Run]) -> np.ndarray:
        return self.expand([(run.segment, run.first_row, run.rows) for run in runs])

    def has(self, column: str, rows: np.ndarray) -> np.ndarray:
        """Which of the rows have a column. Those that an older release wrote may not."""
        held = self.cached(
            ("has", column), lambda: np.array([it.has(column) for it in self.segments], bool)
        )
        return held[self.starts.searchsorted(rows, "right") - 1]

    def take(self, column: str, rows: np.ndarray) -> np.ndarray:
        """The given rows of a column, each checked as it is read."""
        kind = column_types(self.settings)[column]
        if (size := kind.itemsize) >= _LARGE_ROW:
            for row in rows.tolist():
                segment, own = self._place(row)
                segment.file.prefetch(column, own * size, size)
        taken = self._scattered(Segment.unverified, column, size).take(rows)
        expected = self._scattered(Segment.checksums, column, 8).take(rows).view("<u8")
        if (found := row_checksums(taken)) != expected.tolist():
            segment, _ = self._place(rows[np.array(found, "<u8") != expected][0])
            raise DamagedIndexError(segment.file.path, f"has damaged {column}")
        return taken.view(kind)

    def signatures(self, space: str, rows: np.ndarray) -> np.ndarray:
        taken = self._scattered(Segment.signatures, space, SIGNATURE_LENGTH).take(rows)
        return taken.view(np.int8).reshape(-1, SIGNATURE_LENGTH)

    def _scattered(
        self, read: Callable[[Segment, str], np.ndarray], name: str, size: int
    ) -> ScatteredRows:
        segments = self.segments  # and not `self`, which would then stay mapped until collected
        return self.cached(
            (read, name),
            lambda: ScatteredRows(self.starts, lambda at: read(segments[at], name), size),
        )

    def thumbnail(self, row: int) -> bytes:
        segment, own = self._place(row)
        return segment.thumbnails(own, own + 1)[0].tobytes()

    def _place(self, row: int) -> tuple[Segment, int]:
        """A row's segment, and its number there."""
        position = bisect_right(self._firsts, row) - 1
        return self.segments[position], int(row) - self._firsts[position]
