"""Note every row that a transaction changes, for the checksums and the ledger.

Triggers do it, made from the tables that there are, so that no change and no new table can forget.
"""

import os
from collections.abc import Iterator, Mapping

from sqlalchemy import Connection, update

from steerdex.store import schema
from steerdex.store.catalog import Catalog
from steerdex.store.checksums import MODULUS, STATE, checksum_of, checksums_text
from steerdex.store.ledger import Change

_EVENTS = {"INSERT": ("new",), "UPDATE": ("old", "new"), "DELETE": ("old",)}


class Tracker:
    """For one transaction, which `catalog` reads with its changes so far."""

    def __init__(self, connection: Connection, catalog: Catalog) -> None:
        self._connection = connection
        self._catalog = catalog
        self._checksums = catalog.checksums()
        self._widths: dict[str, int] = {}
        known = temporary_names(connection)
        for table in catalog.tables():
            if table != STATE:
                self._widths[table] = len(columns := catalog.columns(table))
                if f"changed_{table}" not in known:
                    self._watch(table, columns)

    def _watch(self, table: str, columns: list[str]) -> None:
        """A row of `changed_TABLE` says which of the two rows there are, and then holds both."""
        run = self._connection.exec_driver_sql
        both = ", ".join(f"{side}_{name}" for side in ("old", "new") for name in columns)
        run(f"CREATE TEMP TABLE changed_{table} (has_old, has_new, {both})")
        for event, sides in _EVENTS.items():
            flags = [f"{side in sides:d}" for side in ("old", "new")]
            values = [
                f'{side}."{name}"' if side in sides else "NULL"
                for side in ("old", "new")
                for name in columns
            ]
            run(
                f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN "
                f"INSERT INTO changed_{table} VALUES ({', '.join(flags + values)}); END"
            )

    def changes(self) -> Iterator[Change]:
        yield from self._changed_rows()
        yield STATE, None, tuple(self._catalog.state_row().values())

    def forget(self) -> None:
        for table in self._widths:
            self._connection.exec_driver_sql(f"DELETE FROM changed_{table}")

    def _changed_rows(self) -> Iterator[Change]:
        for table, width in self._widths.items():
            for row in self._catalog.rows(f"changed_{table}"):
                old = row[2 : 2 + width] if row[0] else None
                new = row[2 + width :] if row[1] else None
                if old != new:
                    yield table, old, new

    def finish(self) -> None:
        """Give the state its next serial, and the checksums of the rows as they are now."""
        sums = dict(self._checksums)
        for table, old, new in self._changed_rows():
            change = (checksum_of([new]) if new else 0) - (checksum_of([old]) if old else 0)
            sums[table] = (sums[table] + change) % MODULUS
        stamp_state(self._connection, self._catalog, sums, self._catalog.state_row()["serial"] + 1)


def temporary_names(connection: Connection) -> set[str]:
    """The tables and triggers that earlier transactions made, unless they were rolled back."""
    return set(connection.exec_driver_sql("SELECT name FROM temp.sqlite_master").scalars())


def stamp_state(
    connection: Connection, catalog: Catalog, checksums: Mapping[str, int], serial: int
) -> None:
    """The last change of every commit."""
    values = {"serial": serial, "generation": os.urandom(8).hex()}
    text = checksums_text(catalog.state_row() | values, checksums)
    connection.execute(update(schema.state).values(**values, checksums=text))
