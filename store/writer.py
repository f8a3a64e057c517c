"""The one writer of an index.

Data is written before the reference to it, and the reference is dropped before the data. So a
crash at any moment leaves at worst a file that nothing refers to, for the next writer to sweep.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from steerdex.store.catalog import Catalog
from steerdex.store.changes import Changes
from steerdex.store.connections import connect
from steerdex.store.creation import create_catalog, prepare_folder, upgrade_catalog
from steerdex.store.database import CATALOG_NAME, explain, is_index
from steerdex.store.detour import detour_from, detoured, end_detours
from steerdex.store.diagnosis import diagnosing
from steerdex.store.errors import DamagedCatalogError, FormatError, storage_error
from steerdex.store.files import DATA_FOLDER, is_data_file
from steerdex.store.ledger import Ledger, Seal
from steerdex.store.locking import locked
from steerdex.store.reserve import keep_reserve, release_reserve
from steerdex.store.restoring import restore
from steerdex.store.settings import FORMAT_VERSION, Settings
from steerdex.store.snapshot import Snapshot
from steerdex.store.soundness import verify_catalog, verify_not_replaced, verify_small_tables
from steerdex.store.strays import set_aside
from steerdex.store.tracking import Tracker

_LONGEST_LEDGER = 2  # times the catalog's size. A new one is shorter than the catalog.


class Writer:
    """Made by `writing`, which holds the lock."""

    def __init__(self, folder: Path, catalog: Catalog, connection: Connection) -> None:
        self.folder = folder
        self.data = folder / DATA_FOLDER
        self.catalog = catalog
        self.settings = catalog.settings
        self.restored: list[str] = []  # what was wrong with the catalog or the ledger
        self._connection = connection
        self._ledger = Ledger(folder)
        self._snapshot: Snapshot | None = None
        self._verified: str | None = None  # the last generation that was read in full
        self._keeps_reserve = True

    def snapshot(self) -> Snapshot:
        self._snapshot = Snapshot.of(self.catalog, self._snapshot)
        return self._snapshot

    def verify(self) -> None:
        """Read the whole catalog, before relying on it for what cannot be undone."""
        if self._verified != (generation := self.catalog.generation()):
            verify_catalog(self.catalog)
            self._verified = generation

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        self._settle_ledger()
        with self._connection.begin():
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            changes = Changes(self.folder, self._connection)
            tracker = Tracker(self._connection, changes.catalog)
            yield changes
            # A transaction that changed nothing writes nothing, and disturbs no reader.
            if not changes.finish():
                return
            tracker.finish()
            self._ledger.append(changes.catalog.commit(), tracker.changes())
            tracker.forget()
        self._ledger.seal(self._seal())
        if self._keeps_reserve:
            self.keep_reserve()

    def _settle_ledger(self) -> None:
        """Have it end with the catalog's commit, whatever failed before."""
        seal, commit = self._ledger.last_seal(), self.catalog.commit()
        if seal and seal.commit == commit:
            return
        verify_not_replaced(self.catalog, survey := self._ledger.survey())
        if commit in survey.ends:
            self._ledger.cut_back(survey.ends[commit])
            self._ledger.seal(self._seal())
        else:
            self.renew_ledger()

    def _seal(self) -> Seal:
        return Seal(self.catalog.commit(), self.catalog.fingerprint())

    def renew_ledger(self) -> None:
        """Replace its history by the rows that there are now."""
        self.verify()
        catalog = self.catalog
        rows = ((table, None, row) for table in catalog.tables() for row in catalog.rows(table))
        with catalog.consistent():
            self._ledger.start_anew(catalog.commit(), rows)
        self._ledger.seal(self._seal())

    def sweep(self) -> None:
        """Delete the files that the catalog does not name."""
        self._snapshot = None
        self._settle_ledger()  # or it might name them
        named, present = self.catalog.file_names(), set(os.listdir(self.data))
        if not named <= present:  # it may be the catalog that is wrong
            return
        for name in filter(is_data_file, present - named - {it.name for it in detoured(self.data)}):
            # Windows keeps a file that a reader has mapped. The next writer tries again.
            with suppress(OSError):
                os.unlink(self.data / name)
        end_detours(self.data, named)

    @contextmanager
    def detour(self) -> Iterator[None]:
        """Publish on another disk. The next sweep that has room brings those files here."""
        own = self.data
        try:
            with detour_from(own) as self.data:
                yield
        finally:
            self.data = own

    def vacuum(self) -> None:
        """Shrink the catalog, if enough of it is free to be worth locking readers out."""
        with self._connection.begin():
            run = self._connection.exec_driver_sql
            free, pages = (
                run(f"PRAGMA {n}").scalar_one() for n in ("freelist_count", "page_count")
            )
            if free > pages / 4:
                run("VACUUM")

    def spend_reserve(self) -> None:
        """For work that frees room. The reserve is made again when this writer is done."""
        self._keeps_reserve = False
        release_reserve(self.folder)

    def keep_reserve(self) -> None:
        self._keeps_reserve = True
        keep_reserve(self.folder, sum(segment.file.size for segment in self.catalog.segments()))

    @contextmanager
    def session(self) -> Iterator[None]:
        """Verify and tidy before the work. Tidy after it too, unless it has found damage."""
        if self._ledger.last_seal() == (seal := self._seal()):
            verify_small_tables(self.catalog)
        else:  # something else has changed the file, or a writer has crashed
            self.verify()
            if seal.commit.serial and seal.commit not in (survey := self._ledger.survey()).ends:
                verify_not_replaced(self.catalog, survey)
                set_aside(self.data, self.catalog.file_names())  # it may still be another copy
            self._settle_ledger()
            self._ledger.seal(seal)
        self._ledger.drop_draft()
        self.sweep()
        is_sound = True
        try:
            if not self.catalog.commit().serial:
                self._first_commit()
            with diagnosing(self.folder), explaining(self.folder):
                yield
                self._shorten_ledger()
        except DamagedCatalogError:
            is_sound = False
            raise
        finally:
            if is_sound:
                self.sweep()
                self.keep_reserve()

    def _first_commit(self) -> None:
        """From this one on, a ledger is expected. It mends what format 1 made of numpy numbers."""
        with self.transaction() as changes:
            changes.put_roots(changes.catalog.roots().values())
            changes.set_state(settings=self.settings.to_json())

    def _shorten_ledger(self) -> None:
        with suppress(OSError):  # for want of room, say. The long one serves too.
            length, size = map(os.path.getsize, (self._ledger.path, self.catalog.path))
            if length > _LONGEST_LEDGER * size:
                self.renew_ledger()


