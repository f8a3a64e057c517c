"""Save what only a catalog knows, the settings, roots and paths, from one that is damaged."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, update

from steerdex.store import schema
from steerdex.store.catalog import root_of
from steerdex.store.changes import root_row
from steerdex.store.checksums import SCHEMA, Row
from steerdex.store.connections import driver_of, insert_state, migrated
from steerdex.store.database import NONSENSE, explain
from steerdex.store.errors import DamagedCatalogError, DamagedIndexError, FormatError
from steerdex.store.files import DATA_FOLDER, Manifest, MappedFile
from steerdex.store.roots import Root
from steerdex.store.rows import FileRow, have_types
from steerdex.store.settings import Settings
from steerdex.store.strays import manifest_of, rows_in

_PAGE_SIZE, _PAGE_COUNT = slice(16, 18), slice(28, 32)  # in SQLite's header


def salvage(folder: Path, connection: Connection, sources: Sequence[Path]) -> int:
    """Fill an empty catalog, and count its paths. Where sources differ, the first counts."""
    with TemporaryDirectory() as scratch:
        sources = [_with_schema(it, Path(scratch, it.name)) for it in sources]
        return _save(folder, connection, sources)


def _with_schema(source: Path, copy: Path) -> Path:
    """If its first page is lost, a copy with that of a new catalog, whose tables begin alike."""
    if not source.exists() or any(_readable([source], SCHEMA, "1")):
        return source
    with migrated(":memory:", 1) as fresh:
        as_made = driver_of(fresh).serialize()
    with closing(sqlite3.connect(":memory:")) as vacuumed:  # which moves them
        vacuumed.deserialize(as_made)
        vacuumed.execute("VACUUM")
        models = as_made, vacuumed.serialize()
    shutil.copyfile(source, copy)
    for model in models:
        page = bytearray(model[: int.from_bytes(model[_PAGE_SIZE])])
        page[_PAGE_COUNT] = bytes(4)  # SQLite then goes by the file's size
        with open(copy, "r+b") as file:
            file.write(page)
        if any(have_types(FileRow, [it]) for it in _readable([copy], "files", "1", "2", "3")):
            break
    return copy


def _save(folder: Path, connection: Connection, sources: Sequence[Path]) -> int:
    _save_state(folder, connection, list(_readable(sources, "state", "1")))
    driver, roots, paths = driver_of(connection), dict[int, Root](), set[bytes]()
    for row in _readable(sources, "roots", "1"):
        # A root whose rules are beyond reading is still worth having.
        for values in (row, row[:2] + root_row(Root(0, b""))[2:]):
            with suppress(*NONSENSE):
                if (root := root_of(*values)).path not in paths:
                    paths.add(roots.setdefault(root.number, root).path)
    for values in map(root_row, roots.values()):
        driver.execute(f"INSERT INTO roots VALUES ({','.join('?' * len(values))})", values)
    # Without stamps, the next scan compares every file with its row.
    files = (
        FileRow(*row)._replace(stamp=None)
        for row in _readable(sources, "files", "1", "2", "3")
        if have_types(FileRow, [row]) and row[0] in roots
    )
    return driver.executemany("INSERT OR IGNORE INTO files VALUES (?,?,?,?,?,?,?)", files).rowcount


def _save_state(folder: Path, connection: Connection, states: list[Row]) -> None:
    stated: list[Settings] = []
    values: dict[str, bytes | str] = {}
    for _, _, settings, home, _, fit, *_ in (it for it in reversed(states) if len(it) >= 6):
        with suppress(*NONSENSE):
            stated.insert(0, Settings.from_json(settings))
        if isinstance(home, bytes) and b"\0" not in home:
            values["home"] = home
        with suppress(DamagedIndexError, *NONSENSE):
            file = MappedFile(folder / DATA_FOLDER, Manifest.from_json(fit))
            if file.has_its_checksum():
                values["fit"] = manifest_of(Path(file.path)).to_json()
    insert_state(folder, connection, _settings(folder, stated))
    if values:
        connection.execute(update(schema.state).values(**values))


def _settings(folder: Path, stated: list[Settings]) -> Settings:
    """Those that a segment's columns bear out. Segments of format 1 do not state theirs."""
    is_any_read = False
    for path in sorted((folder / DATA_FOLDER).glob("segment-*")):
        with suppress(DamagedIndexError, *NONSENSE):
            segment = manifest_of(path)
            is_any_read, own = True, segment.attributes.get("settings")
            guesses = [Settings(**own)] if own else [*stated, Settings(), Settings.of("paper")]
            for settings in guesses:
                if rows_in(segment, settings) is not None:
                    return settings
    if is_any_read:
        raise FormatError(
            f"the settings of the index {folder} are lost with its catalog; "
            "restore that from a backup, or add the pictures to a new index"
        )
    return stated[0] if stated else Settings()


def _readable(sources: Sequence[Path], table: str, *key: str) -> Iterator[Row]:
    """A table's rows up to a damaged page, and then from its end back to one."""
    for path in filter(Path.exists, sources):
        for order in ("ASC", "DESC"):
            try:
                with closing(sqlite3.connect(path)) as source:
                    source.text_factory = lambda text: text.decode(errors="replace")
                    source.execute("PRAGMA writable_schema=ON")  # bear with a cut, or a bad schema
                    terms = ",".join(f"{column} {order}" for column in key)
                    yield from source.execute(f"SELECT * FROM {table} NOT INDEXED ORDER BY {terms}")
                break
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not isinstance(failure := explain(error, path.parent), DamagedCatalogError):
                    raise failure from error
