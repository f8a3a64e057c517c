"""Make the catalog sound again: from the ledger, or failing that from whatever can be read."""

import os
import shutil
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path

from steerdex.store.catalog import Catalog
from steerdex.store.connections import (
    CATALOG_DRAFT,
    drafted,
    driver_of,
    drop_draft,
    install_draft,
    vouch_for,
)
from steerdex.store.database import CATALOG_NAME, refuse_newer
from steerdex.store.errors import DamagedCatalogError, DamagedIndexError, FormatError
from steerdex.store.files import DATA_FOLDER
from steerdex.store.ledger import Ledger, Survey
from steerdex.store.rows import Commit
from steerdex.store.salvage import salvage
from steerdex.store.settings import FORMAT_VERSION
from steerdex.store.soundness import is_of_another_index, verify_catalog, verify_ledger
from steerdex.store.strays import set_aside

_DAMAGED_NAME = "catalog.damaged"  # a catalog that was only salvaged is kept, for other tools
_REPLAYED_NAME = "replayed.draft"
_ADVICE = "run `idx update`, and `idx add` for any folder that `idx status` lacks"


def restore(folder: Path) -> list[str]:
    """Returns what was wrong. Segments that the catalog may have lost are left as strays."""
    ledger, faults, needs_rebuilding = Ledger(folder), [], False
    try:
        with Catalog(folder) as catalog:
            _verify(catalog, ledger)
    except DamagedIndexError as error:
        faults.append(f"{error.file} {error.fault}")
        needs_rebuilding = isinstance(error, DamagedCatalogError)
    if needs_rebuilding:  # not sooner: the error keeps files mapped, which Windows cannot rename
        faults += _rebuild(folder, ledger, ledger.survey())
    if faults:
        ledger.path.unlink(missing_ok=True)  # the writer makes it anew
    with Catalog(folder) as catalog:
        if faults or _missing_files(catalog):
            set_aside(folder / DATA_FOLDER, catalog.file_names())
    return faults


def _verify(catalog: Catalog, ledger: Ledger) -> None:
    try:
        catalog.state()
    except FormatError as error:
        if _is_version_damaged(catalog, ledger):
            raise DamagedCatalogError(catalog.path, "has a damaged format version") from error
        raise
    verify_catalog(catalog)
    verify_ledger(catalog)


def _is_version_damaged(catalog: Catalog, ledger: Ledger) -> bool:
    """A later release would have left checksums, and a sound file with a generation of its own."""
    state, commits = catalog.state_row(), ledger.survey().ends
    if not commits:
        return "checksums" not in state
    if any(it.version > FORMAT_VERSION for it in commits):
        return False
    catalog.verify_file()
    generation = state.get("generation")
    return not isinstance(generation, str) or any(it.generation == generation for it in commits)


def _rebuild(folder: Path, ledger: Ledger, survey: Survey) -> list[str]:
    """The ledger stays until the new catalog is in place, and that has a later serial."""
    last, own = next(reversed(survey.ends), None), _commit_of(folder, survey)
    known = max(survey.sealed, own.serial if own else 0)
    sources = [folder / CATALOG_NAME]
    try:
        if last:
            refuse_newer(folder, last.version)
            is_true = _replay(folder, ledger, last)
            # A catalog that cannot tell its serial may know more than a damaged ledger.
            is_doubtful = not (survey.is_whole or own)
            is_latest = last.serial >= known and not (is_doubtful and sources[0].exists())
            if is_true and is_latest:
                with Catalog(folder, name=CATALOG_DRAFT) as replayed:
                    names, lacks_files = replayed.file_names(), _missing_files(replayed)
                if not (lacks_files and _is_whole(folder)):  # or the data was put back with it
                    set_aside(folder / DATA_FOLDER, names)
                    install_draft(folder)
                doubt = f"{ledger.path} may lack the last changes; {_ADVICE}"
                return [doubt] if is_doubtful else []
            os.replace(folder / CATALOG_DRAFT, replayed_path := folder / _REPLAYED_NAME)
            sources = [replayed_path] if is_latest else [*sources, replayed_path]
        with drafted(folder) as connection:
            files = salvage(folder, connection, sources)
            vouch_for(folder, connection, known + 1)
        with suppress(FileNotFoundError):
            shutil.copyfile(folder / CATALOG_NAME, folder / _DAMAGED_NAME)
        set_aside(folder / DATA_FOLDER)
        install_draft(folder)
    finally:
        drop_draft(folder)
        (folder / _REPLAYED_NAME).unlink(missing_ok=True)
    return [f"{ledger.path} could not replace it, and {files:,} of its paths were saved; {_ADVICE}"]


def _replay(folder: Path, ledger: Ledger, last: Commit) -> bool:
    """Build the draft. Returns False if a writer had worked on damaged rows."""
    with drafted(folder, last.version) as connection:
        driver = driver_of(connection)
        draft = Catalog(folder, driver)

        @cache
        def statements(table: str) -> tuple[str, str]:
            columns = draft.columns(table)
            match = " AND ".join(f'"{name}" IS ?' for name in columns)
            values = ",".join("?" * len(columns))
            return f"DELETE FROM {table} WHERE {match}", f"REPLACE INTO {table} VALUES ({values})"

        for table, *rows in ledger.changes(last):
            for statement, row in zip(statements(table), rows, strict=True):
                with suppress(sqlite3.IntegrityError):  # the checksums will tell
                    if row:
                        driver.execute(statement, row)
        try:
            draft.verify_rows(draft.tables())
            draft.verify_references()
        except DamagedCatalogError:
            return False
        vouch_for(folder, connection, last.serial + 1)
    return True


def _commit_of(folder: Path, survey: Survey) -> Commit | None:
    with suppress(DamagedCatalogError, FormatError), Catalog(folder) as catalog:
        return None if is_of_another_index(catalog, survey) else catalog.commit()
    return None


def _is_whole(folder: Path) -> bool:
    """Whether the catalog in place is sound, and has all its data files."""
    with suppress(DamagedCatalogError, FormatError), Catalog(folder) as catalog:
        verify_catalog(catalog)
        return not _missing_files(catalog)
    return False


def _missing_files(catalog: Catalog) -> set[str]:
    return catalog.file_names().difference(os.listdir(catalog.folder / DATA_FOLDER))
