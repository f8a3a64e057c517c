"""Move lesser copies aside. Nothing is deleted or overwritten, and every move is on record."""

import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from steerdex.collection.listing import entries, scopes_under
from steerdex.collection.originals import unchanged_source
from steerdex.collection.paths import PathLike, as_path, spellings
from steerdex.collection.reports import (
    Duplicate,
    DuplicateGroup,
    Move,
    MoveReport,
    Progress,
    Skipped,
)
from steerdex.collection.roots.walk import is_left_out, stamp_of
from steerdex.indexer.decoding.contents import read_contents
from steerdex.query.proof import compare
from steerdex.store.catalog import Catalog
from steerdex.store.errors import PictureError, UsageError
from steerdex.store.roots import relative_to
from steerdex.store.snapshot import Snapshot

RECORD_NAME = "steerdex-moves.jsonl"


class Mover:
    """Making one refuses a folder that must not take the copies."""

    def __init__(self, snapshot: Snapshot, catalog: Catalog, folder: PathLike) -> None:
        given = spellings(folder)
        self._folder = as_path(os.path.realpath(given[0]))
        if os.path.lexists(self._folder) and not self._folder.is_dir():
            raise UsageError(f"{folder} is not a folder; name one to move the copies to")
        with snapshot.pinned(catalog):
            roots = [scope.path for scope in scopes_under(catalog, None)]
        for root in roots:
            inner = (relative_to(it, root) for it in (*given, os.fsencode(self._folder)))
            if any(it is not None and not is_left_out(it) for it in inner):
                raise UsageError(
                    f"{folder} lies in the indexed folder {as_path(root)}, where the copies would "
                    "be found again; name a folder outside it"
                )
        # Each file keeps its path from the folder that holds every root.
        self._parents = [as_path(it).parent for it in roots]
        indexed = (it.path for it in entries(snapshot, catalog, None, 0, None))
        self._linked = {os.path.realpath(it) for it in indexed if os.path.islink(it)}

    def move(self, groups: list[DuplicateGroup], progress: Progress | None) -> MoveReport:
        report = MoveReport(groups, [], [], self._folder / RECORD_NAME)
        pairs = [(group.files[0], it) for group in groups for it in group.files[1:]]
        for done, (best, lesser) in enumerate(pairs, 1):
            move = Move(lesser.path, self._folder / self._place_of(lesser.path), best.path)
            try:
                if reason := self._reason_to_stay(best, lesser) or _carry_out(move, report.record):
                    report.stayed.append(Skipped(lesser.path, reason))
                else:
                    report.moved.append(move)
            except OSError as error:
                report.stayed.append(Skipped(lesser.path, (error.strerror or str(error)).lower()))
            if progress:
                progress(done, len(pairs))
        return report

    def _place_of(self, path: Path) -> Path:
        near = [it for it in self._parents if it.anchor == path.anchor]
        return path.relative_to(os.path.commonpath(near))

    def _reason_to_stay(self, best: Duplicate, lesser: Duplicate) -> str | None:
        if lesser.against:
            return "it is in the folder that the others are held against"
        if lesser.offline:
            return "it is offline"
        if lesser.path.is_symlink():
            return "it is a link"
        if os.path.realpath(lesser.path) in self._linked:
            return "an indexed link leads to it"
        return _doubt_about(best, lesser)


def _doubt_about(best: Duplicate, lesser: Duplicate) -> str | None:
    """Prove the pair anew from its files, with no trust in any cache."""
    if best.offline or best.path.is_symlink() or best.path.samefile(lesser.path):
        return "the best copy is no longer a file of its own"
    before = _stamps((best, lesser))
    kept, spare = (unchanged_source([replace(it, stamp=None)]) for it in (best, lesser))
    if kept is None or spare is None:
        return f"{'the best copy' if kept is None else 'it'} has changed, or cannot be read"
    if best.id != lesser.id:
        try:
            verdict = compare(read_contents(kept), read_contents(spare))
        except PictureError as error:
            return str(error)
        if not verdict or not (verdict.keeps_first or verdict.is_tie):
            return "it is not proven to be a copy"
    return None if _stamps((best, lesser)) == before else "it or the best copy has just changed"


def _stamps(files: Iterable[Duplicate]) -> list[bytes]:
    return [stamp_of(it.path.lstat()) for it in files]


def _carry_out(move: Move, record: Path) -> str | None:
    """Returns the reason if the file stays."""
    move.target.parent.mkdir(parents=True, exist_ok=True)
    try:
        move.target.touch(exist_ok=False)  # This claims the name, so only it can be replaced.
    except FileExistsError:
        return f"{move.target} exists already"
    try:
        # The record comes first: a crash may leave a line with no move, but never the reverse.
        with open(record, "a", encoding="ascii") as file:
            file.write(json.dumps(move._asdict(), default=os.fspath) + "\n")
            file.flush()
            os.fsync(file.fileno())
        shutil.move(move.source, move.target, _copy_durably)
    except BaseException:
        if os.path.lexists(move.source):
            move.target.unlink()
        raise
    return None


def _copy_durably(source: str, target: str) -> None:
    """To another drive, where the copy must be on disk before its source goes."""
    shutil.copyfile(source, target)
    with open(target, "r+b") as file:
        os.fsync(file.fileno())
    shutil.copystat(source, target)
