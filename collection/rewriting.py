"""Rewrite segments, to keep them few and to free the rows that nothing needs."""

import math
from collections import defaultdict
from collections.abc import Iterable

from steerdex.collection.storing import commit
from steerdex.store.rows import Run, SegmentRow
from steerdex.store.segments import Records, Segment
from steerdex.store.settings import Settings
from steerdex.store.soundness import verify_runs
from steerdex.store.versions import format_of
from steerdex.store.writer import Writer

_LARGEST_SEGMENT = 768 << 20  # bytes rewritten at a time, which is the room that compacting needs
# Segments of one order of length are merged, so a record is rewritten a few times at most.
_MERGED_AT_ONCE = 8
_TOLERATED_SHARE = 1 / 8  # of superseded rows. Fewer are not worth rewriting a segment for.

Sources = dict[Segment, list[Run]]


def merge_small_segments(writer: Writer) -> None:
    """Unneeded records are kept: a file that is still to be read may turn out to have one."""
    while crowded := crowded_group(writer):
        rewrite(writer, crowded, include_dead=True)


def crowded_group(writer: Writer) -> list[int]:
    """The numbers of some segments that are due to be merged, if any are."""
    tiers = defaultdict(list)
    for segment in writer.catalog.segments():
        if segment.file.size < _LARGEST_SEGMENT / 4:
            version = format_of(segment.file, writer.settings).version
            tiers[version, int(math.log(max(1, segment.rows), _MERGED_AT_ONCE))].append(segment)
    crowded = (tier for tier in tiers.values() if len(tier) >= _MERGED_AT_ONCE)
    groups = (group for tier in crowded for group in groups_of(tier, writer.settings))
    return next((group for group in groups if len(group) > 1), [])


def drop_superseded(writer: Writer, share: float = _TOLERATED_SHARE) -> None:
    """Rewrite each segment of which at least that share is superseded."""
    superseded = writer.catalog.superseded_counts()
    for number, rows, *_ in writer.catalog.segments():
        if number in superseded and superseded[number] >= share * rows:
            rewrite(writer, [number], include_dead=True)


def groups_of(segments: Iterable[SegmentRow], settings: Settings) -> list[list[int]]:
    """The segments' numbers, in groups that can each become one segment."""
    groups: list[list[SegmentRow]] = []
    for segment in sorted(segments, key=lambda it: it.file.size):
        for group in groups:
            has_room = sum(it.file.size for it in (*group, segment)) <= _LARGEST_SEGMENT
            if has_room and format_of(group[0].file, settings) == format_of(segment.file, settings):
                group.append(segment)
                break
        else:
            groups.append([segment])
    return [[segment.number for segment in group] for group in groups]


def rewrite(
    writer: Writer, numbers: list[int], *, include_dead: bool, by_detour: bool = False
) -> None:
    """Replace the segments by one."""
    batch = records_in(sources_of(writer, numbers, include_dead=include_dead))
    commit(writer, batch, replacing=numbers, by_detour=by_detour)
    del batch  # a deleted file takes its room for as long as it is mapped
    writer.sweep()


def sources_of(writer: Writer, numbers: list[int], *, include_dead: bool) -> Sources:
    sources = {}
    for segment in writer.snapshot().segments:
        if segment.number in numbers:
            verify_runs(writer.catalog, segment)  # a record that damage hides would be dropped
            sources[segment] = writer.catalog.runs_in(segment.number, include_dead=include_dead)
    return sources


def records_in(sources: Sources) -> list[Records]:
    return [records for segment, runs in sources.items() for records in segment.read(runs)]
