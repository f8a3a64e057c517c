"""The roots as one transaction rearranges them. Each file's row stays with its innermost root."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from steerdex.collection.roots.map import RootMap, Scope
from steerdex.store.changes import Changes
from steerdex.store.roots import Root, is_within, join, locate, seen_from, split
from steerdex.store.rows import FileRow


class RootTable(RootMap):
    """A `RootMap` whose changes are the catalog's too."""

    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.catalog = changes.catalog
        self._stored = self.catalog.roots()
        self._numbers = count(max(self._stored, default=0) + 1)
        super().__init__(self._stored.values())

    def put(self, root: Root) -> None:
        if self._stored.get(root.number) != root:
            super().put(root)
            self._stored[root.number] = root
            self.changes.put_roots([root])

    def drop(self, root: Root) -> None:
        """Forget a root and its files."""
        super().drop(root)
        self.changes.drop_root(root)

    def knows(self, path: bytes) -> bool:
        """Whether there is a root or a file's row at or below a path."""
        return any(not it.inner or self.catalog.folders(*it) for it in self.covering(path))

    def root_at(self, path: bytes) -> Root:
        """The root with this very path. A new one takes over its part of the root around it."""
        outer = self.owner(path)
        if outer and not outer.inner:
            return outer.root
        number = next(self._numbers)
        root = outer.as_root(number) if outer else Root(number, path)
        self.put(root)
        if outer:
            self.move_files(outer, path)
        return root

    def dissolve(self, root: Root, outer: Scope) -> None:
        """Make a root the part `outer` of the root around it again."""
        super().drop(root)
        self.move_files(Scope(root), root.path)
        self.changes.drop_root(root)
        removed = {it for it in outer.root.removed if not is_within(it, outer.inner)}
        removed.update(join(outer.inner, it) for it in root.removed)
        mounts = outer.root.mounts | {join(outer.inner, it) for it in root.mounts}
        volumes = frozenset(
            [it for it in outer.root.volumes if not is_within(it[0], outer.inner)]
            + [(join(outer.inner, folder), name) for folder, name in root.volumes if folder]
        )
        self.put(replace(outer.root, removed=frozenset(removed), mounts=mounts, volumes=volumes))

    def move_files(
        self, source: Scope, target: bytes, accepts: Callable[[bytes], bool] | None = None
    ) -> int:
        """List under `target` what was under `source`. Returns how many pictures that was."""
        self.changes.set_filtered(*source, {})  # the target's own patterns count at its next scan
        pictures = 0
        for rows in self.catalog.files_under(*source):
            paths = {row: locate(target, seen_from(row.inner, source.inner)) for row in rows}
            moving = [row for row in rows if not accepts or accepts(paths[row])]
            self.changes.drop_files(moving)
            self.changes.put_files([self.row_at(paths[row], row) for row in moving])
            pictures += sum(row.content is not None for row in moving)
        return pictures

    def row_at(self, path: bytes, row: FileRow) -> FileRow:
        """`row` as it is for a file at `path`, which must lie in a root."""
        owner = self.owner(path)
        assert owner is not None
        folder, name = split(owner.inner)
        return row._replace(root_id=owner.root.number, folder=folder, name=name)
