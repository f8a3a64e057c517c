"""Where a root is once the index has a new home: moved along with it, or left behind."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from steerdex.collection.paths import as_path
from steerdex.collection.roots.evidence import is_at
from steerdex.store.catalog import Catalog
from steerdex.store.database import is_index
from steerdex.store.roots import Root, relative_to
from steerdex.store.rows import FileRow


def current_roots(catalog: Catalog, numbers: Iterable[int] | None = None) -> dict[int, Root]:
    """The roots where they are now, which differs from the record if the index was moved."""
    with catalog.consistent():
        old_home, roots = catalog.state().home, catalog.roots(numbers)
    if (home := os.fsencode(catalog.folder.parent)) != old_home:
        taken = {root.path for root in catalog.roots().values()}
        is_copy = is_index(as_path(old_home) / catalog.folder.name)
        for number, root in roots.items():
            path = _current_path(root.path, catalog.sample_files(root), old_home, home, is_copy)
            roots[number] = root if path in taken else replace(root, path=path)
    return roots


def _current_path(
    path: bytes, samples: Sequence[FileRow], old_home: bytes, home: bytes, is_copy: bool
) -> bytes:
    """The root's files tell. Where both places have them, as after a copy, the nearer one wins."""
    if os.path.splitdrive(path)[0] != os.path.splitdrive(old_home)[0]:
        return path
    along = os.path.normpath(os.path.join(home, os.path.relpath(path, old_home)))
    here, there = (sum(is_at(row, place) for row in samples) for place in (along, path))
    was_inside = relative_to(path, old_home) is not None
    if is_copy and was_inside and here:  # even if the copy has been weeded since
        return along
    if here != there:
        return along if here > there else path
    # With no trace in either place, the root may be unplugged, and must be found when it is back.
    return along if was_inside and (here or not os.path.exists(old_home)) else path
