"""From examples to hits."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from steerdex.collection.paths import PathLike
from steerdex.collection.search.folders import best_of_each_folder, first_of_each_folder
from steerdex.collection.search.hits import as_hit, files_of
from steerdex.collection.search.proofs import CopyProver
from steerdex.collection.search.queries import Bands, DescribedQuery, Query, describe_any
from steerdex.collection.search.reach import Part, Reach, parts_of
from steerdex.query.context import Search
from steerdex.query.hits import Hit
from steerdex.query.options import Options
from steerdex.query.ranking import labelled_hits
from steerdex.store.catalog import Catalog
from steerdex.store.errors import UsageError
from steerdex.store.records import Box
from steerdex.store.snapshot import Snapshot

MOST_EXAMPLES = 64


@dataclass(frozen=True)
class Request:
    """A copy of it with another query does not describe the likes and unlikes again."""

    options: Options
    query: Query
    like: Sequence[Query] = ()
    unlike: Sequence[Query] = ()
    region: Box | None = None
    under: PathLike | None = None
    _described: dict[Bands, list[DescribedQuery]] = field(default_factory=dict)

    def answer(self, snapshot: Snapshot, catalog: Catalog) -> list[Hit]:
        """Roots that are read with other bands each get a search, with the query read their way."""
        parts = self.prepare(snapshot, catalog)
        each = [self._answer_in(part, snapshot, catalog) for part in parts]
        hits: Iterable[Hit] = heapq.merge(*each, key=attrgetter("distance"))
        if self.options.one_per_folder:
            hits = first_of_each_folder(hits)
        return list(islice(hits, self.options.top))

    def prepare(self, snapshot: Snapshot, catalog: Catalog) -> list[Part]:
        """Do all that does not depend on the query, and raise what is wrong with that."""
        self.options.validate(snapshot.settings)
        if len(self.like) + len(self.unlike) > MOST_EXAMPLES:
            raise UsageError(f"like and unlike take at most {MOST_EXAMPLES} pictures together")
        parts, turned = parts_of(snapshot, catalog, self.under), self.options.any_rotation
        for bands in {it.bands for it in parts} - self._described.keys():
            self._described[bands] = [
                describe_any(snapshot, catalog, it, bands=bands, any_rotation=turned)
                for it in (*self.like, *self.unlike)
            ]
        return parts

    def _answer_in(self, part: Part, snapshot: Snapshot, catalog: Catalog) -> list[Hit]:
        options = self.options
        # A turned picture that was cut to hide its corners is a close-up too. The papers' measures
        # favour whatever is shrunk, so they get no such view.
        close_up = options.any_rotation and options.method in ("auto", "signature")
        variants = {"any_rotation": options.any_rotation, "close_up": close_up}
        variants["landmarks"] = options.uses("landmarks")
        query = describe_any(snapshot, catalog, self.query, self.region, part.bands, **variants)
        if not snapshot.fit_file:
            return []
        given = [query, *self._described[part.bands]]
        reach = Reach(part, given, snapshot, catalog, all_places=options.all_places)
        search = Search(
            snapshot,
            options,
            [it.example for it in given],
            1 + len(self.like),
            reach.own_rows,
            reach.allowed,
            CopyProver(snapshot, catalog, query.view, options.any_rotation),
            part.has_pages,
        )
        if options.one_per_folder:
            return best_of_each_folder(search, catalog, reach.is_wanted)
        # Each example's own file may be among the best, and is left out.
        wanted = min(options.top + len(given), snapshot.row_count + 1)
        ranking, labels = labelled_hits(search, wanted)
        files = islice(files_of(ranking, search, catalog, reach.is_wanted), options.top)
        return [as_hit(it, ranking, labels[it.at]) for it in files]
