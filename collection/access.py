"""Open an index to read one state of it, or to write to it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from steerdex.collection.roots.relocation import current_roots
from steerdex.store.catalog import Catalog
from steerdex.store.diagnosis import diagnosing
from steerdex.store.errors import NoRoomError
from steerdex.store.settings import Settings
from steerdex.store.snapshot import Snapshot, StaleSnapshotError

if TYPE_CHECKING:
    from steerdex.store.writer import Writer

Result = TypeVar("Result")

_TRIES = 2  # of a read that a commit overtook, before it makes the writer wait instead


class Access:
    """Holds no lock between calls, but keeps what it has mapped and verified."""

    def __init__(self, folder: Path, wait: float | None = None) -> None:
        self.folder = folder
        self._wait = -1 if wait is None else wait
        self._snapshot: Snapshot | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_snapshot": None}

    def read(self, read: Callable[[Snapshot, Catalog], Result]) -> Result:
        """Run `read` on one state of the index, again if a writer committed meanwhile."""
        with diagnosing(self.folder), Catalog(self.folder) as catalog:
            for _ in range(_TRIES):
                self._snapshot = snapshot = Snapshot.of(catalog, self._snapshot)
                with suppress(StaleSnapshotError):
                    return read(snapshot, catalog)
            with catalog.consistent():
                return read(Snapshot.of(catalog, snapshot), catalog)

    @contextmanager
    def writing(self, create: Settings | None = None, **options: bool) -> Iterator["Writer"]:
        """Hold the index. If it has been moved, first record where its roots are now."""
        from steerdex.store.writer import writing

        self._snapshot = None  # Windows cannot delete a mapped file
        with writing(self.folder, create, wait=self._wait, **options) as writer:
            if writer.catalog.state().home != (home := os.fsencode(self.folder.parent)):
                roots = current_roots(writer.catalog)
                with writer.transaction() as changes:
                    changes.put_roots(roots.values())
                    changes.set_state(home=home)
            yield writer

    def freeing(self, write: Callable[["Writer"], Result], **options: bool) -> Result:
        """Run a write that frees room or repairs. On a full disk it may use the reserve."""
        with suppress(NoRoomError), self.writing(None, **options) as writer:
            return write(writer)
        with self.writing(None, use_reserve=True, **options) as writer:
            return write(writer)
