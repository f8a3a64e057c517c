"""The one writer of an index.

Data is written before the reference to it, and the reference is dropped before the data. So a
crash at any moment leaves at worst a file that nothing refers to, for the next writer to sweep.
"""

import json
import logging
import os
import signal
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from steerdex.store import schema
from steerdex.store.catalog import BUSY_SECONDS, CATALOG_NAME, Catalog, explain
from steerdex.store.changes import Changes
from steerdex.store.errors import FormatError, IndexBusyError, StorageError, UsageError
from steerdex.store.files import DRAFT_SUFFIX, sync_folder
from steerdex.store.settings import FORMAT_VERSION, Settings
from steerdex.store.snapshot import DATA_FOLDER, Snapshot

_LOCK_NAME = "writer.lock"
_HOLDER_NAME = "writer.txt"
_CATALOG_DRAFT = f"catalog{DRAFT_SUFFIX}"
_OWN_NAMES = {DATA_FOLDER, _LOCK_NAME, _HOLDER_NAME, _CATALOG_DRAFT, f"{_CATALOG_DRAFT}-journal"}
_OWN_FILES = ("segment-*", "signatures-*", "fit-*")
_PRAGMAS = (
    "synchronous=EXTRA",  # a commit is durable before the files that it replaces are deleted
    "cache_spill=OFF",  # spilling would lock readers out until the transaction ends
    "temp_store=MEMORY",
)


class Writer:
    """Made by `writing`, which holds the lock."""

    def __init__(self, folder: Path, catalog: Catalog, connection: Connection) -> None:
        self.folder = folder
        self.data = folder / DATA_FOLDER
        self.catalog = catalog
        self.settings = catalog.state().settings
        self._connection = connection
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        self._snapshot = Snapshot.of(self.catalog, self._snapshot)
        return self._snapshot

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        with self._connection.begin():
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            changes = Changes(self._connection)
            yield changes
            changes.finish()

    def sweep(self) -> None:
        """Delete the files that the catalog does not name."""
        self._snapshot = None
        fit = self.catalog.state().fit
        named = {file.name for *_, a, b in self.catalog.segments() for file in (a, b)}
        for pattern in _OWN_FILES:
            for path in self.data.glob(pattern):
                if path.name not in named and not (fit and path.name == fit.name):
                    # Windows keeps a file that a reader has mapped. The next writer tries again.
                    with suppress(OSError):
                        path.unlink()

    def reindex(self) -> None:
        """Rebuild SQLite's own indexes from the tables."""
        with self.transaction():
            self._connection.exec_driver_sql("REINDEX")

    def vacuum(self) -> None:
        """Shrink the catalog, if enough of it is free to be worth locking readers out."""
        with self._connection.begin():
            run = self._connection.exec_driver_sql
            free, pages = (
                run(f"PRAGMA {n}").scalar_one() for n in ("freelist_count", "page_count")
            )
            if free > pages / 4:
                run("VACUUM")


@contextmanager
def writing(
    folder: Path, create: Settings | None = None, *, must_be_new: bool = False, wait: float = -1
) -> Iterator[Writer]:
    """Hold the index for writing. With `create`, make it if it does not exist."""
    if create is None or os.path.exists(folder / CATALOG_NAME):
        with Catalog(folder) as catalog:
            catalog.state()  # refuse a missing or newer index before touching it
    try:
        with ExitStack() as stack:
            _prepare(folder)
            stack.enter_context(_locked(folder, wait))
            if create and not (folder / CATALOG_NAME).exists():
                _create(folder, create)
            elif must_be_new:
                raise FormatError(
                    f"{folder} is an index already; delete it, or use another --index"
                )
            catalog = stack.enter_context(Catalog(folder))
            connection = stack.enter_context(_connect(folder / CATALOG_NAME, foreign_keys=True))
            writer = Writer(folder, catalog, connection)
            writer.sweep()
            stack.callback(writer.sweep)
            _follow_move(writer)
            yield writer
    except DBAPIError as error:
        assert isinstance(error.orig, sqlite3.Error)
        raise explain(error.orig, folder) from error
    except OSError as error:
        raise StorageError(
            f"cannot write the index {folder}: {error.strerror or error}; "
            "make room or allow writing there, or choose another place with --index"
        ) from error


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C off until a short piece of work is done, so that the work is kept."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    previous = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if received:
            signal.raise_signal(signal.SIGINT)


def _prepare(folder: Path) -> None:
    if folder.is_dir() and not (folder / CATALOG_NAME).exists():
        names = {name for name in os.listdir(folder) if not name.startswith(".")}
        if names - _OWN_NAMES - {CATALOG_NAME, "lost+found"}:
            raise UsageError(f"{folder} holds other files; give --index a new or an empty folder")
    (folder / DATA_FOLDER).mkdir(parents=True, exist_ok=True)


@contextmanager
def _locked(folder: Path, wait: float) -> Iterator[None]:
    lock, holder = FileLock(folder / _LOCK_NAME), folder / _HOLDER_NAME
    try:
        lock.acquire(timeout=0)
    except Timeout:
        who = "another writer"
        with suppress(OSError):
            who = holder.read_text("utf-8") or who
        if wait:
            logging.getLogger("steerdex").warning("Waiting for %s, which holds %s", who, folder)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise IndexBusyError(f"{who} holds {folder}; try again when it is done") from None
    try:
        with suppress(OSError):  # a full disk must not keep `remove` and `compact` out
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        with suppress(OSError):
            holder.unlink()
        lock.release()


@contextmanager
def _connect(path: Path, *, foreign_keys: bool) -> Iterator[Connection]:
    # The driver's own transactions would leave DDL outside, so they are begun explicitly.
    arguments = {"isolation_level": None, "timeout": BUSY_SECONDS}
    url = URL.create("sqlite", database=str(path))
    with create_engine(url, connect_args=arguments, poolclass=NullPool).connect() as connection:
        for pragma in (f"foreign_keys={foreign_keys:d}", *_PRAGMAS):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        connection.commit()
        yield connection


def _create(folder: Path, settings: Settings) -> None:
    from steerdex import migrations

    draft = folder / _CATALOG_DRAFT
    for leftover in folder.glob(f"{_CATALOG_DRAFT}*"):
        leftover.unlink()
    with _connect(draft, foreign_keys=False) as connection, connection.begin():
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrations.upgrade(connection)
        first_state = schema.state.insert().values(
            format_version=FORMAT_VERSION,
            generation=os.urandom(8).hex(),
            settings=json.dumps(asdict(settings)),
            home=os.fsencode(folder.parent),
            decoders="",
        )
        connection.execute(first_state)
    os.replace(draft, folder / CATALOG_NAME)
    sync_folder(folder)


def _follow_move(writer: Writer) -> None:
    home = os.fsencode(writer.folder.parent)
    if writer.catalog.state().home != home:
        roots = writer.catalog.roots()
        with writer.transaction() as changes:
            changes.put_roots(roots.values())
            changes.set_state(home=home)
