"""Verify an index, and rebuild what is damaged."""

from dataclasses import replace
from pathlib import Path

from steerdex.collection.fitting import (
    project_segment,
    publish_starting_fit,
    read_fit,
    refit,
    refit_if_stale,
)
from steerdex.collection.ingest.batches import Ingestion, IngestOptions
from steerdex.collection.ingest.scan import Task
from steerdex.collection.paths import as_path
from steerdex.collection.reports import CheckReport, Skipped
from steerdex.collection.roots.relocation import current_roots
from steerdex.collection.storing import commit
from steerdex.collection.upkeep.strays import adopt_strays
from steerdex.native.threads import in_parallel
from steerdex.store.catalog import Catalog
from steerdex.store.diagnosis import diagnosing
from steerdex.store.errors import DamagedCatalogError, DamagedIndexError
from steerdex.store.files import DATA_FOLDER, MappedFile
from steerdex.store.records import Column
from steerdex.store.snapshot import Snapshot
from steerdex.store.soundness import verify_catalog, verify_ledger
from steerdex.store.strays import strays_in
from steerdex.store.trees import are_sound
from steerdex.store.writer import Writer

_TREE_BYTES_AT_ONCE = 1 << 20  # they stay in the cache
_NO_FIT = "fit-0000000000000000.h5"  # never exists


def check(folder: Path) -> CheckReport:
    try:
        with diagnosing(folder), Catalog(folder) as catalog:
            verify_catalog(catalog)
            return _check_the_rest(catalog)
    except DamagedCatalogError as error:
        return CheckReport([f"{error.file} {error.fault}"], [], [])


def _check_the_rest(catalog: Catalog) -> CheckReport:
    faults = [f"{it} is not in the catalog yet" for it in strays_in(catalog.folder / DATA_FOLDER)]
    try:
        verify_ledger(catalog)
    except DamagedIndexError as error:
        faults.append(f"{error.file} {error.fault}")
    lost = [Skipped(as_path(task.path), "is not described yet") for task in _undescribed(catalog)]
    return CheckReport(faults + _in_words(_damage(Snapshot.of(catalog))), [], lost)


def repair(writer: Writer, options: IngestOptions) -> CheckReport:
    """The writer has restored the catalog. This mends the data files."""
    snapshot, generation = writer.snapshot(), writer.catalog.generation()
    damage = _damage(snapshot)
    is_unfit = snapshot.fit_file in damage
    _mend_segments(writer, snapshot, damage)
    if is_unfit:
        refit(writer)
    repaired = writer.restored + _in_words(damage)
    if adopt_strays(writer):
        repaired.append(f"{writer.data} had segments that the catalog lacked; run `idx update`")
    lost = _describe_again(writer, options)
    # A fit that was made without the pictures just described is not the one that was damaged.
    if is_unfit and any(segment.file in damage for segment in snapshot.segments):
        refit(writer)
    if writer.catalog.generation() != generation:  # or the answers would change for no reason
        refit_if_stale(writer)
    return CheckReport([], repaired, lost)


def _in_words(damage: dict[MappedFile, str]) -> list[str]:
    return [f"{file.path} {fault}" for file, fault in damage.items()]


def _mend_segments(writer: Writer, snapshot: Snapshot, damage: dict[MappedFile, str]) -> None:
    """Keep each record that is sound, and give every segment sound signatures."""
    if not snapshot.fit_file:
        return
    fit = snapshot.fit_file.manifest
    if snapshot.fit_file in damage:
        # A search could still use the sound part of it, and with the stand-in's signatures.
        with writer.transaction() as changes:
            changes.set_state(fit=replace(fit, name=_NO_FIT).to_json())
        fit = publish_starting_fit(writer)
    for segment in snapshot.segments:
        if segment.file in damage:
            runs = writer.catalog.runs_in(segment.number)
            commit(writer, segment.read_sound(runs), replacing=[segment.number], fit=fit)
        elif segment.signature_file in damage:
            signatures = project_segment(writer, read_fit(writer, fit), segment.file.manifest)
            with writer.transaction() as changes:
                changes.set_signatures(segment.number, signatures)


def _describe_again(writer: Writer, options: IngestOptions) -> list[Skipped]:
    """Returns the pictures that are still lost. One that has a readable copy is not."""
    catalog, tasks = writer.catalog, _undescribed(writer.catalog)
    skipped = Ingestion(writer).run(iter(tasks), len(tasks), options).skipped
    waiting = {task.path for task in _undescribed(catalog)}
    rebuilt = {
        as_path(task.path)
        for task in tasks
        if task.path not in waiting
        and (row := catalog.file(task.root, task.folder, task.name))
        and row.content
    }
    return sorted(it for it in skipped if it.path not in rebuilt)


def _damage(snapshot: Snapshot) -> dict[MappedFile, str]:
    segments = {segment.file: segment for segment in snapshot.segments}

    def fault_of(file: MappedFile) -> str | None:
        try:
            file.verify()
            if (segment := segments.get(file)) and segment.has(Column.TREES):
                trees = segment.column(Column.TREES)
                step = max(1, _TREE_BYTES_AT_ONCE // trees.itemsize)
                if not all(are_sound(trees[i : i + step]) for i in range(0, len(trees), step)):
                    return "has trees whose bounds do not fit their points"
        except DamagedIndexError as error:
            return error.fault
        return None

    faults = in_parallel(fault_of, snapshot.files)
    return {file: fault for file, fault in zip(snapshot.files, faults, strict=True) if fault}


def _undescribed(catalog: Catalog) -> list[Task]:
    with catalog.consistent():
        rows = catalog.files_lacking_records()
        roots = current_roots(catalog, [row.root_id for row in rows])
    return [Task(roots[row.root_id], row.folder, row.name, None, True) for row in rows]
