"""Rank an index's pictures for a query: its copies first, then by the chosen method."""

from dataclasses import replace

import numpy as np

from steerdex.query.auto import BEYOND_COPIES, by_all_evidence
from steerdex.query.context import Ranking, Search
from steerdex.query.hits import MATCHES
from steerdex.query.labels import Label, label
from steerdex.query.methods import by_divergence, by_moments, by_signature

_METHODS = {
    "auto": by_all_evidence,
    "signature": by_signature,
    "kl": by_divergence,
    "moments": by_moments,
}


def rank(search: Search, count: int) -> Ranking:
    """At least the best `count` pictures, if there are that many."""
    ranking = _METHODS[search.options.method](search, count)
    if search.liked < len(search.examples) and len(ranking.distances):
        lift = max(0, BEYOND_COPIES - ranking.distances[0])
        ranking = ranking._replace(distances=ranking.distances + lift)
    ranking = search.leading_copies.followed_by(ranking)
    return ranking._replace(distances=np.maximum.accumulate(ranking.distances))


def labelled_hits(search: Search, count: int) -> tuple[Ranking, list[Label]]:
    """The best `count` pictures of those that match as well as `only` asks."""
    options = search.options
    if not options.only:
        ranking = rank(search, count).pick(slice(count))
        return ranking, label(search, ranking.candidates)
    if options.method != "auto":
        # A match does not depend on the method, which only orders the pictures that pass.
        by_auto = replace(search, options=replace(options, method="auto"))
        passing, labels = labelled_hits(by_auto, count)
        known = dict(zip(passing.candidates.ids.tolist(), labels, strict=True))
        ranking = rank(replace(search, allowed=passing.candidates.rows), count)
        return ranking, [known[it] for it in ranking.candidates.ids.tolist()]
    ranking = rank(search, count)
    labels = label(search, ranking.candidates)
    kept = [at for at, it in enumerate(labels) if it.match <= MATCHES.index(options.only)][:count]
    return ranking.pick(np.array(kept, np.intp)), [labels[at] for at in kept]