@contextmanager
def writing(
    folder: Path,
    create: Settings | None = None,
    *,
    must_be_new: bool = False,
    wait: float = -1,
    repair: bool = False,
    use_reserve: bool = False,
) -> Iterator[Writer]:
    """Hold the index for writing. With `create`, make it if need be. An old one is migrated.

    A damaged catalog is refused, or with `repair` rebuilt. `use_reserve` is for a full disk.
    """
    needs_no_catalog = repair if is_index(folder) else create
    if not needs_no_catalog:
        with Catalog(folder) as catalog:
            catalog.state()  # refuse a missing or newer index before touching it
    with explaining(folder), ExitStack() as stack:
        prepare_folder(folder)
        stack.enter_context(locked(folder, wait))
        if create and not is_index(folder):
            create_catalog(folder, create)
        elif must_be_new:
            raise FormatError(f"{folder} is an index already; delete it, or use another --index")
        if use_reserve:
            release_reserve(folder)
        restored = restore(folder) if repair else []
        catalog = stack.enter_context(Catalog(folder))
        if catalog.state().format_version < FORMAT_VERSION:
            upgrade_catalog(catalog)
        connection = stack.enter_context(connect(folder / CATALOG_NAME, foreign_keys=True))
        writer = Writer(folder, catalog, connection)
        writer.restored = restored
        if use_reserve:
            writer.spend_reserve()
        with writer.session():
            yield writer


@contextmanager
def explaining(folder: Path) -> Iterator[None]:
    """Put a failure to write in a user's terms."""
    try:
        yield
    except DBAPIError as error:
        assert isinstance(error.orig, sqlite3.Error)
        raise explain(error.orig, folder) from error
    except sqlite3.Error as error:
        raise explain(error, folder) from error
    except OSError as error:
        advice = "make room or allow writing there, or choose another place with --index"
        raise storage_error(f"write the index {folder}", error, advice) from error
