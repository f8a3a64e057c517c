"""Verify an index, and rebuild what is damaged."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from steerdex.adding import Effort, Intake
from steerdex.fitting import (
    publish_provisional_fit,
    publish_signatures,
    read_fit,
    refit,
    refit_if_stale,
)
from steerdex.native.threads import in_parallel
from steerdex.places import as_path
from steerdex.reports import CheckReport, ScanReport, Skipped
from steerdex.scanning import Task
from steerdex.store.catalog import CATALOG_NAME, Catalog, Run
from steerdex.store.errors import DamagedIndexError
from steerdex.store.files import MappedFile
from steerdex.store.segments import Records, Segment
from steerdex.store.snapshot import Snapshot
from steerdex.store.trees import are_sound
from steerdex.store.writer import Writer
from steerdex.storing import commit

_TREE_BYTES_AT_ONCE = 1 << 20  # they stay in the cache


def check(catalog: Catalog) -> CheckReport:
    faults = [f"{catalog.folder / CATALOG_NAME}: {fault}" for fault in catalog.faults()]
    if faults:
        return CheckReport(faults, [], [])
    damage = _damage(Snapshot.of(catalog))
    lost = [Skipped(as_path(task.path), "is not described yet") for task in _undescribed(catalog)]
    return CheckReport([f"{file.path} {fault}" for file, fault in damage.items()], [], lost)


def repair(writer: Writer, effort: Effort) -> CheckReport:
    catalog = writer.catalog
    if catalog.faults():
        writer.reindex()
        if catalog.faults():
            return check(catalog)
    snapshot = writer.snapshot()
    damage = _damage(snapshot)
    # Searches fail on a damaged fit until the refit, so they never see the stand-in's signatures.
    is_unfit = snapshot.fit_file in damage
    fit = publish_provisional_fit(writer, []) if is_unfit else catalog.state().fit
    for segment in snapshot.segments:
        assert fit is not None
        if segment.file in damage:
            runs = catalog.runs_in(segment.number)
            commit(writer, list(_salvage(segment, runs)), replacing=[segment], fit=fit)
        elif segment.signature_file in damage and not is_unfit:
            signatures = publish_signatures(writer, read_fit(writer, fit), segment.file.manifest)
            with writer.transaction() as changes:
                changes.set_signatures(segment.number, signatures)
    if is_unfit:
        refit(writer)
    report, tasks = ScanReport(), _undescribed(catalog)
    Intake(writer, report, Counter()).run(iter(tasks), len(tasks), effort)
    if is_unfit and tasks:
        refit(writer)
    refit_if_stale(writer)
    return CheckReport(
        [], [f"{file.path} {fault}" for file, fault in damage.items()], report.skipped
    )


def _damage(snapshot: Snapshot) -> dict[MappedFile, str]:
    segments = {segment.file: segment for segment in snapshot.segments}

    def fault_of(file: MappedFile) -> str | None:
        try:
            file.verify()
            if segment := segments.get(file):
                trees = segment.column("trees")
                step = max(1, _TREE_BYTES_AT_ONCE // trees.itemsize)
                if not all(are_sound(trees[i : i + step]) for i in range(0, len(trees), step)):
                    return "has trees whose bounds do not fit their points"
        except DamagedIndexError as error:
            return error.fault
        return None

    faults = in_parallel(fault_of, snapshot.files)
    return {file: fault for file, fault in zip(snapshot.files, faults, strict=True) if fault}


def _salvage(segment: Segment, runs: list[Run]) -> Iterator[Records]:
    for run in runs:
        with suppress(DamagedIndexError):
            [records] = segment.read([run])
            if are_sound(records.columns["trees"]):
                yield records


def _undescribed(catalog: Catalog) -> list[Task]:
    with catalog.consistent():
        rows = catalog.files_lacking_records()
        roots = catalog.roots(row.root_id for row in rows)
    return [Task(roots[row.root_id], row.folder, row.name, None, True) for row in rows]
