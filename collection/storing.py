"""Commit records as a segment."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

from steerdex.collection.fitting import Projections, project_segment, publish_starting_fit, read_fit
from steerdex.indexer.landmarks import tree_of
from steerdex.store.files import Manifest
from steerdex.store.rows import FileRow, Run
from steerdex.store.segments import Records, Segment, publish_segment
from steerdex.store.versions import current_format
from steerdex.store.writer import Writer


class Published(NamedTuple):
    """A segment's files, which the catalog does not name yet."""

    batch: Sequence[Records]
    segment: Manifest
    signatures: Manifest


def commit(
    writer: Writer,
    batch: Sequence[Records],
    files: Sequence[FileRow] = (),
    replacing: Sequence[int] = (),
    fit: Manifest | None = None,
    *,
    by_detour: bool = False,
) -> None:
    """Publish `batch` as a segment, then make it, `files` and the replacement true at once."""
    published = first_fit = None
    if batch:
        current = writer.catalog.state().fit
        fit = fit or current or publish_starting_fit(writer)
        projections, first_fit = read_fit(writer, fit), None if current else fit
        with writer.detour() if by_detour else nullcontext():
            published = publish(writer, batch, projections)
    enter(writer, published, files, replacing, first_fit)


def publish(writer: Writer, batch: Sequence[Records], projections: Projections) -> Published:
    """This leaves the catalog alone, so any thread may do it."""
    segment = publish_segment(writer.data, batch, writer.settings, tree_of)
    return Published(batch, segment, project_segment(writer, projections, segment))


def enter(
    writer: Writer,
    published: Published | None,
    files: Sequence[FileRow] = (),
    replacing: Sequence[int] = (),
    first_fit: Manifest | None = None,
) -> None:
    with writer.transaction() as changes, changes.replacing(replacing):
        if published:
            changes.add_segment(*published)
        if first_fit:
            changes.set_state(fit=first_fit.to_json())
        changes.put_files(files)


def new_runs(writer: Writer, segment: Segment, runs: Sequence[Run]) -> list[Run]:
    """Those of a foreign segment that the index lacks, or has only outdated."""
    catalog = writer.catalog
    if segment.format == current_format(writer.settings):
        return [run for run in runs if run.layout not in catalog.current_layouts(run.content)]
    return [
        run
        for run in runs
        if all(own.layout != run.layout for own in catalog.runs_of(run.content, include_dead=True))
    ]
