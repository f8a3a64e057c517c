"""Recognise an offline root at a new place: it was moved, or its drive is mounted elsewhere."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from steerdex.collection.roots.evidence import holds
from steerdex.collection.roots.map import Scope
from steerdex.collection.roots.presence import is_online
from steerdex.collection.roots.registration import RuleChanges
from steerdex.collection.roots.table import RootTable
from steerdex.store.roots import Root, join, locate
from steerdex.store.rows import FileRow


class _MoveCandidate(NamedTuple):
    """Where in a new place an offline root may be."""

    path: bytes  # the root's own, so that outer roots sort first
    tail: bytes  # the end of that path, since a folder above it may have moved as a whole
    root: Root
    samples: list[FileRow]


def follow_moves(roots: RootTable, places: Iterable[bytes], rule_changes: RuleChanges) -> int:
    """Look in those places that have no pictures listed. Returns how many pictures moved."""
    new = [it for it in places if os.path.isdir(it) and not _has_pictures(roots, it)]
    candidates = _candidates_by_name(roots) if new else {}
    moved, followed = 0, set()
    for place in new if candidates else ():
        found = {
            candidate[:2]: candidate
            for name in _names_in(place)
            for candidate in candidates.get(name, ())
        }
        for _, candidate in sorted(found.items()):
            target, reading = locate(place, candidate.tail), candidate.root.rules.reading
            if (
                candidate.path not in followed
                and _most(holds(target, row, reading) for row in candidate.samples)
                and not _has_pictures(roots, target)
            ):
                followed.add(candidate.path)
                moved += _move(roots, candidate, target, rule_changes)
    return moved


def _has_pictures(roots: RootTable, place: bytes) -> bool:
    owner = roots.owner(place)
    return owner is not None and roots.catalog.has_pictures(*owner)


def _candidates_by_name(roots: RootTable) -> dict[bytes, list[_MoveCandidate]]:
    """Each candidate, under the names that its place would hold. Few places need a closer look."""
    candidates = defaultdict(list)
    for root, samples in _offline_originals(roots):
        parts = root.path.split(os.sep.encode())
        for start in range(1, len(parts) + 1):
            candidate = _MoveCandidate(root.path, b"/".join(parts[start:]), root, samples)
            for name in {join(candidate.tail, row.inner).partition(b"/")[0] for row in samples}:
                candidates[name].append(candidate)
    return candidates


def _offline_originals(roots: RootTable) -> Iterator[tuple[Root, list[FileRow]]]:
    """A mirror of another root is left alone: nothing tells which of them a third copy is."""
    catalog = roots.catalog
    for root in roots:
        if not os.path.isfile(root.path) and not is_online(catalog, root):
            samples = catalog.sample_files(root)
            if not _most(catalog.is_in_another_root(row) for row in samples):
                yield root, samples


def _move(
    roots: RootTable, candidate: _MoveCandidate, target: bytes, rule_changes: RuleChanges
) -> int:
    """The old root stays known, as its drive may come back, and keeps what `target` lacks."""
    old, new = candidate.root, roots.root_at(target)
    rules = replace(old.rules, **rule_changes)
    volumes = frozenset(it for it in old.volumes if it[0])  # its own may be another now
    roots.put(replace(new, rules=rules, removed=old.removed, mounts=old.mounts, volumes=volumes))
    moved = roots.move_files(Scope(old), target, os.path.lexists)
    if not candidate.samples[0].name:  # a single file's root has nothing more to wait for
        roots.drop(old)
    return moved


def _most(votes: Iterable[bool]) -> bool:
    cast = list(votes)
    return 2 * sum(cast) > len(cast)


def _names_in(folder: bytes) -> list[bytes]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
