"""The catalog's checksums, since SQLite has none.

A table's checksum is the sum of its rows' checksums. So a commit updates it from the rows that it
changes, and a damaged row leaves it wrong even once that row is changed or deleted.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from xxhash import xxh3_64_intdigest

STATE, SCHEMA = "state", "sqlite_master"
MODULUS = 1 << 64

Row = tuple[Any, ...]


def checksum_of(rows: Iterable[Row]) -> int:
    return sum(xxh3_64_intdigest(ascii(row).encode()) for row in rows) % MODULUS


def checksums_text(state: Mapping[str, Any], tables: Mapping[str, int]) -> str:
    """What the row of `state` must hold as `checksums`: the other tables', and one of all that."""
    values = sorted(it for it in state.items() if it[0] != "checksums")
    others = {name: tables[name] for name in sorted(tables) if name != STATE}
    return json.dumps({**others, STATE: checksum_of([(values, others)])})
