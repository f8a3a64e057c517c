"""Free all the room that can be freed."""

from collections import Counter
from contextlib import suppress

from steerdex.collection.fitting import refit
from steerdex.collection.reports import CompactReport
from steerdex.collection.rewriting import groups_of, rewrite
from steerdex.store.errors import NoRoomError
from steerdex.store.files import size_on_disk
from steerdex.store.writer import Writer, explaining


def compact(writer: Writer) -> CompactReport:
    writer.verify()
    before, size = len(writer.catalog.segments()), size_on_disk(writer.folder)
    try:
        _compact_fully(writer)
    except NoRoomError:
        # Each step now makes room for the next, and the rest is done if there is room for it.
        writer.spend_reserve()
        writer.sweep()
        for number in _wasteful_segments(writer):
            rewrite(writer, [number], include_dead=False)
        with suppress(NoRoomError):
            _compact_fully(writer)
        writer.sweep()
    writer.keep_reserve()
    return CompactReport(before, len(writer.catalog.segments()), size, size_on_disk(writer.folder))


def _compact_fully(writer: Writer) -> None:
    with explaining(writer.folder):
        wasteful = set(_wasteful_segments(writer))
        for group in reversed(groups_of(writer.catalog.segments(), writer.settings)):
            if len(group) > 1 or group[0] in wasteful:
                rewrite(writer, group, include_dead=False)
        if writer.catalog.state().fit:
            refit(writer)
        writer.sweep()
        writer.vacuum()
        writer.renew_ledger()


def _wasteful_segments(writer: Writer) -> list[int]:
    """Those with rows that no file needs. The one with the least to copy is first."""
    dead: Counter[int] = Counter()
    for number, _, rows in writer.catalog.dead_rows():
        dead[number] += rows
    kept = {it.number: it.rows - dead[it.number] for it in writer.catalog.segments()}
    return sorted(dead, key=kept.__getitem__)
