"""What `add` and `remove` do to the roots."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from steerdex.collection.paths import PathLike, as_listed, spellings
from steerdex.collection.roots.drives import Drives
from steerdex.collection.roots.evidence import holds_pictures
from steerdex.collection.roots.map import Scope, outermost
from steerdex.collection.roots.presence import is_online
from steerdex.collection.roots.table import RootTable
from steerdex.collection.roots.volumes import share_a_volume
from steerdex.collection.roots.walk import Walk
from steerdex.store.errors import SteerdexError, UsageError
from steerdex.store.roots import Root, Rules, lineage, relative_to, split
from steerdex.store.writer import Writer

RuleChanges = dict[str, Any]  # the fields of `Rules` that were given


def register(roots: RootTable, places: Sequence[bytes], rule_changes: RuleChanges) -> None:
    """Make each place a root or a part of one, and change its rules. Outer ones go first."""
    _bring_back(roots, places)
    for place in places:
        if relative_to(place, os.fsencode(roots.catalog.folder)) is not None:
            raise UsageError(
                f"{os.fsdecode(place)} is part of the index; name a folder of pictures"
            )
        owner = roots.owner(place)
        rules = replace(owner.root.rules if owner else Rules(), **rule_changes)
        is_root = bool(owner and not owner.inner)
        is_served = owner and _serves(owner, rules) and not _is_on_foreign_drive(roots, owner)
        if is_root or (os.path.exists(place) and not is_served):
            roots.put(replace(roots.root_at(place), rules=rules))
        elif not os.path.exists(place) and not roots.knows(place):
            raise SteerdexError(f"{os.fsdecode(place)} does not exist; check the path")


def _serves(part: Scope, rules: Rules) -> bool:
    """Whether a scan of the whole root gets to this part of it, and treats it by these rules."""
    return part.root.rules == rules and Walk(part.root).reaches(part.inner)


def _is_on_foreign_drive(roots: RootTable, part: Scope) -> bool:
    """Naming a part of such a drive must not cost the right one its other pictures."""
    above = split(part.inner)[0]
    return Drives(roots.catalog, part.root).hides(above) and holds_pictures(part.path)


def respell_roots(roots: RootTable) -> None:
    """Spell each root as its folders list it. Two that are one folder become one root."""
    folders: dict[bytes, bytes] = {}
    for root in roots:
        path = as_listed(root.path, folders)
        if os.path.normcase(path) != os.path.normcase(root.path):
            owner = roots.owner(path)
            if not owner or owner.inner:
                roots.put(replace(root, number=roots.root_at(path).number, path=path))
            roots.move_files(Scope(root), path)
            roots.drop(root)


def _bring_back(roots: RootTable, places: Sequence[bytes]) -> None:
    """Adding a path undoes each `remove` at or below it."""
    scopes = (scope for place in places for scope in roots.covering(place))
    for root, added in _by_root(scopes).items():
        removed = frozenset(it for it in root.removed if added.isdisjoint(lineage(it)))
        roots.put(replace(root, removed=removed))


def _by_root(scopes: Iterable[Scope]) -> dict[Root, set[bytes]]:
    parts = defaultdict(set)
    for root, inner in scopes:
        parts[root].add(inner)
    return parts


def absorb_redundant_roots(roots: RootTable, places: Sequence[bytes]) -> None:
    """A root that is merely a part of another joins it, so that it can be renamed or deleted."""
    paths = {it.path for place in places for it in roots.covering(place) if not it.inner}
    for path in sorted(paths):
        root, above = roots.root_at(path), roots.owner(os.path.dirname(path))
        if above and (inner := relative_to(path, above.root.path)):
            outer = Scope(above.root, inner)
            if (
                share_a_volume(path, outer.root.path)
                and _serves(outer, root.rules)
                and is_online(roots.catalog, root)
                and not Drives(roots.catalog, outer.root).hides(inner)
            ):
                roots.dissolve(root, outer)


def remove(writer: Writer, paths: Sequence[PathLike]) -> int:
    """Returns how many pictures left the index."""
    with writer.transaction() as changes:
        roots = RootTable(changes)
        places = [_known_spelling(roots, path) for path in paths]
        pictures = 0
        for scope in outermost(scope for place in places for scope in roots.covering(place)):
            pictures += roots.catalog.picture_count(*scope)
            if scope.inner:
                changes.drop_within(*scope)
            else:
                roots.drop(scope.root)
        # What a root still covers would come back with the next update.
        for root, parts in _by_root(filter(None, map(roots.owner, places))).items():
            roots.put(replace(root, removed=root.removed | parts))
    return pictures


def _known_spelling(roots: RootTable, path: PathLike) -> bytes:
    """What is indexed through a link goes before the link's target, which may be indexed too."""
    if place := next(filter(roots.knows, reversed(spellings(path))), None):
        return place
    raise SteerdexError(f"{path} is not in the index; `idx list` shows what is")
