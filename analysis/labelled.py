"""Pictures that are labelled by their folders, and how they take their turns as queries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from steerdex.collection.access import Access
from steerdex.collection.listing import files_and_rows
from steerdex.collection.reports import Progress, Skipped
from steerdex.collection.search.queries import describe
from steerdex.native.threads import stream
from steerdex.query.context import Search
from steerdex.query.options import Options
from steerdex.query.ranking import rank
from steerdex.store.settings import Settings

Result = TypeVar("Result")


def new_index(
    index: Path, folder: Path, settings: Settings, progress: Progress | None
) -> tuple[Access, list[Skipped]]:
    from steerdex.collection.ingest.batches import IngestOptions
    from steerdex.collection.ingest.refresh import add

    access = Access(index)
    with access.writing(settings) as writer:
        return access, add(writer, [folder], {}, IngestOptions(progress=progress)).skipped


class Labelled:
    """A new index of `top`, whose pictures are labelled by the first folder of their path."""

    def __init__(
        self, index: Path, top: Path, settings: Settings, progress: Progress | None
    ) -> None:
        self.settings = settings
        self.access, self.skipped = new_index(index, top, settings, progress)
        self._snapshot = self.access.read(lambda snapshot, _: snapshot)
        paths, rows = self.access.read(files_and_rows)
        inside = [at for at, path in enumerate(paths) if path.parent != top]
        self.paths, self._rows = [paths[at] for at in inside], rows[inside]
        self.labels = np.array([path.relative_to(top).parts[0] for path in self.paths])
        _, classes, sizes = np.unique(self.labels, return_inverse=True, return_counts=True)
        self.class_count = len(sizes)
        self.able = np.flatnonzero(sizes[classes] > 1)  # to find another of their class
        self._files_of_row = defaultdict(list)
        for at, row in enumerate(self._rows.tolist()):
            self._files_of_row[row].append(at)

    def others(self, query: int, options: Options) -> np.ndarray:
        """All the other pictures, in the order that a search with this one gives."""
        own = self._rows[query : query + 1]
        examples = [describe(self.paths[query], self.settings).example]
        ranking = rank(Search(self._snapshot, options, examples, 1, own), len(self._rows))
        found = np.array(
            [at for row in ranking.candidates.rows.tolist() for at in self._files_of_row[row]]
        )
        return found[found != query]


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of them, evenly apart."""
    return items[
        np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int))
    ]


def ask_each(
    ask: Callable[[int], Result], queries: np.ndarray, progress: Progress | None
) -> Iterator[Result]:
    """The answers in order, from every core."""
    return stream(ask, queries.tolist(), progress)
