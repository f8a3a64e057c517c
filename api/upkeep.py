"""The methods of `Index` that look after its files."""

from typing import cast

from steerdex.base import Base
from steerdex.collection.location import find_index
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import CheckReport, CompactReport, Progress, ScanReport
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError


class Upkeep(Base):
    def compact(self) -> CompactReport:
        """Drop the records that no file needs, merge small segments, and fit again."""
        from steerdex.collection.upkeep.compact import compact

        return self._access.freeing(compact)

    def merge(self, other: PathLike | Base) -> ScanReport:
        """Take in another index with the same settings, and leave that one as it is."""
        from steerdex.collection.upkeep.merge import merge

        source = find_index(cast(str, other))
        if source == self.path:
            raise UsageError(f"{source} is this index; name another to merge into it")
        with Catalog(source) as catalog, self._access.writing(catalog.settings) as writer:
            return merge(writer, catalog)

    def check(self, *, repair: bool = False, progress: Progress | None = None) -> CheckReport:
        """Verify the catalog, every checksum and the trees. `repair` rebuilds what is damaged."""
        from steerdex.collection.ingest.batches import IngestOptions
        from steerdex.collection.upkeep import check

        if not repair:
            return check.check(self.path)
        options = IngestOptions(progress=progress)
        return self._access.freeing(lambda writer: check.repair(writer, options), repair=True)
