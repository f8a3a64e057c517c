"""The changes that one transaction can make to the catalog."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, text, update
from sqlalchemy.dialects.sqlite import insert

from steerdex.store.catalog import IS_ASKED_FOR, FileRow, within
from steerdex.store.files import Manifest
from steerdex.store.roots import Root
from steerdex.store.schema import files, records, roots, segments, state
from steerdex.store.segments import Records

# A record is live while a file needs it. Triggers note each content whose need may have changed,
# so that no change can forget to.
_NOTE_CONTENTS = (
    "TABLE IF NOT EXISTS touched (content BLOB)",
    *(
        f"TRIGGER IF NOT EXISTS {name} AFTER {event} BEGIN INSERT INTO touched {contents}; END"
        for name, event, contents in (
            ("file_added", "INSERT ON files", "VALUES (new.content)"),
            ("file_changed", "UPDATE ON files", "VALUES (old.content), (new.content)"),
            ("file_dropped", "DELETE ON files", "VALUES (old.content)"),
            (
                "rules_changed",
                "UPDATE ON roots WHEN old.crops != new.crops OR old.tile != new.tile",
                "SELECT content FROM files WHERE root_id = new.id",
            ),
        )
    ),
)
_MARK_LIVE = f"""UPDATE records SET live = NOT live
    WHERE content IN (SELECT content FROM touched) AND live != EXISTS (
        SELECT 1 FROM files JOIN roots ON roots.id = root_id WHERE files.content = records.content
        AND {IS_ASKED_FOR})"""


class Changes:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        for statement in _NOTE_CONTENTS:
            connection.exec_driver_sql(f"CREATE TEMP {statement}")

    def finish(self) -> None:
        self._connection.exec_driver_sql(_MARK_LIVE)
        self._connection.exec_driver_sql("DELETE FROM touched")
        self.set_state(generation=os.urandom(8).hex())

    def set_state(self, **values: Any) -> None:
        self._connection.execute(update(state).values(**values))

    def _put(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert or overwrite rows, whose values are in the order of the table's columns."""
        if rows:
            statement = insert(table)
            values = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
            statement = statement.on_conflict_do_update(
                index_elements=table.primary_key, set_=values
            )
            # Plain tuples skip the per-row work that would cost as much as SQLite's own.
            self._connection.exec_driver_sql(str(statement.compile(self._connection)), list(rows))

    def put_roots(self, changed: Iterable[Root]) -> None:
        self._put(roots, [_root_row(root) for root in changed])

    def drop_root(self, root: Root) -> None:
        self.drop_within(root, b"")
        self._connection.execute(delete(roots).where(roots.c.id == root.number))

    def put_files(self, rows: Sequence[FileRow]) -> None:
        self._put(files, rows)

    def drop_files(self, rows: Sequence[FileRow]) -> None:
        if rows:
            matches = [column == bindparam(column.name) for column in files.primary_key]
            self._connection.execute(delete(files).where(*matches), [row._asdict() for row in rows])

    def drop_within(self, root: Root, inner: bytes) -> None:
        for is_file in (True, False):
            condition, values = within(root, inner, is_file=is_file)
            self._connection.execute(delete(files).where(text(condition)), values)

    def distrust_root(self, root: Root) -> None:
        """Have the next scan read the root's files again."""
        self._distrust(files.c.root_id == root.number)

    def distrust_skipped(self) -> None:
        self._distrust(files.c.content.is_(None))

    def _distrust(self, condition: Any) -> None:
        self._connection.execute(update(files).where(condition).values(stamp=None))

    def add_segment(self, batch: Sequence[Records], file: Manifest, signatures: Manifest) -> None:
        """The batch's records take the place of any with the same content and layout."""
        values = {"file": file.to_json(), "signatures": signatures.to_json()}
        statement = insert(segments).values(row_count=sum(map(len, batch)), **values)
        number = self._connection.execute(statement).lastrowid
        rows, first = [], 0
        for run in batch:
            rows.append((run.content, run.layout, *run.size, number, first, len(run), True))
            first += len(run)
        self._put(records, rows)
        self._connection.exec_driver_sql(
            "INSERT INTO touched SELECT content FROM records WHERE segment_id = ?", (number,)
        )

    def drop_segment(self, number: int) -> None:
        """Records that are still in it are lost, so files that need one must be read again."""
        lost = records.select().where(records.c.segment_id == number, records.c.live)
        self._distrust(files.c.content.in_(lost.with_only_columns(records.c.content)))
        self._connection.execute(delete(records).where(records.c.segment_id == number))
        self._connection.execute(delete(segments).where(segments.c.id == number))

    def set_signatures(self, number: int, signatures: Manifest) -> None:
        statement = update(segments).where(segments.c.id == number)
        self._connection.execute(statement.values(signatures=signatures.to_json()))


def _root_row(root: Root) -> tuple[Any, ...]:
    rules = root.rules
    patterns = json.dumps(rules.include), json.dumps(rules.exclude)
    paths = (json.dumps(sorted(map(os.fsdecode, each))) for each in (root.removed, root.mounts))
    return (root.number, root.path, *patterns, rules.crops, rules.tile, *paths)
