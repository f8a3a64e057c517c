"""Which root a path belongs to."""

import os
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from steerdex.collection.paths import PathLike, spellings
from steerdex.store.roots import Root, is_within, lineage, relative_to, seen_from


class Scope(NamedTuple):
    """A folder or file of a root; with `inner` empty, all of it."""

    root: Root
    inner: bytes = b""

    @property
    def path(self) -> bytes:
        return self.root.locate(self.inner)

    def as_root(self, number: int) -> Root:
        """A root of its own, which remembers what its present root does about it."""
        removed, mounts = (
            frozenset(seen_from(it, self.inner) for it in paths if is_within(it, self.inner))
            - {b""}
            for paths in (self.root.removed, self.root.mounts)
        )
        volumes = frozenset(
            (seen_from(folder, self.inner), name)
            for folder, name in self.root.volumes
            if is_within(folder, self.inner)
        )
        return Root(number, self.path, self.root.rules, removed, mounts, volumes)


def outermost(scopes: Iterable[Scope]) -> list[Scope]:
    """Each scope once, without those that lie in another of the same root."""
    unique = {(scope.root.number, scope.inner): scope for scope in scopes}
    return [
        scope
        for (number, inner), scope in unique.items()
        if not any((number, above) in unique for above in lineage(inner)[:-1])
    ]


class RootMap:
    """Roots in the order of their paths. A path belongs to the innermost root around it."""

    def __init__(self, roots: Iterable[Root]) -> None:
        self._roots = {_key(root.path): root for root in roots}
        self._keys = sorted(self._roots)

    def __iter__(self) -> Iterator[Root]:
        return iter([self._roots[key] for key in self._keys])

    def put(self, root: Root) -> None:
        if (key := _key(root.path)) not in self._roots:
            insort(self._keys, key)
        self._roots[key] = root

    def drop(self, root: Root) -> None:
        key = _key(root.path)
        del self._roots[key], self._keys[bisect_left(self._keys, key)]

    def owner(self, path: bytes) -> Scope | None:
        folder = path
        while (root := self._roots.get(_key(folder))) is None:
            if folder == (folder := os.path.dirname(folder)):
                return None
        return Scope(root, relative_to(path, root.path) or b"")

    def below(self, path: bytes) -> list[Root]:
        """The roots strictly inside a folder."""
        key = _key(path)
        after = key[:-1] + bytes([key[-1] + 1])
        first, stop = bisect_left(self._keys, key + b"\0"), bisect_left(self._keys, after)
        return [self._roots[inside] for inside in self._keys[first:stop]]

    def covering(self, path: bytes) -> list[Scope]:
        """Everything indexed at or below a path."""
        owner = self.owner(path)
        return [*([owner] if owner else []), *map(Scope, self.below(path))]

    def canonical(self, given: PathLike) -> bytes:
        """A path as the index spells it: without links, unless a root is indexed through them."""
        paths = spellings(given)
        return next(filter(self.owner, paths), paths[0])


def _key(path: bytes) -> bytes:
    """With a separator at the end, what lies inside a folder sorts right after it."""
    return os.path.normcase(os.path.join(path, b""))
