"""The catalog as tables, whichever they are, and whether they are as a writer left them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_digest

from steerdex.store.checksums import SCHEMA, STATE, Row, checksum_of, checksums_text
from steerdex.store.database import BUSY_SECONDS, Database, damaged, refuse_newer

_LARGEST_HASHED = 16 << 20  # bytes, which take a few milliseconds
_WRITE_VERSION_AT, _NEWEST_WRITE_VERSION = 18, 2  # in SQLite's header


class Tables(Database):
    def tables(self) -> list[str]:
        return [name for kind, name, *_ in self.rows(SCHEMA) if kind == "table"]

    def columns(self, table: str) -> list[str]:
        return [name for (name,) in self._all("SELECT name FROM pragma_table_info(?)", (table,))]

    def rows(self, table: str) -> Iterator[Row]:
        """One at a time, so a table's size costs no memory."""
        query = f'SELECT * FROM "{table}" NOT INDEXED'
        if table == SCHEMA:  # without what VACUUM and ANALYZE change
            query = f"SELECT type, name, tbl_name, sql FROM {SCHEMA} WHERE name NOT GLOB 'sqlite_*'"
        with self._reading():
            # `yield from` would close the cursor later, when the connection may be gone.
            for row in self._execute(query):  # noqa: UP028
                yield row

    def state_row(self) -> dict[str, Any]:
        """As it is, unverified."""
        with self._turn, self._reading(), self.parsing():
            cursor = self._execute(f"SELECT * FROM {STATE}")
            [row] = cursor.fetchall()
            return {name: value for (name, *_), value in zip(cursor.description, row, strict=True)}

    def _verified_state(self) -> tuple[dict[str, Any], dict[str, int]]:
        """The row of `state`, and each table's checksum. Format 1 has none."""
        row = self.state_row()
        with self.parsing():
            refuse_newer(self.folder, version := row["format_version"])
            if version == 1 and "checksums" not in row:
                return row, {}
            return row, dict(_verified_checksums(**row))

    def checksums(self) -> dict[str, int]:
        return self._verified_state()[1]

    def actual_checksums(self) -> dict[str, int]:
        return {table: checksum_of(self.rows(table)) for table in (SCHEMA, *self.tables())}

    def verify_rows(self, tables: Iterable[str]) -> None:
        with self.consistent():
            checksums = self.checksums()
            for table in tables if checksums else ():
                if table != STATE and checksum_of(self.rows(table)) != checksums.get(table):
                    raise damaged(self.folder, f"the table {table} does not match its checksum")

    def verify_file(self) -> None:
        """SQLite's pages and indexes."""
        [(verdict,)] = self._all("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise damaged(self.folder, verdict)
        # Recent versions of SQLite pass an empty index that they then cannot read.
        with self.parsing():
            for kind, name, table, definition in list(self.rows(SCHEMA)):
                if kind == "index":
                    condition = definition.partition(" WHERE ")[2] or "1"
                    self._all(
                        f'SELECT 1 FROM "{table}" INDEXED BY "{name}" WHERE {condition} LIMIT 1'
                    )

    def fingerprint(self) -> bytes:
        """Eight bytes that change with the file. For the writer, between transactions."""
        status = self.path.stat()
        if status.st_size > _LARGEST_HASHED:
            return xxh3_64_digest(b"%d %d" % (status.st_size, status.st_mtime_ns))
        with self._turn:  # closing the file drops all of this process's locks on it
            return xxh3_64_digest(self.path.read_bytes())

    def verify_header(self) -> None:
        """One wrong byte there has SQLite refuse every change, and say nothing to readers."""
        with self._turn:
            self._all("PRAGMA busy_timeout=0")
            try:
                self._execute("BEGIN").execute(f"DELETE FROM {STATE} WHERE 0")
            except sqlite3.Error as error:
                # Only then is it safe: closing the file drops all of this process's locks on it.
                if error.sqlite_errorcode == sqlite3.SQLITE_READONLY:
                    with open(self.path, "rb") as file:
                        if file.read(_WRITE_VERSION_AT + 1)[-1] > _NEWEST_WRITE_VERSION:
                            raise damaged(self.folder, "its header forbids writing") from error
            finally:
                self._connection.rollback()
                self._all(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")


@lru_cache(maxsize=8, typed=True)  # a command reads the same state many times
def _verified_checksums(**state: Any) -> dict[str, int]:
    checksums = json.loads(state["checksums"])
    if state["checksums"] != checksums_text(state, checksums):
        raise ValueError(f"the table {STATE} does not match its checksum")
    return checksums
