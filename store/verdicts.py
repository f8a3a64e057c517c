"""Remember what was learned by decoding files. It is no part of the index, and may be deleted.

It lies in the user's cache folder, so an index that is read-only or busy has one too. A cache that
cannot be read or written only costs time.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash
from platformdirs import user_cache_path

from steerdex.store.turns import turn_at

_WAIT_SECONDS = 1
_UNSAVED = 256  # verdicts that an interruption may lose


class Verdicts:
    """JSON values by key, for one index and one version of the rules."""

    def __init__(self, index: Path, version: int) -> None:
        name = xxhash.xxh3_64_hexdigest(os.fsencode(index))
        self.path = user_cache_path("steerdex") / "proofs" / f"{name}-{version}.sqlite"
        self._known: dict[bytes, str] = {}
        self._unsaved: list[tuple[bytes, str]] = []
        if os.path.exists(self.path):
            with suppress(OSError, sqlite3.Error), self._database() as database:
                rows = database.execute("SELECT key, CAST(value AS BLOB), checksum FROM verdicts")
                sound = (it for it in rows if it[2] == _checksum(*it[:2]))
                self._known = {key: value.decode() for key, value, _ in sound}

    def __contains__(self, key: bytes) -> bool:
        return key in self._known

    def __getitem__(self, key: bytes) -> Any:
        return json.loads(self._known[key])

    def __setitem__(self, key: bytes, value: Any) -> None:
        self._known[key] = text = json.dumps(value)
        self._unsaved.append((key, text))
        if len(self._unsaved) >= _UNSAVED:
            self.save()

    def save(self) -> None:
        rows = [(key, text, _checksum(key, text.encode())) for key, text in self._unsaved]
        self._unsaved = []
        if not rows:
            return
        with suppress(OSError, sqlite3.Error):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._database() as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, value, checksum)"
                )
                database.executemany("REPLACE INTO verdicts VALUES (?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                turn_at(self.path),
                closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as database,
                database,
            ):
                yield database
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # damaged, not busy
                self.path.unlink()
            raise


def _checksum(key: object, value: object) -> bytes:
    return xxhash.xxh3_64_digest(repr((key, value)).encode())
