"""From the pictures that are copies or edits of each other to groups of files."""

from collections import Counter
from dataclasses import fields

from steerdex.analysis.duplicates.copies import Judge, group_copies
from steerdex.analysis.duplicates.edits import same_pairs
from steerdex.analysis.duplicates.files import Covered, File
from steerdex.analysis.duplicates.suspects import Pair, connected
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import CopyKind, Duplicate, DuplicateGroup, Progress
from steerdex.query import proof
from steerdex.store.catalog import Catalog
from steerdex.store.snapshot import Snapshot
from steerdex.store.verdicts import Verdicts


def duplicates(
    snapshot: Snapshot,
    catalog: Catalog,
    *,
    edited: bool,
    under: PathLike | None,
    against: PathLike | None,
    progress: Progress | None,
) -> list[DuplicateGroup]:
    # The catalog is read here alone, so no commit can make the slow steps start again.
    covered = Covered(snapshot, catalog, under, against)
    cache = Verdicts(catalog.folder, proof.VERSION)
    try:
        lesser_of = group_copies(snapshot, covered, Judge(covered, cache, progress))
        edits = _edits(snapshot, covered, against is not None, cache, progress) if edited else []
    finally:
        cache.save()
    best_of = {row: best for best, rows in lesser_of.items() for row in rows}
    edits = [(best_of.get(a, a), best_of.get(b, b)) for a, b in edits]
    edits = list({(min(it), max(it)) for it in edits if it[0] != it[1]})
    links = Counter(row for pair in edits for row in pair)
    shared = (row for row, files in covered.indexed.items() if len(files) > 1)
    alone = {*lesser_of, *shared} - links.keys() - best_of.keys()
    groups = []
    for rows in [*connected(edits), *([it] for it in alone)]:
        files = _files_of(covered, rows, lesser_of, links)
        is_wanted = against is None or len({it.against for it in files}) == 2
        if len(files) > 1 and is_wanted:
            groups.append(DuplicateGroup(files))
    return sorted(groups, key=lambda it: it.files[0].path)


def _edits(
    snapshot: Snapshot,
    covered: Covered,
    is_across: bool,
    cache: Verdicts,
    progress: Progress | None,
) -> list[Pair]:
    """A crop finds its source far more surely than the reverse, so each side asks the other."""
    first, second = (
        [row for row, files in covered.indexed.items() if any(it[2] == side for it in files)]
        for side in (False, True)
    )
    turns = [(first, second), (second, first)] if is_across else [(first, first)]
    pairs = [it for turn in turns for it in same_pairs(snapshot, covered, *turn, cache, progress)]
    return [pair for pair in pairs if all(map(covered.files, pair))]


def _files_of(
    covered: Covered, rows: list[int], lesser_of: dict[int, list[int]], links: Counter[int]
) -> list[Duplicate]:
    """The best first, then its copies, then the edits. Empty if no file can be the best."""
    if not (able := list(filter(covered.can_be_best, rows))):
        return []

    def largest_first(file: File) -> tuple[object, ...]:
        return -file.entry.width * file.entry.height, -file.entry.size, *file.precedence

    def files_in(some: list[int]) -> list[File]:
        return sorted((it for row in some for it in covered.files(row)), key=largest_first)

    # Among edits, the picture that most others match is most likely their source.
    best = min(
        able,
        key=lambda it: (
            not covered.is_against(it),
            -links[it],
            largest_first(covered.files(it)[0]),
        ),
    )
    edits = [it for row in rows if row != best for it in (row, *lesser_of.get(row, ()))]
    kinds: dict[CopyKind, list[File]] = {
        "best": covered.files(best)[:1],
        "exact": covered.files(best)[1:],
        "near": files_in(lesser_of.get(best, [])),
        "same": files_in(edits),
    }
    return [
        Duplicate(
            **{it.name: getattr(file.entry, it.name) for it in fields(file.entry)},
            kind=kind,
            against=file.is_against,
        )
        for kind, files in kinds.items()
        for file in files
    ]
