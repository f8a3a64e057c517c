"""Bring the index up to date with its folders."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from tempfile import SpooledTemporaryFile
from typing import Any

import steerdex
from steerdex.fitting import refit_if_stale
from steerdex.indexer import kernels as indexer_kernels
from steerdex.indexer.extraction import extract
from steerdex.native.threads import core_count
from steerdex.places import PathLike, RootMap, Scope, as_path
from steerdex.query import kernels as query_kernels
from steerdex.reading import Extractor, Outcome, Readers
from steerdex.reports import Progress, ScanReport, Skipped
from steerdex.rooting import follow_moves, register
from steerdex.scanning import Scan, Task
from steerdex.store.catalog import FileRow
from steerdex.store.errors import UsageError
from steerdex.store.segments import Records
from steerdex.store.writer import Writer, uninterrupted
from steerdex.storing import commit, merge_small_segments

_OPTIONAL_DECODERS = ("pillow_heif", "rawpy", "pillow_jxl", "OpenEXR")
_SPOOL_MEMORY = 16 << 20
_MOST_JOBS = 1024
_POLL_SECONDS = 0.1

# What a crash can cost. The first commits come sooner, so that a new index is soon searchable.
_FIRST_COMMIT_SECONDS, _COMMIT_SECONDS = 1.0, 10.0
_COMMIT_BYTES = 64 << 20
_FILE_ROW_BYTES = 2048  # counted for each file, so that a flood of copies is committed too


@dataclass(frozen=True)
class Effort:
    """How the reading is done."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= _MOST_JOBS:
            raise UsageError(f"jobs must be 1 to {_MOST_JOBS}, not {self.jobs}")


def add(
    writer: Writer, paths: Sequence[PathLike], wishes: dict[str, Any], effort: Effort
) -> ScanReport:
    scopes, relocated = register(writer, paths, wishes)
    return _refresh(writer, scopes, relocated, effort, rehash=False)


def update(writer: Writer, effort: Effort, *, rehash: bool) -> ScanReport:
    roots = RootMap(writer.catalog.roots().values())
    relocated = sum(follow_moves(writer, roots, root.path, {}) for root in roots)
    return _refresh(writer, list(map(Scope, roots)), relocated, effort, rehash=rehash)


def _refresh(
    writer: Writer, scopes: list[Scope], relocated: int, effort: Effort, *, rehash: bool
) -> ScanReport:
    _retry_skipped_with_new_decoders(writer)
    report = ScanReport()
    with SpooledTemporaryFile(_SPOOL_MEMORY, dir=str(writer.data)) as spool:
        scan = Scan(writer.catalog, report, spool, rehash)
        for scope in scopes:
            scan.compare(scope)
        if scan.changed_roots:
            with writer.transaction() as changes:
                changes.put_roots(scan.changed_roots)
        vanished = Counter(row.content for row in scan.gone if row.content)
        Intake(writer, report, vanished).run(scan.tasks(), scan.total, effort)
    # Old paths go last, so that a crash cannot come between a moved file's two names.
    if scan.gone:
        single_files = writer.catalog.roots(row.root_id for row in scan.gone if not row.name)
        with writer.transaction() as changes:
            changes.drop_files(scan.gone)
            for root in single_files.values():
                if not as_path(root.path).is_dir():
                    changes.drop_root(root)
    report.missing = vanished.total()
    relocated = min(relocated, report.unchanged)
    report.moved, report.unchanged = report.moved + relocated, report.unchanged - relocated
    report.skipped.sort()
    refit_if_stale(writer)
    return report


def _retry_skipped_with_new_decoders(writer: Writer) -> None:
    decoders = " ".join([steerdex.__version__, *filter(find_spec, _OPTIONAL_DECODERS)])
    if writer.catalog.state().decoders != decoders:
        with writer.transaction() as changes:
            changes.distrust_skipped()
            changes.set_state(decoders=decoders)


class Intake:
    """Counts what the readers bring, and commits it as the run goes."""

    def __init__(self, writer: Writer, report: ScanReport, vanished: Counter[bytes]) -> None:
        """A new path with a content in `vanished` counts as moved, and is taken off it."""
        self._writer = writer
        self._report = report
        self._vanished = vanished
        self._files: list[FileRow] = []
        self._batch: dict[tuple[bytes, str], Records] = {}
        self._bytes = 0

    def run(self, tasks: Iterator[Task], total: int, effort: Effort) -> None:
        if not total:
            return
        # Both at once, so that the first search finds its kernels ready.
        indexer_kernels.library.load()
        query_kernels.library.load()
        with self._extractor(effort) as (extractor, jobs):
            readers = Readers(self._writer.catalog, tasks, extractor, min(jobs, total))
            try:
                self._follow(readers, total, effort.progress or (lambda done, total: None))
            except KeyboardInterrupt:
                readers.stop()
                self._commit(readers)
                raise
            finally:
                readers.stop()

    def _extractor(self, effort: Effort) -> AbstractContextManager[tuple[Extractor, int]]:
        settings = self._writer.settings
        if effort.scheduler:
            from steerdex.cluster import remote_extractor

            return remote_extractor(effort.scheduler, settings, effort.jobs)
        jobs = effort.jobs or core_count()
        return nullcontext((partial(extract, settings=settings, spread=jobs >= core_count()), jobs))

    def _follow(self, readers: Readers, total: int, progress: Progress) -> None:
        start = time.monotonic()
        deadline, done, is_over = start + _FIRST_COMMIT_SECONDS, 0, False
        progress(0, total)
        while not is_over:
            with uninterrupted():
                outcomes, is_over = readers.collect(_POLL_SECONDS)
                for outcome in outcomes:
                    self._take(outcome, readers)
            progress(done := done + len(outcomes), total)
            if is_over or self._bytes >= _COMMIT_BYTES or time.monotonic() >= deadline:
                self._commit(readers)
                merge_small_segments(self._writer)
                now = time.monotonic()
                deadline = now + min(_COMMIT_SECONDS, 2 * (now - start))

    def _take(self, outcome: Outcome, readers: Readers) -> None:
        task, row, records, is_passing = outcome
        catalog, report = self._writer.catalog, self._report
        old = catalog.file(task.root, task.folder, task.name) if task.is_known else None
        had = old.content if old else None
        if row.reason:
            report.skipped.append(Skipped(as_path(task.path), row.reason))
            if is_passing and had:
                return  # what is known of it stays, and the next scan tries again
        elif not row.content:
            report.ignored += 1
        elif had:
            is_same = had == row.content and not records
            report.unchanged, report.updated = (
                report.unchanged + is_same,
                report.updated + (not is_same),
            )
        elif self._vanished[row.content]:
            self._vanished[row.content] -= 1
            report.moved += 1
        else:
            report.added += 1
        if row != old:
            self._files.append(row)
            self._bytes += _FILE_ROW_BYTES
        for run in records:
            if readers.is_uncommitted(run) and (run.content, run.layout) not in self._batch:
                self._batch[run.content, run.layout] = run
                self._bytes += sum(column.nbytes for column in run.columns.values())

    def _commit(self, readers: Readers) -> None:
        with uninterrupted():
            if self._files or self._batch:
                commit(self._writer, batch := list(self._batch.values()), self._files)
                readers.committed(batch)
            self._files, self._batch, self._bytes = [], {}, 0
