"""Read, hash and describe a file. A content that the reader has records of is not decoded."""

import errno
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from steerdex.collection.paths import as_path
from steerdex.collection.roots.walk import has_picture_suffix, is_offline, is_settled, stamp_of
from steerdex.indexer.decoding import HEAD_BYTES, Budget, File, looks_like_picture, regular_only
from steerdex.indexer.decoding.sources import stays_on_disk
from steerdex.indexer.extraction import Extraction, Omissions, check_limits, content_of
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError, ResourceError, SteerdexError
from steerdex.store.layouts import WHOLE
from steerdex.store.readings import Reading
from steerdex.store.roots import Root
from steerdex.store.rows import FileRow
from steerdex.store.segments import Records

Extractor = Callable[[File, bytes, Sequence[str], Reading], Extraction]

# GDAL and ArcGIS keep a scene's overviews and mask beside it, in the formats of pictures.
_SIDECARS = (b".ovr", b".msk", b".rrd", b".aux")
_FILE_MEMORY = 512 << 20
_MOST_OPEN = 64  # files. macOS allows a process 256 descriptors.


class Task(NamedTuple):
    """A file to read."""

    root: Root
    folder: bytes
    name: bytes
    stamp: bytes | None
    is_known: bool
    is_outdated: bool = False  # it has records of an older format

    @property
    def path(self) -> bytes:
        return self.root.locate(self.folder, self.name)


class Outcome(NamedTuple):
    task: Task
    row: FileRow
    records: Sequence[Records] = ()  # any that were lacking or outdated; equal contents share them
    omissions: Omissions = Omissions()  # told by the file that was decoded for them
    is_transient: bool = False  # the failure says nothing about the file
    upgrade_failure: str | None = None  # why its outdated records must serve for now


class Reader:
    """For many threads at once. It knows of the records that are made but not yet committed."""

    def __init__(self, catalog: Catalog, extract: Extractor) -> None:
        self.commits = 0
        self._catalog = catalog
        self._layouts = cache(catalog.layouts)
        self._extract = extract
        self._memory = Budget(_FILE_MEMORY)
        self._descriptors = threading.Semaphore(_MOST_OPEN)
        self._claims: dict[tuple[bytes, str], Records | Future[Records]] = {}
        self._lock = threading.Lock()

    def is_uncommitted(self, records: Records) -> bool:
        return (records.content, records.layout) in self._claims

    def committed(self, batch: Sequence[Records]) -> None:
        """From now on the catalog answers for these."""
        with self._lock:
            self.commits += 1
            for records in batch:
                self._claims.pop((records.content, records.layout), None)

    def adopt(self, outcome: Outcome, commits: int) -> Outcome:
        """What another reader made, which it began after so many `commits`."""
        is_first = False
        with self._lock:
            for records in outcome.records:
                content, layout = records.content, records.layout
                if (content, layout) not in self._claims and (
                    commits == self.commits or layout not in self._catalog.current_layouts(content)
                ):
                    self._claims[content, layout], is_first = records, True
        return outcome if is_first else outcome._replace(omissions=Omissions())

    def read(self, task: Task) -> Outcome:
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
        with self._lock:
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
            with self._lock:
                for layout, claim in own.items():
                    self._claims.pop((content, layout), None)
                    claim.set_exception(error)
            raise
        for records in made:
            own[records.layout].set_result(records)
        made += (it.result() if isinstance(it, Future) else it for it in shared)
        return Extraction(made, omissions)


def _stop_if_out_of_descriptors(error: BaseException | None) -> None:
    """That says nothing about a file, and every other would fail in the same way."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        advice = "lower --jobs, or raise the limit with `ulimit -n`"
        raise SteerdexError(f"too many files are open; {advice}") from error


def _reason(error: Exception) -> str:
    return str(error) or "not enough memory to read it"
