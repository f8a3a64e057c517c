"""Room kept on the disk, because freeing room takes room: a journal, and a segment's copy."""

import os
from contextlib import suppress
from pathlib import Path

from steerdex.store.database import CATALOG_NAME

RESERVE_NAME = "steerdex.reserve"

_EMPTY_CATALOG = 64 << 10  # bytes, most of which no change touches
_SLIGHT_SIZE = 4 << 20  # A smaller index can spare the room to copy its segments.
_STEP = 32 << 10  # bytes. A small change to the index then leaves the file alone.


def keep_reserve(folder: Path, data_size: int) -> None:
    """As much of it as the disk has room for."""
    with suppress(OSError), open(folder / RESERVE_NAME, "ab", buffering=0) as file:
        # The catalog's rows once for SQLite's journal, and once for the ledger.
        wanted = 2 * max(os.path.getsize(folder / CATALOG_NAME) - _EMPTY_CATALOG, _STEP)
        wanted += max(0, min(data_size, _SLIGHT_SIZE - data_size))
        wanted += -wanted % _STEP
        if file.tell() > wanted:
            file.truncate(wanted)
        while file.tell() < wanted:
            file.write(os.urandom(_STEP))  # zeros would take no room on a disk that compresses


def release_reserve(folder: Path) -> None:
    (folder / RESERVE_NAME).unlink(missing_ok=True)
