"""Spread slow steps over the cores, and count them for a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from steerdex.collection.reports import Progress
from steerdex.native.threads import stream

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # Each holds two whole pictures.


def each(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress | None
) -> Iterator[tuple[Item, Result]]:
    """In order."""
    return zip(items, stream(work, items, progress, _MOST_THREADS), strict=True)
