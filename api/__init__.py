"""A persistent image index that finds the same surface or object.

>>> from steerdex import Index
>>> index = Index("photos.idx")
>>> index.add("photos")  # doctest: +SKIP
>>> index.search("query.jpg")  # doctest: +SKIP

The names in `__all__` are the public API. They are imported when first used, since this module
runs before every other.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from steerdex.analysis.defects.inspector import *
    from steerdex.analysis.evaluation import *
    from steerdex.analysis.kinds.results import *
    from steerdex.analysis.metrics import *
    from steerdex.analysis.vectors import TileNeighbors, TileVectors
    from steerdex.collection.reports import *
    from steerdex.index import *
    from steerdex.query.hits import *
    from steerdex.store.errors import *
    from steerdex.store.records import *
    from steerdex.store.settings import *

__version__ = "0.2.0"
__all__ = [
    "Answer",
    "BandsRead",
    "Box",
    "CheckReport",
    "Classification",
    "Cluster",
    "CompactReport",
    "Comparison",
    "DamagedIndexError",
    "Duplicate",
    "DuplicateGroup",
    "Entry",
    "Evaluation",
    "FormatError",
    "Hit",
    "Index",
    "IndexBusyError",
    "IndexNotFoundError",
    "Inspector",
    "MapBox",
    "Move",
    "MoveReport",
    "Neighbors",
    "Outlier",
    "PictureError",
    "RetakeScore",
    "RootStatus",
    "Sample",
    "ScanReport",
    "Score",
    "Settings",
    "Skipped",
    "SparsityPoint",
    "Status",
    "SteerdexError",
    "StorageError",
    "Stored",
    "Suspect",
    "TileNeighbors",
    "TileVectors",
    "UnknownPictureError",
    "UsageError",
    "Vectors",
    "Verdict",
]

# The cheapest to import come first.
_HOMES = (
    "store.errors",
    "store.settings",
    "store.records",
    "query.hits",
    "collection.reports",
    "index",
    "analysis.kinds.results",
    "analysis.vectors",
    "analysis.evaluation",
    "analysis.defects.inspector",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"steerdex.{home}"), name, None):
                globals()[name] = found
                return found
    raise AttributeError(f"module 'steerdex' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
