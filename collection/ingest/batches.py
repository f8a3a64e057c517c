"""Have files read, count what comes of them, and commit it as the run goes."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial

from steerdex.collection.ingest.counts import ReadCounts
from steerdex.collection.ingest.merger import Merger
from steerdex.collection.ingest.reader import Extractor, Outcome, Reader, Task
from steerdex.collection.ingest.workers import Readers
from steerdex.collection.paths import as_path
from steerdex.collection.reports import Progress, Skipped
from steerdex.collection.storing import commit
from steerdex.indexer.extraction import extract
from steerdex.native.library import libraries
from steerdex.native.threads import core_count
from steerdex.store.errors import UsageError
from steerdex.store.interrupts import uninterrupted
from steerdex.store.records import column_types
from steerdex.store.rows import FileRow
from steerdex.store.segments import Records
from steerdex.store.writer import Writer

_MOST_JOBS = 1024
_FEWEST_FOR_HELPERS = 500  # files. A process starts in the time of a hundred.
_POLL_SECONDS = 0.1

# What a crash can cost. The first commits come sooner, so that a new index is soon searchable.
_FIRST_COMMIT_SECONDS, _COMMIT_SECONDS = 1.0, 10.0
_COMMIT_BYTES = 64 << 20
_FILE_ROW_BYTES = 2048  # counted for each file, so that a flood of copies is committed too


@dataclass(frozen=True)
class IngestOptions:
    """How the reading is done."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= _MOST_JOBS:
            raise UsageError(f"jobs must be 1 to {_MOST_JOBS}, not {self.jobs}")


class Ingestion:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._counts = ReadCounts()
        self._files: list[FileRow] = []
        self._batch: dict[tuple[bytes, str], Records] = {}
        self._bytes = 0
        self._row_bytes = sum(it.itemsize for it in column_types(writer.settings).values())
        self._commit_failed = False  # perhaps after it took effect

    def run(self, tasks: Iterator[Task], total: int, options: IngestOptions) -> ReadCounts:
        if not total:
            return self._counts
        # All of them, so that the first search finds its kernels ready.
        for library in libraries():
            library.load()
        with self._extractor(options) as (extractor, jobs), closing(Merger(self._writer)) as merger:
            is_long = total >= _FEWEST_FOR_HELPERS and jobs > 1 and not options.scheduler
            helpers = min(jobs, core_count()) if is_long else 0
            reader = Reader(self._writer.catalog, extractor)
            readers = Readers(reader, self._writer.folder, tasks, min(jobs, total), helpers)
            try:
                self._follow(readers, merger, total, options.progress or (lambda *_: None))
            finally:
                # Whatever ended the run, what is done is kept.
                readers.stop()
                if not self._commit_failed:
                    self._collect(readers, 0)
                    self._commit(readers)
        return self._counts

    def _extractor(self, options: IngestOptions) -> AbstractContextManager[tuple[Extractor, int]]:
        settings = self._writer.settings
        if options.scheduler:
            from steerdex.collection.ingest.cluster import remote_extractor

            return remote_extractor(options.scheduler, settings, options.jobs)
        jobs = options.jobs or core_count()
        return nullcontext((partial(extract, settings=settings, spread=jobs >= core_count()), jobs))

    def _follow(self, readers: Readers, merger: Merger, total: int, progress: Progress) -> None:
        start = time.monotonic()
        deadline, done, is_over = start + _FIRST_COMMIT_SECONDS, 0, False
        progress(0, total)
        while not is_over:
            is_over = readers.are_done()
            progress(done := done + self._collect(readers, _POLL_SECONDS), total)
            if is_over or self._bytes >= _COMMIT_BYTES or time.monotonic() >= deadline:
                self._commit(readers)
                merger.advance(is_last=is_over)
                now = time.monotonic()
                deadline = now + min(_COMMIT_SECONDS, 2 * (now - start))

    def _collect(self, readers: Readers, seconds: float) -> int:
        with uninterrupted():
            outcomes = readers.collect(seconds)
            for outcome in outcomes:
                self._take(outcome, readers)
        return len(outcomes)

    def _take(self, outcome: Outcome, readers: Readers) -> None:
        task, row, records, omissions, is_transient, upgrade_failure = outcome
        counts = self._counts
        old = (
            self._writer.catalog.file(task.root, task.folder, task.name) if task.is_known else None
        )
        had = old.content if old else None
        if reason := row.reason or upgrade_failure:
            counts.skipped.append(Skipped(as_path(task.path), reason))
        counts.note(task.path, omissions)
        if row.reason:
            if is_transient and had:
                return  # what is known of it stays, and the next scan tries again
        elif not row.content:
            counts.ignored += 1
        elif not had:
            counts.arrived.add(row.content)
        elif had != row.content or records or (task.is_outdated and not upgrade_failure):
            counts.updated += 1
        elif not upgrade_failure:
            counts.unchanged += 1
        if row != old:
            self._files.append(row)
            self._bytes += _FILE_ROW_BYTES
        for run in records:
            if readers.reader.is_uncommitted(run) and (run.content, run.layout) not in self._batch:
                self._batch[run.content, run.layout] = run
                self._bytes += len(run) * self._row_bytes

    def _commit(self, readers: Readers) -> None:
        with uninterrupted():
            if self._files or self._batch:
                self._commit_failed = True
                commit(self._writer, batch := list(self._batch.values()), self._files)
                self._commit_failed = False
                readers.reader.committed(batch)
            self._files, self._batch, self._bytes = [], {}, 0
