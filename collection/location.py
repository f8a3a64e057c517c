"""Where the index is."""

import os
from pathlib import Path

from steerdex.collection.paths import PathLike
from steerdex.store.database import is_index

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
