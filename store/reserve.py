"""Room kept on the disk, because freeing room takes room: a journal, and a segment's copy."""

import os
from contextlib import suppress
from pathlib import Path

from steerdex.store.database import CATALOG_NAME

RESERVE_NAME = "steerdex.reserve"

_MOST_FOR_A_SEGMENT = 4 << 20
_STEP = 128 << 10  # bytes. A small change to the index then leaves the file alone.


def keep_reserve(folder: Path, largest_segment: int) -> None:
    """As much of it as the disk has room for."""
    with suppress(OSError), open(folder / RESERVE_NAME, "ab", buffering=0) as file:
        # One catalog's size for SQLite's journal, and one for the ledger.
        wanted = 2 * os.path.getsize(folder / CATALOG_NAME)
        wanted += min(largest_segment, _MOST_FOR_A_SEGMENT)
        wanted += -wanted % _STEP
        if file.tell() > wanted:
            file.truncate(wanted)
        while file.tell() < wanted:
            file.write(os.urandom(_STEP))  # zeros would take no room on a disk that compresses


def release_reserve(folder: Path) -> None:
    (folder / RESERVE_NAME).unlink(missing_ok=True)
