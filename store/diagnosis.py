"""Damage to the catalog may first show far from it, as a value that makes no sense."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steerdex.store.catalog import Catalog
from steerdex.store.database import NONSENSE
from steerdex.store.errors import SteerdexError


@contextmanager
def diagnosing(folder: Path) -> Iterator[None]:
    """If something unforeseen fails and the catalog is damaged, say that instead."""
    try:
        yield
    except (*NONSENSE, AssertionError, MemoryError, RuntimeError) as error:
        if not isinstance(error, SteerdexError):
            from steerdex.store.soundness import verify_catalog

            with Catalog(folder) as catalog:
                verify_catalog(catalog)
        raise
