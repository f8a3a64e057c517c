"""The methods of `Index` that change which pictures it holds."""

import os
import threading
from collections.abc import Generator, Sequence
from typing import Any

from steerdex.arguments import Paths, flatten
from steerdex.base import Base
from steerdex.collection.reports import Progress, ScanReport
from steerdex.store.errors import SteerdexError
from steerdex.store.roots import Rules
from steerdex.store.settings import Settings


class Adding(Base):
    def add(
        self,
        *paths: Paths,
        include: str | Sequence[str] | None = None,
        exclude: str | Sequence[str] | None = None,
        crops: bool | None = None,
        tile: int | None = None,
        bands: Sequence[int] | None = None,
        pages: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> ScanReport:
        """Index folders and files, or bring them up to date.

        The options from `include` to `pages` are remembered, and None leaves each as it was.
        """
        from steerdex.collection.ingest import refresh
        from steerdex.collection.ingest.batches import IngestOptions
        from steerdex.collection.roots.patterns import check_patterns

        given = {
            "include": include,
            "exclude": exclude,
            "crops": crops,
            "tile": tile,
            "bands": bands,
            "pages": pages,
        }
        rule_changes: dict[str, Any] = {
            name: value for name, value in given.items() if value is not None
        }
        rules = Rules(**rule_changes)  # refuse bad input before an index is made for it
        check_patterns(rules.include + rules.exclude)
        options, places = IngestOptions(jobs, scheduler, progress), flatten(paths)
        for path in () if self.exists else places:
            if not os.path.exists(os.path.expanduser(path)):
                raise SteerdexError(f"{path} does not exist; check the path")
        with self._access.writing(Settings()) as writer:
            return refresh.add(writer, places, rule_changes, options)

    def update(
        self, *, rehash: bool = False, jobs: int | None = None, progress: Progress | None = None
    ) -> ScanReport:
        """Scan every root again, and describe again what an older release described.

        With `rehash`, read every file whatever its stamp says.
        """
        from steerdex.collection.ingest import refresh
        from steerdex.collection.ingest.batches import IngestOptions
        from steerdex.collection.ingest.scan import ScanOptions

        options = IngestOptions(jobs, None, progress)
        with self._access.writing() as writer:
            return refresh.update(writer, options, ScanOptions(rehash))

    def watch(
        self,
        *,
        rehash: bool = False,
        jobs: int | None = None,
        progress: Progress | None = None,
        stop: threading.Event | None = None,
    ) -> Generator[ScanReport, None, None]:
        """Update, and then again whatever changes, with a report for each round that has news.

        It works while it is iterated, until `stop` is set. Only a round holds the writer's lock.
        `rehash` is for the first round.
        """
        from steerdex.collection.ingest.batches import IngestOptions
        from steerdex.collection.ingest.watch import watch

        options = IngestOptions(jobs, None, progress)
        return watch(self._access, options, stop or threading.Event(), rehash=rehash)

    def remove(self, *paths: Paths) -> int:
        """Forget roots, folders or files until they are added again. Returns the picture count."""
        from steerdex.collection.roots import registration

        places = flatten(paths)
        return self._access.freeing(lambda writer: registration.remove(writer, places))
