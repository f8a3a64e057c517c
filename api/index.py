"""The public `Index`. Each method imports what it needs, so a search never loads the writer."""

from typing import Any

from steerdex.adding import Adding
from steerdex.arguments import checking_arguments
from steerdex.browsing import Browsing
from steerdex.collection.location import find_index
from steerdex.collection.paths import PathLike
from steerdex.questions import Questions
from steerdex.searching import Searching
from steerdex.store.settings import Settings
from steerdex.upkeep import Upkeep


@checking_arguments
class Index(Adding, Upkeep, Searching, Questions, Browsing):
    """An index on disk. It holds no lock between calls, and threads may share it.

    `path` defaults to $IDX_INDEX, else the nearest .idx here or above. Nothing is created until
    the first `add`. A method that writes waits up to `wait` seconds for another writer, or
    for as long as it takes if that is None.
    """

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r})"

    @classmethod
    def init(cls, path: PathLike | None = None, preset: str = "default", **changes: Any) -> "Index":
        """Create an index. `changes` may be `size`, `levels`, `orientations`, `fraction` or `k`."""
        index = cls(find_index(path, look_above=False))
        with index._access.writing(Settings.of(preset, **changes), must_be_new=True):
            return index
