"""Take in another index, without decoding anything."""

from dataclasses import replace
from functools import reduce

from steerdex.collection.fitting import refit
from steerdex.collection.reports import ScanReport
from steerdex.collection.rewriting import drop_superseded, merge_small_segments
from steerdex.collection.roots.map import RootMap
from steerdex.collection.roots.registration import absorb_redundant_roots
from steerdex.collection.roots.relocation import current_roots
from steerdex.collection.roots.table import RootTable
from steerdex.collection.storing import commit, new_runs
from steerdex.store.catalog import Catalog
from steerdex.store.errors import FormatError, IndexBusyError
from steerdex.store.roots import Root, Rules, lineage
from steerdex.store.snapshot import Snapshot, StaleSnapshotError
from steerdex.store.soundness import verify_catalog
from steerdex.store.writer import Writer


def merge(writer: Writer, other: Catalog) -> ScanReport:
    """Where both indexes have a picture at a path, this one's stays."""
    verify_catalog(other)
    snapshot = Snapshot.of(other)
    if snapshot.settings != writer.settings:
        raise FormatError(
            f"{other.folder} has {snapshot.settings}, and this index {writer.settings}; "
            "add its pictures here instead"
        )
    try:
        # The records go first. Until a file needs them they are unused, so a crash shows nothing.
        for segment in snapshot.segments:
            with snapshot.pinned(other):
                runs = other.runs_in(segment.number)
            commit(writer, segment.read(new_runs(writer, segment, runs)))
        with snapshot.pinned(other), writer.transaction() as changes:
            roots, theirs = RootTable(changes), RootMap(current_roots(other).values())
            _merge_roots(roots, other, theirs)
            report = _merge_files(roots, other, theirs)
            absorb_redundant_roots(roots, [root.path for root in theirs])
    except StaleSnapshotError:
        raise IndexBusyError(
            f"{other.folder} is being written; merge again when that is done"
        ) from None
    drop_superseded(writer)
    merge_small_segments(writer)
    if writer.catalog.state().fit:
        refit(writer)
    return report


def _merge_roots(roots: RootTable, other: Catalog, theirs: RootMap) -> None:
    """Where both indexes have pictures, no later scan may drop what either of them had."""
    ours, merged = RootMap(roots), {}
    for path in sorted({root.path for root in (*ours, *theirs)}):
        owners = (ours.owner(path), roots.catalog), (theirs.owner(path), other)
        sides = [
            it.as_root(0)
            for it, catalog in owners
            if it and (not it.inner or catalog.has_pictures(*it))
        ]
        merged[path] = reduce(_either, sides)
    for path, root in merged.items():
        roots.put(replace(root, number=roots.root_at(path).number, path=path))


def _merge_files(roots: RootTable, other: Catalog, theirs: RootMap) -> ScanReport:
    report, numbered = ScanReport(), {root.number: root for root in roots}
    for root in theirs:
        for rows in other.files_under(root, b""):
            new = []
            for row in (roots.row_at(root.locate(it.inner), it) for it in rows):
                own = roots.catalog.file(numbered[row.root_id], row.folder, row.name)
                if own and (own.content or not row.content):
                    report.unchanged += row.content is not None
                else:
                    # What the other index could not read, the decoders here may.
                    new.append(row if row.content else row._replace(stamp=None))
                    report.added += row.content is not None
            roots.changes.put_files(new)
    return report


def _either(first: Root, second: Root) -> Root:
    """A root that takes whatever either takes."""
    removed = frozenset(
        inner
        for inner in first.removed | second.removed
        if all(root.removed.intersection(lineage(inner)) for root in (first, second))
    )
    rules = _either_rules(first.rules, second.rules)
    mounts = first.mounts | second.mounts
    volumes = frozenset((dict(second.volumes) | dict(first.volumes)).items())
    return replace(first, rules=rules, removed=removed, mounts=mounts, volumes=volumes)


def _either_rules(first: Rules, second: Rules) -> Rules:
    include = (*first.include, *second.include) if first.include and second.include else ()
    exclude = tuple(glob for glob in first.exclude if glob in second.exclude)
    return replace(
        first,
        include=tuple(dict.fromkeys(include)),
        exclude=exclude,
        crops=first.crops or second.crops,
        tile=first.tile or second.tile,
    )
