"""Reading the SQLite catalog, which is the authority on what an index holds.

Changes go through SQLAlchemy (see `changes`). Reads use `sqlite3` itself, because importing
SQLAlchemy takes as long as the rest of a one-shot search.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from steerdex.store.errors import FormatError, IndexBusyError, IndexNotFoundError, StorageError
from steerdex.store.files import Manifest
from steerdex.store.records import WHOLE
from steerdex.store.roots import CROPS, TILES, Root, Rules, relative_to
from steerdex.store.settings import FORMAT_VERSION, Settings

CATALOG_NAME = "catalog.sqlite"
BUSY_SECONDS = 60  # far longer than any commit or read takes
_WITNESSES = 8


def within(root: Root, inner: bytes, *, is_file: bool) -> tuple[str, dict[str, Any]]:
    """An SQL condition and its values, for one file or for a folder and all below it."""
    if is_file:
        folder, _, name = inner.rpartition(b"/")
        values = {"root": root.number, "folder": folder, "name": name}
        return "root_id = :root AND folder = :folder AND name = :name", values
    if not inner:
        return "root_id = :root", {"root": root.number}
    # One range of the key, since "0" follows "/". LIKE would ignore case.
    return (
        "root_id = :root AND folder >= :top AND folder < :end"
        " AND (folder = :top OR folder >= :low)",
        {"root": root.number, "top": inner, "low": inner + b"/", "end": inner + b"0"},
    )


class State(NamedTuple):
    generation: str  # new with every commit
    settings: Settings
    home: bytes  # the folder that held the index when it was last written
    decoders: str
    fit: Manifest | None


class Run(NamedTuple):
    """Where the records of one content and layout are."""

    content: bytes
    layout: str
    width: int
    height: int
    segment: int
    first_row: int
    rows: int


class FileRow(NamedTuple):
    """A picture has a content, a skipped file a reason, and any other file neither."""

    root_id: int
    folder: bytes
    name: bytes
    stamp: bytes | None = None
    size: int = 0
    content: bytes | None = None
    reason: str | None = None


class PictureRow(NamedTuple):
    """A searchable file, and where its whole picture's record is."""

    root_id: int
    folder: bytes
    name: bytes
    size: int
    content: bytes
    width: int
    height: int
    segment: int
    first_row: int


# Whether a record's layout is one that a root wants.
IS_ASKED_FOR = f"layout IN ('{WHOLE}', CASE WHEN crops THEN '{CROPS}' END, '{TILES}' || tile)"
_RUN = "records.content, layout, width, height, segment_id, first_row, row_count"
_FILE = "root_id, folder, name, stamp, size, files.content, reason"
_WITH_RECORD = f"files CROSS JOIN records ON records.content = files.content AND layout = '{WHOLE}'"
_PICTURES = f"""SELECT root_id, folder, name, size, files.content, width, height, segment_id,
    first_row FROM {_WITH_RECORD}"""


