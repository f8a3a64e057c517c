"""Where the index is, and which of its roots a path belongs to."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from steerdex.indexer.walk import Walk, has_entries, has_picture_suffix
from steerdex.store.catalog import CATALOG_NAME, Catalog
from steerdex.store.roots import Root, relative_to

PathLike = str | os.PathLike[str]

DEFAULT_NAME = ".idx"


def find_index(given: PathLike | None, *, look_above: bool = True) -> Path:
    """`given`, else $IDX_INDEX, else the nearest .idx here or above, else .idx here."""
    if chosen := given or os.environ.get("IDX_INDEX"):
        folder = Path(os.path.realpath(os.path.expanduser(chosen)))
        # Naming the folder that holds an .idx can mean nothing else.
        return folder / DEFAULT_NAME if is_index(folder / DEFAULT_NAME) else folder
    here = Path(os.path.realpath("."))
    above = (folder / DEFAULT_NAME for folder in (here, *here.parents) if look_above)
    return next(filter(is_index, above), here / DEFAULT_NAME)


def is_index(folder: Path) -> bool:
    return os.path.exists(folder / CATALOG_NAME)


def as_path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


class Scope(NamedTuple):
    """A folder or file of a root; with `inner` empty, all of it."""

    root: Root
    inner: bytes = b""

    @property
    def path(self) -> bytes:
        return self.root.locate(self.inner)


class RootMap:
    """Roots may lie within roots. A path belongs to the innermost."""

    def __init__(self, roots: Iterable[Root]) -> None:
        self._roots = {os.path.normcase(root.path): root for root in roots}

    def __iter__(self) -> Iterator[Root]:
        return iter(list(self._roots.values()))

    def put(self, root: Root) -> None:
        self._roots[os.path.normcase(root.path)] = root

    def drop(self, root: Root) -> None:
        del self._roots[os.path.normcase(root.path)]

    def owner(self, path: bytes) -> Scope | None:
        folder = path
        while (root := self._roots.get(os.path.normcase(folder))) is None:
            if folder == (folder := os.path.dirname(folder)):
                return None
        return Scope(root, relative_to(path, root.path) or b"")

    def below(self, path: bytes) -> list[Root]:
        """The roots strictly inside a folder."""
        if os.path.isfile(path):
            return []
        return [root for root in self if relative_to(root.path, path)]

    def covering(self, path: bytes) -> list[Scope]:
        """Everything indexed at or below a path."""
        owner = self.owner(path)
        return [*([owner] if owner else []), *map(Scope, self.below(path))]

    def canonical(self, given: PathLike) -> bytes:
        """A path as the index spells it: without links, unless a root is indexed through them."""
        plain = os.fsencode(os.path.abspath(os.path.expanduser(given)))
        parent, name = os.path.split(plain)
        # A link to a file is indexed under its own name.
        beside = os.path.join(os.path.realpath(parent), name)
        real = beside if os.path.isfile(plain) else os.path.realpath(plain)
        return next((path for path in (real, beside, plain) if self.owner(path)), real)


def is_online(catalog: Catalog, root: Root) -> bool:
    """False for a root that is absent, unreadable, or suddenly without any picture."""
    witnesses = catalog.witnesses(root.number)
    if not witnesses:
        return os.path.exists(root.path)
    if not witnesses[0].name:  # a single file is deleted, not offline, while its folder is there
        return os.path.exists(root.path) or has_entries(os.path.dirname(root.path))
    if any(os.path.exists(root.locate(row.folder, row.name)) for row in witnesses):
        return True
    listings = Walk(Root(root.number, root.path))
    return any(any(map(has_picture_suffix, (*it.stamps, *it.out_of_reach))) for it in listings)
