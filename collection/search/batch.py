"""Answer many queries, on every core.

A search holds the GIL for about half of its time. So in a long batch, each thread hands its queries
to a helper process, and keeps only those that are large or go wrong.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from steerdex.collection.access import Access
from steerdex.collection.reports import Answer
from steerdex.collection.search.request import Request
from steerdex.indexer.decoding import OverBudget, leave_large_pictures
from steerdex.native.library import libraries
from steerdex.native.processes import Helpers
from steerdex.native.threads import core_count, stream
from steerdex.query.hits import Hit
from steerdex.store.errors import PictureError, RegionError, SteerdexError

_FEWEST_FOR_HELPERS = 64  # queries. A process starts in the time of twenty.


def answers(
    folder: Path, request: Request, paths: Sequence[Path], search: Callable[[Request], list[Hit]]
) -> Iterator[Answer]:
    """`search` answers a request in this process."""
    # Examples may be pipes, which can be read once. The divergence hardly holds the GIL.
    is_plain = not (request.like or request.unlike or request.options.method == "kl")
    is_long = len(paths) >= _FEWEST_FOR_HELPERS and core_count() > 1
    for library in libraries():
        library.load()  # or each helper would compile them

    def answer(path: Path) -> Answer:
        own = replace(request, query=path)
        try:
            hits = helpers.attempt(_search_small, folder, own)
            return Answer(path, search(own) if hits is None else hits)
        except PictureError as error:
            return Answer(path, [], str(error))
        except RegionError as error:
            return Answer(path, [], f"cannot use {path}: {error}")

    with closing(Helpers(core_count() if is_plain and is_long else 0)) as helpers:
        yield from stream(answer, paths)


def _search_small(folder: Path, request: Request) -> list[Hit] | None:
    with suppress(OverBudget, SteerdexError, MemoryError):
        if isinstance(request.query, Path) and os.path.isfile(request.query):
            return _access_to(folder).read(request.answer)
    return None


@cache
def _access_to(folder: Path) -> Access:
    leave_large_pictures()
    return Access(folder)
