"""Read, hash and describe files on every core. Equal contents are decoded once."""

import errno
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from steerdex.collection.ingest.scan import Task
from steerdex.collection.paths import as_path
from steerdex.collection.roots.walk import has_picture_suffix, is_offline, is_settled, stamp_of
from steerdex.indexer.decoding import HEAD_BYTES, Budget, File, looks_like_picture, regular_only
from steerdex.indexer.decoding.sources import stays_on_disk
from steerdex.indexer.extraction import Extraction, Omissions, check_limits, content_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError, ResourceError, SteerdexError
from steerdex.store.layouts import WHOLE
from steerdex.store.readings import Reading
from steerdex.store.rows import FileRow
from steerdex.store.segments import Records

Extractor = Callable[[File, bytes, Sequence[str], Reading], Extraction]

# GDAL and ArcGIS keep a scene's overviews and mask beside it, in the formats of pictures.
_SIDECARS = (b".ovr", b".msk", b".rrd", b".aux")
_FILE_MEMORY = 512 << 20
_MOST_OPEN = 64  # files. macOS allows a process 256 descriptors.
_MOST_WAITING = 2048  # files and records that are done, while the writer is busy


class Outcome(NamedTuple):
    task: Task
    row: FileRow
    records: Sequence[Records] = ()  # any that were lacking or outdated; equal contents share them
    omissions: Omissions = Omissions()  # told by the file that was decoded for them
    is_transient: bool = False  # the failure says nothing about the file
    upgrade_failure: str | None = None  # why its outdated records must serve for now


