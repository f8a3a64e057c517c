"""The roots as a watcher knows them, and the changes to them of which no event tells."""

import os
from collections.abc import Iterable
from pathlib import Path

from steerdex.collection.paths import as_listed
from steerdex.collection.roots.map import RootMap, Scope, outermost
from steerdex.collection.roots.relocation import current_roots
from steerdex.collection.roots.volumes import mount_number, mounts, volume_name
from steerdex.collection.roots.walk import Walk, is_link
from steerdex.store.catalog import Catalog
from steerdex.store.diagnosis import diagnosing
from steerdex.store.roots import lineage, relative_to


class Survey:
    def __init__(self, index: Path) -> None:
        self._index = index
        self._generation = ""
        self._roots = RootMap(())
        self._tops: set[bytes] = set()  # of the roots, and of the drives that they remember
        self._states: dict[bytes, object] = {}

    @property
    def root_paths(self) -> list[bytes]:
        return [root.path for root in self._roots]

    def look(self) -> set[bytes]:
        """The places that have come, gone or been mounted anew since the last look."""
        with diagnosing(self._index), Catalog(self._index) as catalog:
            if (generation := catalog.generation()) != self._generation:
                self._generation, self._roots = generation, RootMap(current_roots(catalog).values())
                inner = (it.locate(folder) for it in self._roots for folder, _ in it.volumes)
                self._tops = {*self.root_paths, *inner}
        points = (it.point for it in mounts() if self._roots.owner(it.point))
        before, self._states = self._states, {it: _state(it) for it in self._tops.union(points)}
        return {place for place, _ in before.items() ^ self._states.items()}

    def scopes(self, places: Iterable[bytes]) -> list[Scope]:
        return outermost(scope for place in places for scope in self._roots.covering(place))

    def place_of(self, path: bytes) -> bytes | None:
        """What to scan for a change at a path. Nothing, if no scan would get there."""
        owner = self._roots.owner(path)
        if not owner or relative_to(path, os.fsencode(self._index)) is not None:
            return None
        root, inner = owner
        if not inner:
            return path
        if not Walk(root).reaches(inner):
            return None
        if is_link(path) and os.path.isdir(path):  # only a whole walk knows if it is followed
            return root.path
        if as_listed(path) != path:  # renamed by case alone, it still answers to its old name
            return root.locate(lineage(inner)[-2])
        return path


def _state(place: bytes) -> object:
    try:
        status = os.stat(place)
    except OSError:
        return None
    if not os.path.isdir(place):  # an edit may give a file a new inode
        return status.st_dev, mount_number(place)
    return status.st_dev, mount_number(place), status.st_ino, volume_name(place)
