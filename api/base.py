"""What all the methods of `Index` share: where it is, and the way in."""

from steerdex.collection.access import Access
from steerdex.collection.location import find_index
from steerdex.collection.paths import PathLike
from steerdex.store.database import is_index


class Base:
    def __init__(self, path: PathLike | None = None, *, wait: float | None = None) -> None:
        self.path = find_index(path)
        self._access = Access(self.path, wait)

    @property
    def exists(self) -> bool:
        return is_index(self.path)
