"""The changes that one transaction can make to the catalog, as SQLAlchemy statements."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Table,
    bindparam,
    column,
    delete,
    insert,
    select,
    table,
    text,
    update,
)
from sqlalchemy.dialects import sqlite

from steerdex.store.catalog import IS_NEEDED, LACKS_RECORDS, Catalog, within
from steerdex.store.connections import driver_of
from steerdex.store.files import Manifest
from steerdex.store.layouts import root_layouts
from steerdex.store.roots import Root
from steerdex.store.rows import FileRow
from steerdex.store.schema import files, filtered, records, roots, segments, state, superseded
from steerdex.store.segments import Records
from steerdex.store.tracking import temporary_names

# Two things hold at every commit: a record is live while a file needs it, and a file that lacks a
# record has no stamp, so the next scan reads it. Triggers note each content that either may have
# stopped holding for, so that no change can forget to.
_TOUCHED = table("touched", column("content"))
_REPLACED = table("replaced", column("segment_id"))  # so that a merge need not list all its rows
_OLD, _NEW = (", ".join(root_layouts(row)) for row in ("old", "new"))
_NEW_LAYOUTS = f"UPDATE ON roots WHEN ({_OLD}) IS NOT ({_NEW})"
_TOUCH = "INSERT INTO touched"
_TRIGGERS = {
    "file_added": ("INSERT ON files", f"{_TOUCH} VALUES (new.content)"),
    "file_changed": ("UPDATE OF content ON files", f"{_TOUCH} VALUES (old.content), (new.content)"),
    "file_dropped": ("DELETE ON files", f"{_TOUCH} VALUES (old.content)"),
    "record_added": ("INSERT ON records", f"{_TOUCH} VALUES (new.content)"),
    "record_moved": ("UPDATE OF segment_id ON records", f"{_TOUCH} VALUES (new.content)"),
    "rows_superseded": (
        "UPDATE OF segment_id ON records WHEN old.segment_id NOT IN replaced",
        "INSERT INTO superseded VALUES (old.segment_id, old.first_row, old.row_count)",
    ),
    "record_lost": ("DELETE ON records WHEN old.live", f"{_TOUCH} VALUES (old.content)"),
    "new_layouts": (_NEW_LAYOUTS, f"{_TOUCH} SELECT content FROM files WHERE root_id = new.id"),
    # A picture may have been too large to be read whole, and have tiles now.
    "new_chance": (
        _NEW_LAYOUTS,
        "UPDATE files SET stamp = NULL WHERE root_id = new.id AND reason NOT NULL",
    ),
    "new_reading": (
        "UPDATE ON roots WHEN (old.bands, old.pages) != (new.bands, new.pages)",
        "UPDATE files SET stamp = NULL WHERE root_id = new.id",
    ),
}
_SETTLE = (
    update(records)
    .where(records.c.content.in_(select(_TOUCHED)), text(f"live != {IS_NEEDED}"))
    .values(live=~records.c.live),
    update(files)
    .where(files.c.content.in_(select(_TOUCHED)), files.c.stamp.is_not(None), text(LACKS_RECORDS))
    .values(stamp=None),
    delete(_TOUCHED),
)


class Changes:
    """`catalog` reads the state with the changes so far."""

    def __init__(self, folder: Path, connection: Connection) -> None:
        self._connection = connection
        self._driver = driver_of(connection)
        self._changes_before = self._driver.total_changes
        self.catalog = Catalog(folder, self._driver)
        if _TOUCHED.name not in temporary_names(connection):
            define = connection.exec_driver_sql
            define("CREATE TEMP TABLE touched (content BLOB)")
            define("CREATE TEMP TABLE replaced (segment_id INTEGER PRIMARY KEY)")
            for name, (event, action) in _TRIGGERS.items():
                define(f"CREATE TEMP TRIGGER {name} AFTER {event} BEGIN {action}; END")

    def finish(self) -> bool:
        """Returns whether anything was changed."""
        if is_changed := self._driver.total_changes != self._changes_before:
            for statement in _SETTLE:
                self._connection.execute(statement)
        return is_changed

    def set_state(self, **values: Any) -> None:
        self._connection.execute(update(state).values(**values))

    def _put(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert or overwrite rows, whose values are in the order of the table's columns."""
        if rows:
            # Plain tuples skip the per-row work that would cost as much as SQLite's own.
            self._connection.exec_driver_sql(_upsert(table), list(rows))

    def put_roots(self, changed: Iterable[Root]) -> None:
        self._put(roots, [root_row(root) for root in changed])

    def drop_root(self, root: Root) -> None:
        self.drop_within(root, b"")
        self._connection.execute(delete(roots).where(roots.c.id == root.number))

    def put_files(self, rows: Sequence[FileRow]) -> None:
        self._put(files, rows)

    def drop_files(self, rows: Sequence[FileRow]) -> None:
        if rows:
            matches = [key == bindparam(key.name) for key in files.primary_key]
            self._connection.execute(delete(files).where(*matches), [row._asdict() for row in rows])

    def drop_within(self, root: Root, inner: bytes) -> None:
        for is_file in (True, False):
            condition, values = within(root, inner, is_file=is_file)
            self._connection.execute(delete(files).where(text(condition)), values)
        self.set_filtered(root, inner, {})

    def set_filtered(self, root: Root, inner: bytes, counts: Mapping[bytes, int]) -> None:
        """Replace the counts of what patterns left out, for the folders at or below one."""
        condition, values = within(root, inner, is_file=False)
        self._connection.execute(delete(filtered).where(text(condition)), values)
        self._put(filtered, [(root.number, *count) for count in counts.items()])

    def clear_non_picture_stamps(self) -> None:
        """Have the next scan read them again."""
        self._connection.execute(update(files).where(files.c.content.is_(None)).values(stamp=None))

    @contextmanager
    def replacing(self, numbers: Sequence[int]) -> Iterator[None]:
        """Drop these segments after the block. Records that it leaves in them are lost."""
        for number in numbers:
            self._connection.execute(insert(_REPLACED).values(segment_id=number))
        yield
        for number in numbers:
            for rows in (records, superseded, _REPLACED):
                self._connection.execute(delete(rows).where(rows.c.segment_id == number))
            self._connection.execute(delete(segments).where(segments.c.id == number))

    def add_segment(self, batch: Sequence[Records], file: Manifest, signatures: Manifest) -> None:
        """The batch's records supersede any with the same content and layout."""
        values = {"file": file.to_json(), "signatures": signatures.to_json()}
        statement = insert(segments).values(row_count=sum(map(len, batch)), **values)
        number = self._connection.execute(statement).lastrowid
        rows, first = [], 0
        for run in batch:
            rows.append((run.content, run.layout, *run.size, number, first, len(run), True))
            first += len(run)
        self._put(records, rows)

    def set_signatures(self, number: int, signatures: Manifest) -> None:
        statement = update(segments).where(segments.c.id == number)
        self._connection.execute(statement.values(signatures=signatures.to_json()))


@cache
def _upsert(table: Table) -> str:
    statement = sqlite.insert(table)
    values = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
    statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=values)
    return str(statement.compile(dialect=sqlite.dialect()))


def root_row(root: Root) -> tuple[Any, ...]:
    rules = root.rules
    patterns = json.dumps(rules.include), json.dumps(rules.exclude)
    paths = (json.dumps(sorted(map(os.fsdecode, each))) for each in (root.removed, root.mounts))
    volumes = json.dumps({os.fsdecode(folder): name for folder, name in sorted(root.volumes)})
    reading = json.dumps(rules.bands), rules.pages
    return (root.number, root.path, *patterns, rules.crops, rules.tile, *paths, *reading, volumes)
