"""What a helper process does for an `add`: it reads small files, several to a message."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from steerdex.collection.ingest.reader import Outcome, Reader, Task
from steerdex.collection.roots.walk import size_of
from steerdex.indexer.decoding import OverBudget, leave_large_pictures
from steerdex.indexer.extraction import extract
from steerdex.store.catalog import Catalog
from steerdex.store.segments import in_one_block

_LARGEST_FILE = 24 << 20
_MOST_SECONDS = 0.05  # then what is left goes back, for whichever core is free


def read_small(folder: Path, tasks: Sequence[Task]) -> list[Outcome]:
    """The outcomes of the first few tasks. There are none if the parent must read the first."""
    reader, outcomes = _reader_of(folder), []
    deadline = time.monotonic() + _MOST_SECONDS
    with suppress(OverBudget):
        for task in tasks:
            if not task.stamp or size_of(task.stamp) > _LARGEST_FILE:
                break
            if (outcome := reader.read(task)).is_transient or outcome.upgrade_failure:
                break
            outcomes.append(outcome)
            if time.monotonic() > deadline:
                break
    made = [records for it in outcomes for records in it.records]
    reader.committed(made)  # the parent looks after them now
    joined = iter(in_one_block(made))
    return [it._replace(records=[next(joined) for _ in it.records]) for it in outcomes]


@cache
def _reader_of(folder: Path) -> Reader:
    leave_large_pictures()
    catalog = Catalog(folder)
    return Reader(catalog, partial(extract, settings=catalog.settings))
