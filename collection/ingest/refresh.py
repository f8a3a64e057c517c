"""Bring the index up to date with its folders."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice

from steerdex.collection.fitting import refit_if_stale
from steerdex.collection.ingest.batches import Ingestion, IngestOptions
from steerdex.collection.ingest.counts import ContentBag, report_of
from steerdex.collection.ingest.scan import Scan, ScanOptions
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import ScanReport
from steerdex.collection.rewriting import drop_superseded
from steerdex.collection.roots.drives import Drives
from steerdex.collection.roots.map import Scope, outermost
from steerdex.collection.roots.moves import follow_moves
from steerdex.collection.roots.registration import (
    RuleChanges,
    absorb_redundant_roots,
    register,
    respell_roots,
)
from steerdex.collection.roots.table import RootTable
from steerdex.store.rows import FileRow
from steerdex.store.writer import Writer

_VERSION = version("steerdex")
_OPTIONAL_DECODERS = ("pillow_heif", "rawpy", "pillow_jxl", "OpenEXR")
_DROPPED_AT_ONCE = 20_000  # rows, since a transaction is held in memory


def add(
    writer: Writer, paths: Sequence[PathLike], rule_changes: RuleChanges, options: IngestOptions
) -> ScanReport:
    with writer.transaction() as changes:
        roots = RootTable(changes)
        respell_roots(roots)
        places = sorted(set(map(roots.canonical, paths)))
        register(roots, places, rule_changes)
        relocated = follow_moves(roots, places, rule_changes)
        absorb_redundant_roots(roots, places)
        if len(places) == 1:
            _remember_first_drive(roots, places[0])
    return _refresh(
        writer, _scopes(roots, places), relocated, options, ScanOptions(named=set(places))
    )


def _remember_first_drive(roots: RootTable, place: bytes) -> None:
    """The scan would, but in a commit of its own, which is a sixth of adding one file."""
    owner = roots.owner(place)
    if owner and not owner.root.volumes and not roots.catalog.has_pictures(owner.root, b""):
        drive = Drives(roots.catalog, owner.root).present(b"")
        roots.put(replace(owner.root, volumes=frozenset({(b"", drive)})))


def update(
    writer: Writer,
    options: IngestOptions,
    scanning: ScanOptions,
    places: Collection[bytes] | None = None,
) -> ScanReport:
    """Scan every root, or only what lies at or below some places."""
    with writer.transaction() as changes:
        roots = RootTable(changes)
        if places is None:
            respell_roots(roots)
        whole = [root.path for root in roots if places is None or root.path in places]
        relocated = follow_moves(roots, whole, {})
    scopes = list(map(Scope, roots)) if places is None else _scopes(roots, places)
    return _refresh(writer, scopes, relocated, options, scanning)


def _scopes(roots: RootTable, places: Collection[bytes]) -> list[Scope]:
    return outermost(scope for place in sorted(places) for scope in roots.covering(place))


def _refresh(
    writer: Writer,
    scopes: list[Scope],
    relocated: int,
    options: IngestOptions,
    scanning: ScanOptions,
) -> ScanReport:
    _retry_skipped_with_new_decoders(writer)
    with closing(Scan(writer, scanning)) as scan:
        for scope in scopes:
            scan.compare(scope)
        if scan.changed_roots or scan.changed_filtered:
            with writer.transaction() as changes:
                changes.put_roots(scan.changed_roots.values())
                for scope, counts in scan.changed_filtered.items():
                    changes.set_filtered(*scope, counts)
        _restamp(writer, scan.renumbered())
        read = Ingestion(writer).run(scan.tasks(), scan.total, options)
        # Old paths go last, so that a crash cannot come between a moved file's two names.
        left = _drop(writer, scan.departed())
    drop_superseded(writer)
    refit_if_stale(writer)
    return report_of(relocated, scan.counts, read, left)


def _restamp(writer: Writer, renumbered: Iterator[FileRow]) -> None:
    while rows := list(islice(renumbered, _DROPPED_AT_ONCE)):
        with writer.transaction() as changes:
            changes.put_files(rows)


def _drop(writer: Writer, departed: Iterator[FileRow]) -> ContentBag:
    """Returns the contents of the pictures among them."""
    left = ContentBag()
    while rows := list(islice(departed, _DROPPED_AT_ONCE)):
        with writer.transaction() as changes:
            changes.drop_files(rows)
            for root in changes.catalog.roots(row.root_id for row in rows if not row.name).values():
                if not os.path.isdir(root.path):  # a single file's root goes with it
                    changes.drop_root(root)
        for row in rows:
            if row.content:
                left.add(row.content)
    return left


def _retry_skipped_with_new_decoders(writer: Writer) -> None:
    decoders = " ".join([_VERSION, *filter(find_spec, _OPTIONAL_DECODERS)])
    if writer.catalog.state().decoders != decoders:
        with writer.transaction() as changes:
            changes.clear_non_picture_stamps()
            changes.set_state(decoders=decoders)
