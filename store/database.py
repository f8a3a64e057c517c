"""A connection that reads the catalog's file, and its failures in a user's terms.

Changes go through SQLAlchemy (see `changes`). Reads use `sqlite3` itself, because importing
SQLAlchemy takes as long as the rest of a one-shot search.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from steerdex.store.errors import (
    DamagedCatalogError,
    FormatError,
    IndexBusyError,
    IndexNotFoundError,
    NoRoomError,
    StorageError,
)
from steerdex.store.files import DATA_FOLDER, STRAY_SUFFIX, is_data_file
from steerdex.store.settings import FORMAT_VERSION
from steerdex.store.turns import turn_at

CATALOG_NAME = "catalog.sqlite"
LEDGER_NAME = "steerdex.ledger"
BUSY_SECONDS = 60  # far longer than any commit or read takes
NO_LOCKS_ADVICE = (
    "its file system may have no locks, so keep the index on a local disk with --index"
)
# What comes of using a damaged value.
NONSENSE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)

_LOCK_FAILURES = (sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK)
_ROOM_FAILURES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)  # a quota gives the second
_DAMAGE = (
    sqlite3.SQLITE_OK,  # the driver's own complaint, of text that is not UTF-8
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
)
_LONGEST_SIGN = 100


class Database:
    """One connection. Each call is a short transaction, unless it is inside `consistent`."""

    def __init__(
        self, folder: Path, connection: sqlite3.Connection | None = None, name: str = CATALOG_NAME
    ) -> None:
        """Through a writer's own `connection`, reads see what it has not committed yet."""
        self.folder = folder
        self.path = folder / name
        self._turn = turn_at(folder)
        self._cursors = WeakSet[sqlite3.Cursor]()
        with self._turn:
            self._connection = connection or _open(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            # One that a traceback holds would keep the file open, which Windows cannot replace.
            for cursor in self._cursors:
                cursor.close()
            self._connection.close()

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

    def _all(self, query: str, values: Any = ()) -> list[Any]:
        with self._turn, self._reading():
            return self._execute(query, values).fetchall()

    def _execute(self, query: str, values: Any = ()) -> sqlite3.Cursor:
        self._cursors.add(cursor := self._connection.cursor())
        return cursor.execute(query, values)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise explain(error, self.folder) from error

    @contextmanager
    def parsing(self) -> Iterator[None]:
        try:
            yield
        except NONSENSE as error:
            raise damaged(self.folder, error) from error


def explain(error: Exception, folder: Path) -> Exception:
    extended = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK)
    code = extended & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return IndexBusyError(f"another program keeps {folder / CATALOG_NAME} locked; close it")
    if code in _DAMAGE:
        return damaged(folder, error)
    advice = "check the free space and the permissions there"
    if code == sqlite3.SQLITE_CANTOPEN:  # SQLite does not say why
        advice = "check the permissions there, and the limit on open files (`ulimit -n`)"
    elif code == sqlite3.SQLITE_READONLY:
        advice = "check the permissions there, or run `idx check --repair`"
    elif extended in _LOCK_FAILURES:
        advice = NO_LOCKS_ADVICE
    kind = NoRoomError if extended in _ROOM_FAILURES else StorageError
    return kind(f"cannot use the index {folder} ({error}); {advice}")


def damaged(folder: Path, sign: object) -> DamagedCatalogError:
    words = ascii(" ".join(str(sign).split())[:_LONGEST_SIGN])[1:-1]  # it may quote damaged bytes
    return DamagedCatalogError(folder / CATALOG_NAME, f"is damaged ({words})")


def refuse_newer(folder: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise FormatError(
            f"the index {folder} has format version {version}, and this steerdex reads up to "
            f"version {FORMAT_VERSION}; upgrade steerdex, or if no later one has written to it, "
            "run `idx check --repair`"
        )


def is_index(folder: Path) -> bool:
    """One that has lost its catalog is an index too."""
    if any(os.path.exists(folder / name) for name in (CATALOG_NAME, LEDGER_NAME)):
        return True
    try:
        with os.scandir(folder / DATA_FOLDER) as entries:
            return any(is_data_file(it.name.replace(STRAY_SUFFIX, ".h5")) for it in entries)
    except OSError:
        return False


def _open(path: Path) -> sqlite3.Connection:
    if not is_index(path.parent):
        raise IndexNotFoundError(
            f"no index at {path.parent}; run `idx add FOLDER`, or name one with --index"
        )
    if not os.path.isfile(path):
        raise DamagedCatalogError(path, "is missing")
    try:
        return sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise explain(error, path.parent) from error
