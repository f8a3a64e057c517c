"""The best hit of each folder.

One folder may hold thousands of the nearest pictures. So the ranking is not followed to its end:
where its head has too few folders, the search is made again without them.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np

from steerdex.collection.roots.map import RootMap
from steerdex.collection.roots.relocation import current_roots
from steerdex.collection.search.hits import Found, as_hit, files_of
from steerdex.query.context import Search
from steerdex.query.hits import Hit
from steerdex.query.labels import label
from steerdex.query.ranking import labelled_hits, rank
from steerdex.store.catalog import Catalog
from steerdex.store.snapshot import Snapshot

# Pictures that a round looks at, whatever `top` is, so that a longer list starts like a shorter
# one. Every method sorts as many, and they outnumber the examples, whose own files are no hits.
DEPTH = 200

Item = TypeVar("Item")


def best_of_each_folder(
    search: Search, catalog: Catalog, is_wanted: Callable[[Found], bool]
) -> list[Hit]:
    best: dict[Path, Hit] = {}
    remaining = _RemainingRows(search, catalog)
    while True:
        new, is_all = _round(search, catalog, is_wanted, best)
        best |= new
        if is_all or not new or len(best) == search.options.top:
            break
        search = replace(search, allowed=remaining.without(new))
    # Each round has a scale of its own, and its hits come after those of the one before.
    distances = np.maximum.accumulate([hit.distance for hit in best.values()]).tolist()
    return [replace(hit, distance=it) for hit, it in zip(best.values(), distances, strict=True)]


def first_of_each_folder(
    items: Iterable[Item],
    taken: Iterable[Path] = (),
    path_of: Callable[[Item], Path] = attrgetter("path"),
) -> Iterator[Item]:
    seen = set(taken)
    for item in items:
        if (folder := path_of(item).parent) not in seen:
            seen.add(folder)
            yield item


def _round(
    search: Search, catalog: Catalog, is_wanted: Callable[[Found], bool], taken: dict[Path, Hit]
) -> tuple[dict[Path, Hit], bool]:
    """The first hits of the folders not yet taken, and whether the ranking came to its end."""
    if search.options.only:
        ranking, labels = labelled_hits(search, DEPTH)
    else:
        ranking, labels = rank(search, DEPTH).pick(slice(DEPTH)), []
    files = files_of(ranking, search, catalog, is_wanted)
    firsts = first_of_each_folder(files, taken, lambda it: it.entry.path)
    chosen = list(islice(firsts, search.options.top - len(taken)))
    by_place = dict(enumerate(labels))
    if chosen and not labels:  # a label takes geometry, so only the chosen get one
        places = sorted({it.at for it in chosen})
        labels = label(search, ranking.candidates.pick(np.array(places)))
        by_place = dict(zip(places, labels, strict=True))
    hits = {it.entry.path.parent: as_hit(it, ranking, by_place[it.at]) for it in chosen}
    return hits, len(ranking.distances) < DEPTH


class _RemainingRows:
    """The rows that may still give a hit. Copies share rows, which last while any copy does."""

    def __init__(self, search: Search, catalog: Catalog) -> None:
        self._snapshot, self._catalog, self._allowed = search.snapshot, catalog, search.allowed
        self._taken = np.empty((3, 0), np.int64)

    def without(self, folders: Iterable[Path]) -> np.ndarray:
        """Without these folders, and those of the earlier calls."""
        snapshot = self._snapshot
        with snapshot.pinned(self._catalog):
            roots = RootMap(current_roots(self._catalog).values())
            more = [_rows_in(os.fsencode(it), roots, snapshot, self._catalog) for it in folders]
        rows, taken, totals = self._taken = np.hstack([self._taken, *more])
        if self._allowed is None:
            files = np.ones(snapshot.row_count, np.int64)
            files[snapshot.dead], files[rows] = 0, totals
        else:
            files = np.bincount(self._allowed, minlength=snapshot.row_count)
        return np.flatnonzero(files > np.bincount(rows, taken, snapshot.row_count))


def _rows_in(folder: bytes, roots: RootMap, snapshot: Snapshot, catalog: Catalog) -> np.ndarray:
    """Shape (3, n): the rows of the files right in a folder, and their files there and in all."""
    known = snapshot.cached("rows by folder", dict[bytes, np.ndarray])
    if folder not in known:
        owner = roots.owner(folder)
        spans = catalog.rows_in(*owner) if owner else []
        for root in roots.below(folder):
            if os.path.dirname(root.path) == folder:  # it may be a single file
                spans += catalog.rows_in(root, b"", b"")
        table = np.array(spans, np.int64).reshape(-1, 5)
        rows = snapshot.expand([span[:3] for span in spans])
        known[folder] = np.vstack([rows, np.repeat(table[:, 3:], table[:, 2], axis=0).T])
    return known[folder]
