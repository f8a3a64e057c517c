"""Connections that write, and the making of a catalog."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, insert

from steerdex.store import schema
from steerdex.store.catalog import Catalog
from steerdex.store.database import BUSY_SECONDS, CATALOG_NAME
from steerdex.store.files import DRAFT_SUFFIX, sync_folder
from steerdex.store.settings import FORMAT_VERSION, Settings
from steerdex.store.tracking import stamp_state

CATALOG_DRAFT = f"catalog{DRAFT_SUFFIX}"
_PRAGMAS = (
    "synchronous=EXTRA",  # a commit is durable before the files that it replaces are deleted
    "fullfsync=ON",  # macOS otherwise leaves the data in the drive's cache
    "cache_spill=OFF",  # spilling would lock readers out until the transaction ends
    "cache_size=-32768",  # KiB. Content hashes scatter a commit's rows over all the pages.
    "temp_store=MEMORY",
)


@contextmanager
def connect(path: Path | str, *, foreign_keys: bool) -> Iterator[Connection]:
    with _engine(str(path), foreign_keys).connect() as connection:
        yield connection


@lru_cache(maxsize=8)  # It holds no connection, but the statements that it has compiled.
def _engine(path: str, foreign_keys: bool) -> Engine:
    # The driver's own transactions would leave DDL outside, so they are begun explicitly.
    arguments = {"isolation_level": None, "timeout": BUSY_SECONDS}
    url = URL.create("sqlite", database=path)
    engine = create_engine(url, connect_args=arguments, poolclass=NullPool)

    # For each connection, because SQLAlchemy replaces one that Ctrl-C has interrupted.
    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _: object) -> None:
        for pragma in (f"foreign_keys={foreign_keys:d}", *_PRAGMAS):
            driver.execute(f"PRAGMA {pragma}")

    return engine


def driver_of(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


@contextmanager
def migrated(path: Path | str, version: int = FORMAT_VERSION) -> Iterator[Connection]:
    """A transaction in which a catalog, new or old, has been given the tables of a format."""
    from steerdex import migrations

    with connect(path, foreign_keys=False) as connection, connection.begin():
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrations.upgrade(connection, version)
        yield connection


def vouch_for(folder: Path, connection: Connection, serial: int = 0) -> None:
    """Give a catalog that was made or migrated the checksums of the rows that it has."""
    catalog = Catalog(folder, driver_of(connection))
    stamp_state(connection, catalog, catalog.actual_checksums(), serial)


@contextmanager
def drafted(folder: Path, version: int = FORMAT_VERSION) -> Iterator[Connection]:
    """A catalog with empty tables. It counts for nothing until `install_draft`."""
    drop_draft(folder)
    with migrated(folder / CATALOG_DRAFT, version) as connection:
        connection.exec_driver_sql("PRAGMA cache_spill=ON")  # it has no readers
        yield connection


def drop_draft(folder: Path) -> None:
    for leftover in folder.glob(f"{CATALOG_DRAFT}*"):
        leftover.unlink()


def install_draft(folder: Path) -> None:
    for suffix in ("journal", "wal", "shm"):  # SQLite would apply the old catalog's to the new one
        (folder / f"{CATALOG_NAME}-{suffix}").unlink(missing_ok=True)
    os.replace(folder / CATALOG_DRAFT, folder / CATALOG_NAME)
    sync_folder(folder)


def insert_state(folder: Path, connection: Connection, settings: Settings) -> None:
    values = {"settings": settings.to_json(), "home": os.fsencode(folder.parent)}
    first = insert(schema.state).values(format_version=FORMAT_VERSION, generation="", decoders="")
    connection.execute(first.values(**values))
