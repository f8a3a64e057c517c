"""The one writer of an index.

Data is written before the reference to it, and the reference is dropped before the data. So a
crash at any moment leaves at worst a file that nothing refers to, for the next writer to sweep.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import (
    URL,
    Connection,
    Insert,
    NullPool,
    Update,
    create_engine,
    event,
    insert,
    update,
)
from sqlalchemy.exc import DBAPIError

from steerdex.store import schema
from steerdex.store.catalog import Catalog
from steerdex.store.changes import Changes
from steerdex.store.database import BUSY_SECONDS, CATALOG_NAME, explain
from steerdex.store.errors import FormatError, StorageError, UsageError, storage_error
from steerdex.store.files import DATA_FOLDER, DRAFT_SUFFIX, is_data_file, sync_folder
from steerdex.store.locking import HOLDER_NAME, LOCK_NAME, locked
from steerdex.store.settings import FORMAT_VERSION, Settings
from steerdex.store.snapshot import Snapshot

_CATALOG_DRAFT = f"catalog{DRAFT_SUFFIX}"
_OWN_NAMES = {DATA_FOLDER, LOCK_NAME, HOLDER_NAME, _CATALOG_DRAFT, f"{_CATALOG_DRAFT}-journal"}
_PRAGMAS = (
    "synchronous=EXTRA",  # a commit is durable before the files that it replaces are deleted
    "fullfsync=ON",  # macOS otherwise leaves the data in the drive's cache
    "cache_spill=OFF",  # spilling would lock readers out until the transaction ends
    "temp_store=MEMORY",
)


class Writer:
    """Made by `writing`, which holds the lock."""

    def __init__(self, folder: Path, catalog: Catalog, connection: Connection) -> None:
        self.folder = folder
        self.data = folder / DATA_FOLDER
        self.catalog = catalog
        self.settings = catalog.settings
        self._connection = connection
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        self._snapshot = Snapshot.of(self.catalog, self._snapshot)
        return self._snapshot

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        with self._connection.begin():
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            changes = Changes(self.folder, self._connection)
            yield changes
            changes.finish()

    def sweep(self) -> None:
        """Delete the files that the catalog does not name."""
        self._snapshot = None
        fit = self.catalog.state().fit
        named = {file.name for *_, a, b in self.catalog.segments() for file in (a, b)}
        for name in set(filter(is_data_file, os.listdir(self.data))) - named - {fit and fit.name}:
            # Windows keeps a file that a reader has mapped. The next writer tries again.
            with suppress(OSError):
                os.unlink(self.data / name)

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
    """Hold the index for writing. With `create`, make it if need be. An old one is migrated."""
    if create is None or os.path.exists(folder / CATALOG_NAME):
        with Catalog(folder) as catalog:
            catalog.state()  # refuse a missing or newer index before touching it
    try:
        with ExitStack() as stack:
            _prepare(folder)
            stack.enter_context(locked(folder, wait))
            if create and not (folder / CATALOG_NAME).exists():
                _create(folder, create)
            elif must_be_new:
                raise FormatError(
                    f"{folder} is an index already; delete it, or use another --index"
                )
            catalog = stack.enter_context(Catalog(folder))
            if catalog.state().format_version < FORMAT_VERSION:
                _migrate(folder / CATALOG_NAME, update(schema.state))
            connection = stack.enter_context(_connect(folder / CATALOG_NAME, foreign_keys=True))
            writer = Writer(folder, catalog, connection)
            writer.sweep()
            stack.callback(writer.sweep)
            yield writer
    except DBAPIError as error:
        assert isinstance(error.orig, sqlite3.Error)
        raise explain(error.orig, folder) from error
    except OSError as error:
        advice = "make room or allow writing there, or choose another place with --index"
        raise storage_error(f"write the index {folder}", error, advice) from error


def _prepare(folder: Path) -> None:
    names = {path.name for path in folder.glob("[!.]*")} - _OWN_NAMES - {"lost+found"}
    data = next((folder / DATA_FOLDER).glob("[!.]*"), None)
    # The catalog is looked for last, since another writer may be making it just now.
    if (names or data) and not (folder / CATALOG_NAME).exists():
        if data and is_data_file(data.name):  # a new catalog would have all the data swept away
            raise StorageError(
                f"{folder / CATALOG_NAME} is missing; put it back, or delete {folder} to start anew"
            )
        raise UsageError(f"{folder} holds other files; give --index a new or an empty folder")
    (folder / DATA_FOLDER).mkdir(parents=True, exist_ok=True)


@contextmanager
def _connect(path: Path, *, foreign_keys: bool) -> Iterator[Connection]:
    # The driver's own transactions would leave DDL outside, so they are begun explicitly.
    arguments = {"isolation_level": None, "timeout": BUSY_SECONDS}
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args=arguments, poolclass=NullPool)

    # For each connection, because SQLAlchemy replaces one that Ctrl-C has interrupted.
    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _: object) -> None:
        for pragma in (f"foreign_keys={foreign_keys:d}", *_PRAGMAS):
            driver.execute(f"PRAGMA {pragma}")

    with engine.connect() as connection:
        yield connection


def _create(folder: Path, settings: Settings) -> None:
    draft = folder / _CATALOG_DRAFT
    for leftover in folder.glob(f"{_CATALOG_DRAFT}*"):
        leftover.unlink()
    first_state = insert(schema.state).values(
        settings=json.dumps(asdict(settings)), home=os.fsencode(folder.parent), decoders=""
    )
    _migrate(draft, first_state)
    os.replace(draft, folder / CATALOG_NAME)
    sync_folder(folder)


def _migrate(catalog: Path, set_state: Insert | Update) -> None:
    """Bring the tables and the format version up to date, in one transaction."""
    from steerdex import migrations

    with _connect(catalog, foreign_keys=False) as connection, connection.begin():
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrations.upgrade(connection)
        connection.execute(
            set_state.values(format_version=FORMAT_VERSION, generation=os.urandom(8).hex())
        )
