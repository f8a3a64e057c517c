"""Whether a root and its files are there, deleted, or merely out of reach."""

import os
from collections.abc import Collection

from steerdex.collection.roots.drives import Drives
from steerdex.collection.roots.evidence import holds_pictures, size_at
from steerdex.collection.roots.walk import has_entries, is_link
from steerdex.store.catalog import Catalog
from steerdex.store.lazy import lazy_property
from steerdex.store.roots import Root, lineage
from steerdex.store.rows import FileRow


def is_online(catalog: Catalog, root: Root) -> bool:
    """False for a root that is absent, unreadable, without any picture or on another drive."""
    return not Visibility(catalog, root).is_offline


def _is_there(catalog: Catalog, root: Root) -> bool:
    samples = catalog.sample_files(root)
    if not samples:
        return os.path.exists(root.path)
    if not samples[0].name:  # a single file is deleted, not offline, while its folder is there
        return os.path.exists(root.path) or has_entries(os.path.dirname(root.path))
    sizes = [size_at(root.locate(row.inner)) for row in samples]
    # An empty marker may have a picture's name. If no picture is gone, they were emptied.
    return any(sizes) or None not in sizes or holds_pictures(root.path)


class Visibility:
    """Tells what was deleted from a root from what cannot be seen just now."""

    def __init__(
        self,
        catalog: Catalog,
        root: Root,
        unreachable: Collection[bytes] = (),
        drives: Drives | None = None,
    ) -> None:
        self.root = root
        self.drives = drives or Drives(catalog, root)
        self._catalog = catalog
        self._unreachable = unreachable
        self._drive_tops = dict(root.volumes)
        self._unplugged: dict[bytes, bool] = {}

    @lazy_property
    def is_offline(self) -> bool:
        return not _is_there(self._catalog, self.root) or self.drives.is_foreign(b"")

    def hides(self, row: FileRow) -> bool:
        return (
            self.is_offline
            or any(inner in self._unreachable for inner in lineage(row.inner))
            or any(map(self._is_unplugged, lineage(row.folder)[1:]))
        )

    def _is_unplugged(self, folder: bytes) -> bool:
        if folder not in self._unplugged:
            path = self.root.locate(folder)
            was_link = folder in self._drive_tops and os.path.isdir(path)
            leads_elsewhere = folder in self.root.mounts or is_link(path) or was_link
            self._unplugged[folder] = leads_elsewhere and not holds_pictures(path)
        return self._unplugged[folder] or self.drives.is_foreign(folder)