def explain(error: sqlite3.Error, folder: Path) -> Exception:
    """An SQLite failure in a user's terms."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return IndexBusyError(f"another program keeps {folder / CATALOG_NAME} locked; close it")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
        advice = "restore it from a backup, or add the pictures to a new index"
        return StorageError(f"{folder / CATALOG_NAME} is damaged ({error}); {advice}")
    advice = "check the free space and the permissions there"
    return StorageError(f"cannot use the index {folder} ({error}); {advice}")


@cache
def _turns(folder: Path) -> threading.RLock:
    """Threads read in turn: their overlapping reads would count as one, and starve the writer."""
    return threading.RLock()


class Catalog:
    """One connection. Each call is a short transaction, unless it is inside `consistent`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = _turns(folder)
        path = folder / CATALOG_NAME
        if not os.path.isfile(path):
            raise IndexNotFoundError(
                f"no index at {folder}; run `idx add FOLDER`, or name one with --index"
            )
        try:
            self._connection = sqlite3.connect(
                path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise explain(error, folder) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._connection.close()

    def _all(self, query: str, values: Any = ()) -> list[Any]:
        with self._turn:
            try:
                return self._connection.execute(query, values).fetchall()
            except sqlite3.Error as error:
                raise explain(error, self.folder) from error

    def _within(self, query: str, root: Root, inner: bytes) -> list[Any]:
        is_file = bool(inner and self.file(root, *inner.rpartition(b"/")[::2]))
        condition, values = within(root, inner, is_file=is_file)
        return self._all(query.format(condition), values)

    @contextmanager
    def consistent(self) -> Iterator[None]:
        """Read one state. No writer can commit meanwhile, so keep it short."""
        with self._turn:
            self._all("SAVEPOINT reading")
            try:
                yield
            finally:
                if self._connection.in_transaction:
                    self._all("RELEASE reading")

    def generation(self) -> str:
        return self._all("SELECT generation FROM state")[0][0]

    def state(self) -> State:
        [(version,)] = self._all("SELECT format_version FROM state")
        if version > FORMAT_VERSION:
            raise FormatError(
                f"the index {self.folder} has format version {version}, and this steerdex reads "
                f"up to version {FORMAT_VERSION}; upgrade steerdex"
            )
        [row] = self._all("SELECT generation, settings, home, decoders, fit FROM state")
        generation, settings, home, decoders, fit = row
        fit = fit and Manifest.from_json(fit)
        return State(generation, Settings(**json.loads(settings)), home, decoders, fit)

    def roots(self, numbers: Iterable[int] | None = None) -> dict[int, Root]:
        """The roots where they are now, which differs from the record if the index was moved."""
        query = "SELECT id, path, include, exclude, crops, tile, removed, mounts FROM roots"
        if numbers is not None:
            query += f" WHERE id IN ({','.join(map(str, set(numbers)))})"
        [(old_home,)], home = self._all("SELECT home FROM state"), os.fsencode(self.folder.parent)
        roots = {}
        for number, path, include, exclude, crops, tile, *lists in self._all(query):
            rules = Rules(tuple(json.loads(include)), tuple(json.loads(exclude)), bool(crops), tile)
            removed, mounts = (frozenset(map(os.fsencode, json.loads(text))) for text in lists)
            if home != old_home:
                path = self._follow(number, path, old_home, home)
            roots[number] = Root(number, path, rules, removed, mounts)
        return roots

    def _follow(self, number: int, path: bytes, old_home: bytes, home: bytes) -> bytes:
        """Whether a root moved along with the index or stayed behind, its files tell."""
        if os.path.splitdrive(path)[0] != os.path.splitdrive(old_home)[0]:
            return path
        along = os.path.normpath(os.path.join(home, os.path.relpath(path, old_home)))
        places = (path, along) if relative_to(path, old_home) is None else (along, path)
        witnesses = self.witnesses(number)

        def evidence(place: bytes) -> int:
            root = Root(number, place)
            return sum(os.path.exists(root.locate(row.folder, row.name)) for row in witnesses)

        return max(places, key=evidence)

    def witnesses(self, root: int) -> list[FileRow]:
        """A few of a root's pictures, to tell where it is. Their hashes pick them at random."""
        some = f"SELECT {_FILE} FROM files WHERE root_id = ? AND +content NOT NULL LIMIT 1000"
        query = f"SELECT * FROM ({some}) ORDER BY content LIMIT {_WITNESSES}"
        return [FileRow(*row) for row in self._all(query, (root,))]

    def folders(self, root: Root, inner: bytes) -> list[bytes]:
        rows = self._within("SELECT DISTINCT folder FROM files WHERE {}", root, inner)
        return [folder for (folder,) in rows]

    def stamps(self, root: Root, folder: bytes) -> dict[bytes, bytes | None]:
        query = "SELECT name, stamp FROM files WHERE root_id = ? AND folder = ?"
        return dict(self._all(query, (root.number, folder)))

    def non_pictures(self, root: Root, folder: bytes) -> dict[bytes, str | None]:
        query = """SELECT name, reason FROM files INDEXED BY non_pictures
            WHERE root_id = ? AND folder = ? AND content IS NULL"""
        return dict(self._all(query, (root.number, folder)))

    def file(self, root: Root, folder: bytes, name: bytes) -> FileRow | None:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ? AND name = ?"
        return next((FileRow(*row) for row in self._all(query, (root.number, folder, name))), None)

    def files_in(self, root: Root, folder: bytes) -> list[FileRow]:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ?"
        return [FileRow(*row) for row in self._all(query, (root.number, folder))]

    def pictures_of(self, contents: Iterable[bytes]) -> list[PictureRow]:
        query = f"{_PICTURES} WHERE files.content = ?"
        return [PictureRow(*row) for content in contents for row in self._all(query, (content,))]

    def pictures(
        self, root: Root, inner: bytes, skip: int = 0, limit: int = -1
    ) -> list[PictureRow]:
        """The searchable files, folder by folder."""
        query = f"{_PICTURES} WHERE {{}} ORDER BY folder, name LIMIT {limit:d} OFFSET {skip:d}"
        return list(map(PictureRow._make, self._within(query, root, inner)))

    def picture_count(self, root: Root, inner: bytes = b"") -> int:
        return self._within(f"SELECT count(*) FROM {_WITH_RECORD} WHERE {{}}", root, inner)[0][0]

    def files_lacking_records(self) -> list[FileRow]:
        """Pictures with fewer layouts than their root asks for, as after damage."""
        query = f"""SELECT {_FILE} FROM files JOIN roots ON roots.id = root_id
            WHERE +files.content NOT NULL AND 1 + crops + (tile > 0) > (
                SELECT count(*) FROM records
                WHERE records.content = files.content AND {IS_ASKED_FOR})"""
        return [FileRow(*row) for row in self._all(query)]

    def reasons(self) -> dict[str | None, int]:
        """How many files were skipped for each reason. None counts those that are no pictures."""
        query = (
            "SELECT reason, count(*) FROM files WHERE content IS NULL GROUP BY 1 ORDER BY 2 DESC"
        )
        return dict(self._all(query))

    def shared_contents(self) -> list[bytes]:
        query = "SELECT content FROM files WHERE content NOT NULL GROUP BY 1 HAVING count(*) > 1"
        return [content for (content,) in self._all(query)]

    def segments(self) -> list[tuple[int, int, Manifest, Manifest]]:
        rows = self._all("SELECT id, row_count, file, signatures FROM segments ORDER BY id")
        return [(n, count, Manifest.from_json(a), Manifest.from_json(b)) for n, count, a, b in rows]

    def _runs(self, condition: str, values: Any = ()) -> list[Run]:
        return [Run(*row) for row in self._all(f"SELECT {_RUN} FROM records {condition}", values)]

    def runs_of(self, content: bytes, *, dead_too: bool = False) -> list[Run]:
        return self._runs("WHERE content = ? AND (live OR ?)", (content, dead_too))

    def runs_in(self, segment: int, *, dead_too: bool = False) -> list[Run]:
        condition = "WHERE segment_id = ? AND (live OR ?) ORDER BY first_row"
        return self._runs(condition, (segment, dead_too))

    def lowest_runs(self, count: int) -> list[Run]:
        return self._runs("WHERE live ORDER BY content, layout LIMIT ?", (count,))

    def whole_rows(self) -> list[tuple[int, int, int]]:
        query = "SELECT segment_id, first_row, row_count FROM records WHERE live AND layout = ?"
        return self._all(query, (WHOLE,))

    def has_windows(self) -> bool:
        return bool(self._all("SELECT 1 FROM roots WHERE crops LIMIT 1"))

    def dead_rows(self) -> list[tuple[int, int, int]]:
        """Segment, first row and count of the records that no file needs."""
        return self._all("SELECT segment_id, first_row, row_count FROM records WHERE live = 0")

    def rows_under(self, root: Root, inner: bytes) -> list[tuple[int, int, int]]:
        query = """SELECT segment_id, first_row, row_count FROM files
            CROSS JOIN records ON records.content = files.content WHERE live AND {}"""
        return self._within(query, root, inner)

    def faults(self) -> list[str]:
        """What is wrong with the catalog itself."""
        faults = [text for (text,) in self._all("PRAGMA integrity_check") if text != "ok"]
        faults += [
            f"a row of {row[0]} points nowhere" for row in self._all("PRAGMA foreign_key_check")
        ]
        query = """SELECT id FROM segments WHERE row_count !=
            (SELECT total(row_count) FROM records WHERE segment_id = segments.id)"""
        return faults + [f"segment {n} has rows without a record" for (n,) in self._all(query)]