class Readers:
    """Threads that work through `tasks`. They do not keep the process from ending."""

    def __init__(
        self, catalog: Catalog, tasks: Iterator[Task], extract: Extractor, jobs: int
    ) -> None:
        self._catalog = catalog
        self._layouts = cache(catalog.layouts)
        self._tasks = tasks
        self._extract = extract
        self._memory = Budget(_FILE_MEMORY)
        self._descriptors = threading.Semaphore(_MOST_OPEN)
        self._claims: dict[tuple[bytes, str], Future[Records]] = {}
        self._state = threading.Condition()
        self._done: list[Outcome] = []
        self._waiting = 0
        self._running = jobs
        self._failure: BaseException | None = None
        for _ in range(jobs):
            threading.Thread(target=self._work, daemon=True).start()

    def are_done(self) -> bool:
        """Whether the next `collect` is the last. Raises what stopped a thread."""
        with self._state:
            if self._failure:
                raise self._failure
            return not self._running

    def collect(self, seconds: float) -> list[Outcome]:
        """What is done after a while."""
        with self._state:
            self._state.wait_for(lambda: not self._running, seconds)
            done, self._done, self._waiting = self._done, [], 0
            self._state.notify_all()
            return done

    def is_uncommitted(self, records: Records) -> bool:
        return (records.content, records.layout) in self._claims

    def committed(self, batch: Sequence[Records]) -> None:
        """From now on the catalog answers for these."""
        with self._state:
            for records in batch:
                self._claims.pop((records.content, records.layout), None)

    def stop(self) -> None:
        with self._state:
            self._tasks, self._waiting = iter(()), 0
            self._state.notify_all()

    def _work(self) -> None:
        outcome = None
        try:
            while task := self._exchange(outcome):
                outcome = self._read(task)
        except BaseException as error:
            self._failure = error
            self.stop()
        finally:
            with self._state:
                self._running -= 1
                self._state.notify_all()

    def _exchange(self, outcome: Outcome | None) -> Task | None:
        with self._state:
            if outcome:
                self._done.append(outcome)
                self._waiting += max(1, sum(map(len, outcome.records)))
            self._state.wait_for(lambda: self._waiting < _MOST_WAITING)
            return next(self._tasks, None)

    def _read(self, task: Task) -> Outcome:
        # A stamp counts only if no later write could leave it as it is.
        stamp = task.stamp if task.stamp and is_settled(task.stamp) else None
        row, path = FileRow(task.root.number, task.folder, task.name, stamp), task.path
        try:
            if task.stamp is None and is_offline(path):
                raise ResourceError("is offline")
            with ExitStack() as held, ExitStack() as opened:
                opened.enter_context(self._descriptors)
                file = opened.enter_context(open(path, "rb", buffering=0, opener=regular_only))
                row, head = (
                    row._replace(size=os.fstat(file.fileno()).st_size),
                    file.read(HEAD_BYTES),
                )
                is_picture = has_picture_suffix(task.name or path) or looks_like_picture(head)
                if not is_picture or task.name.lower().endswith(_SIDECARS):
                    return Outcome(task, row)
                if stays_on_disk(head, row.size):
                    file.close()
                    return self._describe_on_disk(task, row)
                held.enter_context(self._memory.hold(row.size))
                file.seek(0)
                data = file.readall()
                opened.close()
                return self._describe(task, row, data)
        except OSError as error:
            _stop_if_out_of_descriptors(error)
            reason = f"cannot be read: {error.strerror or error}"
        except (ResourceError, MemoryError) as error:
            _stop_if_out_of_descriptors(error.__cause__)
            reason = _reason(error)
        except PictureError as error:
            return Outcome(task, row._replace(reason=str(error)))
        return Outcome(task, row._replace(stamp=None, reason=reason), is_transient=True)

    def _describe_on_disk(self, task: Task, row: FileRow) -> Outcome:
        """A large TIFF, which is read twice: to be hashed, and to be decoded."""
        path, known = as_path(task.path), self._catalog.file(task.root, task.folder, task.name)
        if not (known and known.content):  # One that has its records needs to pass no limit.
            check_limits(path, self._layouts(task.root.number), task.root.rules.reading)
        before = stamp_of(path.stat())

        def check_unchanged() -> None:
            if stamp_of(path.stat()) != before:
                raise ResourceError("changed while it was read")

        return self._describe(task, row, path, check_unchanged)

    def _describe(
        self, task: Task, row: FileRow, file: File, check: Callable[[], None] = lambda: None
    ) -> Outcome:
        """`check` raises if what was decoded may not be what was hashed."""
        reading, layouts = task.root.rules.reading, self._layouts(task.root.number)
        row = row._replace(content=(content := content_of(file, reading)))

        def extract(lacking: Sequence[str]) -> Extraction:
            try:
                return self._extract(file, content, lacking, reading)
            finally:
                check()

        try:
            return Outcome(task, row, *self._records(content, layouts, extract))
        except (PictureError, MemoryError) as error:
            _stop_if_out_of_descriptors(error.__cause__)
            stored = {run.layout for run in self._catalog.runs_of(content, include_dead=True)}
            if stored.issuperset(layouts):
                return Outcome(task, row, upgrade_failure=f"keeps its old record: {_reason(error)}")
            if WHOLE in stored:  # Its parts do not cost a picture its place.
                raise ResourceError(_reason(error)) from error
            raise

    def _records(
        self, content: bytes, layouts: Sequence[str], extract: Callable[[Sequence[str]], Extraction]
    ) -> Extraction:
        # Claims are dropped only after their commit, so looking in this order misses nothing.
        with self._state:
            shared = [self._claims[content, it] for it in layouts if (content, it) in self._claims]
            own: dict[str, Future[Records]] = {
                layout: Future() for layout in layouts if (content, layout) not in self._claims
            }
            for layout in self._catalog.current_layouts(content):
                own.pop(layout, None)
            self._claims.update({(content, layout): claim for layout, claim in own.items()})
        try:
            made, omissions = extract(list(own)) if own else Extraction([], Omissions())
        except BaseException as error:
            with self._state:
                for layout, claim in own.items():
                    del self._claims[content, layout]
                    claim.set_exception(error)
            raise
        for records in made:
            own[records.layout].set_result(records)
        return Extraction([*made, *(claim.result() for claim in shared)], omissions)


def _stop_if_out_of_descriptors(error: BaseException | None) -> None:
    """That says nothing about a file, and every other would fail in the same way."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        advice = "lower --jobs, or raise the limit with `ulimit -n`"
        raise SteerdexError(f"too many files are open; {advice}") from error


def _reason(error: Exception) -> str:
    return str(error) or "not enough memory to read it"
