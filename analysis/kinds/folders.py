"""A folder of examples as it is now, whether or not the index has seen all of it."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.collection.access import Access
from steerdex.collection.listing import Parts, parts
from steerdex.collection.location import is_index
from steerdex.collection.paths import PathLike, as_path, spellings
from steerdex.collection.roots.map import RootMap, Scope
from steerdex.collection.roots.relocation import current_roots
from steerdex.collection.roots.walk import Walk, has_picture_suffix
from steerdex.collection.search.queries import Bands
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.roots import Root, Rules
from steerdex.store.snapshot import Snapshot


class Holding(NamedTuple):
    """The folder's pictures that are read with the same bands."""

    bands: Bands
    indexed: Parts
    new: list[Path]


class Folder(NamedTuple):
    path: Path  # as the index spells it
    holdings: list[Holding]
    snapshot: Snapshot | None


def folder_at(access: Access, given: PathLike) -> Folder:
    """The patterns of its roots hold. While it is offline, the index says what it holds."""
    if is_index(access.folder):
        folder = access.read(lambda snapshot, catalog: _read(snapshot, catalog, given))
    else:
        folder = _unindexed(spellings(given)[0], ())
    if not folder.holdings:
        problem = "holds no pictures" if folder.path.exists() else "does not exist"
        raise UsageError(f"{os.fspath(given)} {problem}; name a folder of pictures")
    return folder


def _read(snapshot: Snapshot, catalog: Catalog, given: PathLike) -> Folder:
    with snapshot.pinned(catalog):
        roots = RootMap(current_roots(catalog).values())
        top = roots.canonical(given)
        owner, scopes = roots.owner(top), roots.covering(top)
        found = [parts(snapshot, catalog, [it]) for it in scopes]
    others = [it.path for it in roots.below(top)]
    holdings = [_holding(*it, others) for it in zip(scopes, found, strict=True)]
    holdings += [] if owner else _unindexed(top, (), others).holdings
    if holdings := [it for it in holdings if it.indexed.paths or it.new]:
        return Folder(as_path(top), holdings, snapshot)
    return _unindexed(top, owner.root.rules.bands if owner else ())  # its root leaves it out


def _unindexed(top: bytes, bands: Bands, others: list[bytes] | None = None) -> Folder:
    scope = Scope(Root(0, top, Rules(bands=bands)))
    holding = _holding(scope, Parts([], np.empty(0, np.intp)), others or [])
    return Folder(as_path(top), [holding] if holding.new else [], None)


def _holding(scope: Scope, indexed: Parts, others: list[bytes]) -> Holding:
    root = scope.root
    walk, readable, listed = Walk(root, scope.inner, others), set[bytes](), set[bytes]()
    for listing in walk:
        prefix = os.path.join(root.locate(listing.folder), b"")
        # A root that is a single file has no name within it.
        readable.update(prefix + it if it else root.path for it in listing.stamps)
        listed.update(prefix + it if it else root.path for it in listing.out_of_reach)
    known = list(map(os.fsencode, indexed.paths))
    new = sorted(filter(has_picture_suffix, readable.difference(known)))
    listed |= readable
    if any(map(has_picture_suffix, listed)):
        unseen = {*walk.unreachable, *root.mounts - walk.mounts}
        offline = tuple(os.path.join(root.locate(it), b"") for it in unseen)
        kept = [at for at, it in enumerate(known) if it in listed or it.startswith(offline)]
        indexed = Parts([indexed.paths[at] for at in kept], indexed.rows[kept])
    return Holding(root.rules.bands, indexed, list(map(as_path, new)))
