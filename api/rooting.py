"""Register, follow and forget roots."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from steerdex.indexer.extraction import content_of
from steerdex.indexer.walk import Walk, is_offline
from steerdex.places import PathLike, RootMap, Scope, is_online
from steerdex.store.catalog import Catalog, FileRow
from steerdex.store.changes import Changes
from steerdex.store.errors import SteerdexError
from steerdex.store.roots import Root, Rules, is_within, join, relative_to
from steerdex.store.writer import Writer


def register(
    writer: Writer, paths: Sequence[PathLike], wishes: dict[str, Any]
) -> tuple[list[Scope], int]:
    """Make each path a root or a part of one, with `wishes` in its rules.

    Returns what to scan, and how many files were found to have moved along with their root.
    """
    roots = RootMap(writer.catalog.roots().values())
    numbers = count(max((root.number for root in roots), default=0) + 1)
    places = sorted({roots.canonical(path) for path in paths})
    changed: dict[int, Root] = {}
    distrusted, moved = [], 0
    for place in places:
        owner = roots.owner(place)
        if not owner and not os.path.exists(place):
            raise SteerdexError(f"{os.fsdecode(place)} does not exist; check the path")
        old_rules = owner.root.rules if owner else Rules()
        rules = replace(old_rules, **wishes)
        if owner and not owner.inner:
            root = replace(owner.root, rules=rules)
        elif owner and rules == old_rules and _is_walked(owner):
            root = owner.root
        else:
            root = Root(next(numbers), place, rules)
        for scope in roots.covering(place):
            roots.put(back := _without_removals(scope))
            changed[back.number] = back
        root = replace(root, removed=changed.get(root.number, root).removed)
        roots.put(root)
        changed[root.number] = root
        if not set(rules.layouts) <= set(old_rules.layouts):
            distrusted.append(root)
    known = writer.catalog.roots()
    if changed := {n: root for n, root in changed.items() if known.get(n) != root}:
        with writer.transaction() as changes:
            changes.put_roots(changed.values())
            hand_over(
                writer.catalog, changes, roots, [r for n, r in changed.items() if n not in known]
            )
            for root in distrusted:
                changes.distrust_root(root)
    for place in filter(os.path.isdir, places):
        _absorb_inner_roots(writer, roots, place)
        moved += follow_moves(writer, roots, place, wishes)
    scopes = {scope.path: scope for place in places for scope in roots.covering(place)}
    return _outermost(list(scopes.values())), moved


def _is_walked(scope: Scope) -> bool:
    """Whether a walk of the whole root gets to this part of it."""
    return Walk(_without_removals(scope)).reaches(scope.inner)


def _without_removals(scope: Scope) -> Root:
    """Adding a path brings back what was removed from it."""
    removed = (inner for inner in scope.root.removed if not is_within(inner, scope.inner))
    return replace(scope.root, removed=frozenset(removed))


def _outermost(scopes: list[Scope]) -> list[Scope]:
    taken = {(scope.root.number, scope.inner) for scope in scopes}

    def is_covered(scope: Scope) -> bool:
        parts = scope.inner.split(b"/") if scope.inner else []
        return any((scope.root.number, b"/".join(parts[:n])) in taken for n in range(len(parts)))

    return [scope for scope in scopes if not is_covered(scope)]


def hand_over(catalog: Catalog, changes: Changes, roots: RootMap, inner: list[Root]) -> None:
    """Give new roots the files that the roots around them have listed."""
    for root in inner:
        if outer := roots.owner(os.path.dirname(root.path)):
            scope = Scope(outer.root, relative_to(root.path, outer.root.path) or b"")
            if scope.inner:
                _move_rows(catalog, changes, scope, Scope(root))


def _move_rows(
    catalog: Catalog,
    changes: Changes,
    source: Scope,
    target: Scope,
    is_there: Callable[[bytes], bool] = lambda path: True,
) -> int:
    """Returns how many pictures were moved."""
    pictures = 0
    for folder in catalog.folders(*source):
        old, new = [], []
        for row in catalog.files_in(source.root, folder):
            path = join(row.folder, row.name)
            inner = join(target.inner, path[len(source.inner) :].lstrip(b"/"))
            if is_within(path, source.inner) and is_there(target.root.locate(inner)):
                parent, _, name = inner.rpartition(b"/")
                old.append(row)
                new.append(row._replace(root_id=target.root.number, folder=parent, name=name))
        changes.drop_files(old)
        changes.put_files(new)
        pictures += sum(row.content is not None for row in new)
    return pictures


def _absorb_inner_roots(writer: Writer, roots: RootMap, place: bytes) -> None:
    """A root that is merely a part of another joins it, so that it can be renamed or deleted."""
    joining = []
    for root in sorted(roots.below(place), key=lambda root: root.path):
        roots.drop(root)
        outer = roots.owner(root.path)
        if (
            outer
            and outer.root.rules == root.rules
            and _is_walked(outer)
            and is_online(writer.catalog, root)
            and _device(root.path) == _device(outer.root.path)
        ):
            joining.append((root, outer))
        else:
            roots.put(root)
    if joining:
        with writer.transaction() as changes:
            for root, outer in joining:
                _move_rows(writer.catalog, changes, Scope(root), outer)
                changes.drop_root(root)
                if root.mounts:
                    owner = roots.owner(outer.root.path).root  # type: ignore[union-attr]
                    mounts = owner.mounts | {join(outer.inner, inner) for inner in root.mounts}
                    roots.put(owner := replace(owner, mounts=mounts))
                    changes.put_roots([owner])


def _device(path: bytes) -> int | None:
    return os.stat(path).st_dev if os.path.exists(path) else None


def follow_moves(writer: Writer, roots: RootMap, place: bytes, wishes: dict[str, Any]) -> int:
    """If an empty root holds the pictures of an offline one, that one was moved or remounted.

    The old root stays known, so its drive may come back to either place.
    """
    catalog, scope = writer.catalog, roots.owner(place)
    if not scope or scope.inner or catalog.witnesses(scope.root.number):
        return 0
    moved = 0
    for old in roots:
        if os.path.isfile(old.path) or is_online(catalog, old):
            continue
        witnesses, parts = catalog.witnesses(old.number), old.path.split(os.sep.encode())
        # The new root may also be the old one's parent or grandparent, moved as a whole.
        for depth in range(min(3, len(parts))):
            target = Scope(scope.root, b"/".join(parts[len(parts) - depth :]))
            if 2 * sum(_is_at(row, target) for row in witnesses) > len(witnesses):
                rules = replace(old.rules, **wishes)
                new = (
                    Root(max(root.number for root in roots) + 1, target.path)
                    if depth
                    else scope.root
                )
                new = replace(new, rules=rules, removed=old.removed, mounts=old.mounts)
                roots.put(new)
                with writer.transaction() as changes:
                    changes.put_roots([new])
                    moved += _move_rows(catalog, changes, Scope(old), Scope(new), os.path.lexists)
                    if rules != old.rules:
                        changes.distrust_root(new)
                break
    _absorb_inner_roots(writer, roots, place)
    return moved


def _is_at(row: FileRow, scope: Scope) -> bool:
    path = scope.root.locate(join(scope.inner, row.folder), row.name)
    try:
        if is_offline(path) or not os.path.isfile(path) or os.path.getsize(path) != row.size:
            return False
        with open(path, "rb") as file:
            return content_of(file.read()) == row.content
    except OSError:
        return False


def remove(writer: Writer, paths: Sequence[PathLike]) -> int:
    """Returns how many pictures left the index."""
    catalog, removed = writer.catalog, 0
    roots = RootMap(catalog.roots().values())
    scopes = []
    for path in paths:
        covered = roots.covering(roots.canonical(path))
        if not any(not scope.inner or catalog.folders(*scope) for scope in covered):
            raise SteerdexError(f"{path} is not in the index; `idx list` shows what is")
        scopes += covered
    with writer.transaction() as changes:
        for scope in _outermost(list({scope.path: scope for scope in scopes}.values())):
            removed += catalog.picture_count(*scope)
            changes.drop_within(*scope)
            if not scope.inner:
                changes.drop_root(scope.root)
                roots.drop(scope.root)
        # What a root still covers would come back with the next update.
        marked = {}
        for scope in scopes:
            if owner := roots.owner(scope.path):
                root = replace(owner.root, removed=owner.root.removed | {owner.inner})
                roots.put(root)
                marked[root.number] = root
        changes.put_roots(marked.values())
    return removed
