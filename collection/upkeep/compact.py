"""Free all the room that can be freed."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import itemgetter

from steerdex.collection.fitting import refit
from steerdex.collection.reports import CompactReport
from steerdex.collection.rewriting import groups_of, rewrite
from steerdex.store.detour import detoured
from steerdex.store.errors import DamagedIndexError, NoRoomError, StorageError
from steerdex.store.files import size_on_disk
from steerdex.store.writer import Writer, explaining


def compact(writer: Writer) -> CompactReport:
    writer.verify()
    before, size = len(writer.catalog.segments()), size_on_disk(writer.folder)
    if not _fits(writer, _compact_fully):
        # Each step now makes room for the next, and the rest is done if there is room for it.
        writer.spend_reserve()
        for number in _wasteful_segments(writer):
            _shrink(writer, number)
        _fits(writer, _compact_fully)
    _refuse_detours(writer)
    writer.keep_reserve()
    return CompactReport(before, len(writer.catalog.segments()), size, size_on_disk(writer.folder))


def _fits(writer: Writer, step: Callable[[Writer], None]) -> bool:
    """The error is let go before the sweep, since it keeps files mapped, and so their room."""
    with suppress(NoRoomError), explaining(writer.folder):
        step(writer)
        return True
    writer.sweep()
    return False


def _compact_fully(writer: Writer) -> None:
    wasteful = _wasteful_segments(writer)
    for group in reversed(groups_of(writer.catalog.segments(), writer.settings)):
        if len(group) > 1 or group[0] in wasteful:
            rewrite(writer, group, include_dead=False)
    if writer.catalog.state().fit:
        refit(writer)
    writer.sweep()
    writer.vacuum()
    writer.renew_ledger()


def _shrink(writer: Writer, number: int) -> None:
    step = partial(rewrite, numbers=[number], include_dead=False)
    if _fits(writer, step):
        return
    _refuse_detours(writer)  # one at a time
    try:
        with explaining(writer.folder):
            step(writer, by_detour=True)
    except DamagedIndexError:
        raise
    except StorageError as error:
        # Its rest, and the journal of the change.
        size = _wasteful_segments(writer).get(number, 0) + 2 * writer.catalog.path.stat().st_size
        raise NoRoomError(
            f"compacting {writer.folder} needs {_megabytes(size)} of free space for a moment; free "
            "that much, remove more pictures first, or compact the index on another disk"
        ) from error


def _refuse_detours(writer: Writer) -> None:
    if files := [it for it in detoured(writer.data).values() if it.exists()]:
        size = _megabytes(sum(it.stat().st_size for it in files))
        raise NoRoomError(
            f"{size} of {writer.folder} wait in {files[0].parent} for space; leave them there, "
            "stop the programs that use the index or free that much, and compact again"
        )


def _megabytes(size: int) -> str:
    return f"{math.ceil(size / 1e6):,} MB"


def _wasteful_segments(writer: Writer) -> dict[int, int]:
    """Those with rows that no file needs, and the bytes of their rest. The least is first."""
    dead: Counter[int] = Counter()
    for number, _, rows in writer.catalog.dead_rows():
        dead[number] += rows
    kept = {
        number: (file.size + signatures.size) * (rows - dead[number]) // max(1, rows)
        for number, rows, file, signatures in writer.catalog.segments()
        if number in dead
    }
    return dict(sorted(kept.items(), key=itemgetter(1)))
