"""From a ranking of records to hits, which are files."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from steerdex.collection.listing import entries_of
from steerdex.collection.reports import Entry
from steerdex.query.candidates import pages_of
from steerdex.query.context import Ranking, Search
from steerdex.query.hits import MATCHES, Hit
from steerdex.query.labels import Label
from steerdex.store.catalog import Catalog
from steerdex.store.records import Box


class Found(NamedTuple):
    at: int  # its place in the ranking, which identical files share
    entry: Entry
    page: int | None


def files_of(
    ranking: Ranking, search: Search, catalog: Catalog, is_wanted: Callable[[Found], bool]
) -> Iterator[Found]:
    """The wanted files, in order."""
    snapshot, candidates = search.snapshot, ranking.candidates
    contents = [it.tobytes() for it in candidates.keys["content"]]
    pages = pages_of(snapshot, candidates.rows).tolist() if search.has_pages else None
    with snapshot.pinned(catalog):
        files = entries_of(catalog, list(dict.fromkeys(contents)))
    for at, content in enumerate(contents):
        page = (pages and pages[at]) or None
        yield from filter(is_wanted, (Found(at, entry, page) for entry in files[content]))


def as_hit(found: Found, ranking: Ranking, label: Label) -> Hit:
    at, entry, page = found
    key, divergence = ranking.candidates.keys[at], ranking.divergences[at]
    box, (width, height) = Box(*key["box"].tolist()), key["size"].tolist()
    corners = () if label.outline is None else label.outline.tolist()
    return Hit(
        entry.path,
        float(ranking.distances[at]),
        MATCHES[label.match],
        None if math.isnan(divergence) else float(divergence),
        None if box == (0, 0, width, height) else box,
        entry.offline,
        entry.id,
        width,
        height,
        tuple((round(x), round(y)) for x, y in corners) or None,
        page,
    )
