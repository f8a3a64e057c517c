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

from steerdex.store.errors import IndexBusyError, IndexNotFoundError, StorageError
from steerdex.store.turns import turn_at

CATALOG_NAME = "catalog.sqlite"
BUSY_SECONDS = 60  # far longer than any commit or read takes
NO_LOCKS_ADVICE = (
    "its file system may have no locks, so keep the index on a local disk with --index"
)

_LOCK_FAILURES = (sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK)


class Database:
    """One connection. Each call is a short transaction, unless it is inside `consistent`."""

    def __init__(self, folder: Path, connection: sqlite3.Connection | None = None) -> None:
        """Through a writer's own `connection`, reads see what it has not committed yet."""
        self.folder = folder
        self._turn = turn_at(folder)
        with self._turn:
            self._connection = connection or _open(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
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
        with self._turn:
            try:
                return self._connection.execute(query, values).fetchall()
            except sqlite3.Error as error:
                raise explain(error, self.folder) from error

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        """SQLite has no checksums, so damage may first show as a value that makes no sense."""
        try:
            yield
        except (ValueError, TypeError, LookupError) as error:
            raise _damaged(self.folder, error) from error


def explain(error: sqlite3.Error, folder: Path) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return IndexBusyError(f"another program keeps {folder / CATALOG_NAME} locked; close it")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
        return _damaged(folder, error)
    advice = "check the free space and the permissions there"
    if code == sqlite3.SQLITE_CANTOPEN:  # SQLite does not say why
        advice = "check the permissions there, and the limit on open files (`ulimit -n`)"
    elif getattr(error, "sqlite_errorcode", 0) in _LOCK_FAILURES:
        advice = NO_LOCKS_ADVICE
    return StorageError(f"cannot use the index {folder} ({error}); {advice}")


def _damaged(folder: Path, error: Exception) -> StorageError:
    advice = "restore the index from a backup, or add the pictures to a new one"
    return StorageError(f"{folder / CATALOG_NAME} is damaged ({error}); {advice}")


def _open(folder: Path) -> sqlite3.Connection:
    path = folder / CATALOG_NAME
    if not os.path.isfile(path):
        raise IndexNotFoundError(
            f"no index at {folder}; run `idx add FOLDER`, or name one with --index"
        )
    try:
        return sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise explain(error, folder) from error
