"""Whether a catalog and its ledger are sound. Each function raises what is wrong."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from steerdex.store.catalog import Catalog
from steerdex.store.checksums import SCHEMA, Row
from steerdex.store.connections import driver_of, migrated
from steerdex.store.database import damaged
from steerdex.store.errors import DamagedCatalogError, DamagedIndexError
from steerdex.store.files import DATA_FOLDER, MappedFile
from steerdex.store.ledger import Ledger, Survey
from steerdex.store.records import Column
from steerdex.store.rows import FileRow, Run
from steerdex.store.segments import Segment
from steerdex.store.strays import manifest_of, rows_in

_LARGE_TABLES = ("files", "records", "filtered")  # no command needs to read all of these


def verify_catalog(catalog: Catalog) -> None:
    """Read every row, and every entry of SQLite's indexes."""
    with catalog.consistent():
        has_checksums = bool(catalog.checksums())
        catalog.verify_file()
        if has_checksums:
            catalog.verify_rows([SCHEMA, *catalog.tables()])
        else:
            with catalog.parsing():
                _verify_without_checksums(catalog)
        catalog.verify_references()
    catalog.verify_header()


def verify_small_tables(catalog: Catalog) -> None:
    with catalog.consistent():
        catalog.verify_rows([SCHEMA, *(it for it in catalog.tables() if it not in _LARGE_TABLES)])


def verify_runs(catalog: Catalog, segment: Segment) -> None:
    """What the catalog says of a segment's rows must be what the segment says."""
    runs = catalog.runs_in(segment.number, include_dead=True)
    spans = [(first, rows) for n, first, rows in catalog.superseded_rows() if n == segment.number]
    end = 0
    for first, rows in sorted([*spans, *((it.first_row, it.rows) for it in runs)]):
        end = end + rows if first == end and rows >= 0 else -1
    if end != segment.rows or not _are_in(segment, runs):
        raise damaged(catalog.folder, f"the records of segment {segment.number} are wrong")


def _are_in(segment: Segment, runs: Sequence[Run]) -> bool:
    if (stated := segment.runs()) is not None:
        return set(runs) <= set(stated)
    keys = segment.column(Column.KEYS)
    return all(
        (key["content"].tobytes(), *key["size"]) == (run.content, run.width, run.height)
        for run in runs
        for key in keys[run.first_row : run.first_row + min(1, run.rows)]
    )


def verify_ledger(catalog: Catalog) -> None:
    """For a sound catalog. One that has had no commit with a ledger need not have one yet."""
    ledger = Ledger(catalog.folder)
    with catalog.consistent():
        commit, survey = catalog.commit(), ledger.survey()
        verify_not_replaced(catalog, survey)
    if commit.serial and commit not in survey.ends:
        fault = "is damaged or out of date" if ledger.path.exists() else "is missing"
        raise DamagedIndexError(ledger.path, fault)


def verify_not_replaced(catalog: Catalog, survey: Survey) -> None:
    if survey.sealed > catalog.commit().serial:
        raise DamagedCatalogError(catalog.path, "is an older copy than the rest of the index")
    if is_of_another_index(catalog, survey):
        raise DamagedCatalogError(catalog.path, "belongs to another index")


def is_of_another_index(catalog: Catalog, survey: Survey) -> bool:
    """Whether it has nothing in common with a whole ledger, or with the data files."""
    if not survey.is_whole or catalog.commit() in survey.ends:
        return False
    data = catalog.folder / DATA_FOLDER
    named, present = catalog.file_names(), {it.name for it in data.glob("*.h5")}
    return bool(named and present) and named.isdisjoint(present)


def _verify_without_checksums(catalog: Catalog) -> None:
    """Format 1 has none. All that can be is compared with something else."""
    state = catalog.state()
    with migrated(":memory:", state.format_version) as connection:
        fresh = Catalog(catalog.folder, driver_of(connection))
        for table in (SCHEMA, "alembic_version"):
            if _words(catalog.rows(table)) != _words(fresh.rows(table)):
                raise damaged(catalog.folder, "its schema is wrong")
    catalog.roots()
    for table, kind in (("files", FileRow), ("records", Run)):
        for row in catalog.rows(table):
            catalog.typed(kind, [row[: len(kind._fields)]])
    data = catalog.folder / DATA_FOLDER
    if state.fit:
        _verify_manifest(catalog, MappedFile(data, state.fit))
    for number, rows, *manifests in catalog.segments():
        file, signatures = (_verify_manifest(catalog, MappedFile(data, it)) for it in manifests)
        if not state.fit or rows_in(file.manifest, state.settings) != rows:
            raise damaged(catalog.folder, f"segment {number} does not fit the settings")
        try:
            verify_runs(catalog, Segment(number, rows, file, signatures, state.settings))
        except DamagedIndexError as error:
            if error.file != file.path:  # a damaged segment is no fault of the catalog
                raise


def _words(rows: Iterable[Row]) -> list[list[str]]:
    """Whatever order and spacing the version of SQLAlchemy gave them."""
    texts = (" ".join(map(str, row)) for row in rows)
    return sorted(sorted(re.findall(r"\w+|\S", text)) for text in texts)


def _verify_manifest(catalog: Catalog, file: MappedFile) -> MappedFile:
    if file.has_its_checksum() and vars(manifest_of(Path(file.path))) != vars(file.manifest):
        raise damaged(catalog.folder, f"the manifest of {file.manifest.name} is wrong")
    return file
