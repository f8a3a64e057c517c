"""Take in another index, without decoding anything."""

from dataclasses import replace
from itertools import count

from steerdex.fitting import refit
from steerdex.places import RootMap
from steerdex.reports import ScanReport
from steerdex.rooting import hand_over
from steerdex.store.catalog import Catalog, FileRow
from steerdex.store.errors import FormatError, IndexBusyError
from steerdex.store.roots import Rules
from steerdex.store.snapshot import Snapshot
from steerdex.store.writer import Writer
from steerdex.storing import commit, merge_small_segments


def merge(writer: Writer, other: Catalog) -> ScanReport:
    """Where both indexes list a path, this one's picture stays."""
    snapshot = Snapshot.of(other)
    if snapshot.settings != writer.settings:
        raise FormatError(
            f"{other.folder} has {snapshot.settings}, and this index {writer.settings}; "
            "add its pictures here instead"
        )
    # The records go first. Until a file needs them they are unused, so a crash shows nothing.
    for segment in snapshot.segments:
        runs = [
            run
            for run in other.runs_in(segment.number)
            if all(
                own.layout != run.layout
                for own in writer.catalog.runs_of(run.content, dead_too=True)
            )
        ]
        if runs:
            commit(writer, segment.read(runs))
    with other.consistent():
        if other.generation() != snapshot.generation:
            raise IndexBusyError(f"{other.folder} is being written; merge again when that is done")
        report = _merge_files(writer, other)
    merge_small_segments(writer)
    if writer.catalog.state().fit:
        refit(writer)
    return report


def _merge_files(writer: Writer, other: Catalog) -> ScanReport:
    catalog, report = writer.catalog, ScanReport()
    before = RootMap(catalog.roots().values())
    roots, numbers = RootMap(before), count(max((root.number for root in before), default=0) + 1)
    theirs, new, widened = other.roots().values(), [], []
    for root in theirs:
        owner = before.owner(root.path)
        if owner and not owner.inner:
            own = owner.root
            joined = replace(
                own, rules=_either(own.rules, root.rules), mounts=own.mounts | root.mounts
            )
            roots.put(joined := replace(joined, removed=own.removed & root.removed))
            if own.rules.layouts != root.rules.layouts:
                widened.append(joined)
        else:
            new.append(replace(root, number=next(numbers)))
            roots.put(new[-1])
    with writer.transaction() as changes:
        changes.put_roots(roots)
        for root in theirs:
            for folder in other.folders(root, b""):
                rows = []
                for row in other.files_in(root, folder):
                    path = root.locate(folder, row.name)
                    known, owner = before.owner(path), roots.owner(path)
                    assert owner is not None
                    if known and catalog.file(known.root, *known.inner.rpartition(b"/")[::2]):
                        report.unchanged += row.content is not None
                    else:
                        parent, _, name = owner.inner.rpartition(b"/")
                        stamp = (
                            row.stamp if owner.root.rules.layouts == root.rules.layouts else None
                        )
                        rows.append(FileRow(owner.root.number, parent, name, stamp, *row[4:]))
                        report.added += row.content is not None
                changes.put_files(rows)
        hand_over(catalog, changes, roots, new)
        for root in widened:
            changes.distrust_root(root)
    return report


def _either(first: Rules, second: Rules) -> Rules:
    """Rules that take whatever either takes."""
    include = (*first.include, *second.include) if first.include and second.include else ()
    exclude = tuple(glob for glob in first.exclude if glob in second.exclude)
    return Rules(
        tuple(dict.fromkeys(include)),
        exclude,
        first.crops or second.crops,
        first.tile or second.tile,
    )
