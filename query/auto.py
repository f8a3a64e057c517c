"""The default method, which weighs both signatures, the landmarks and the divergence."""

from collections.abc import Callable
from functools import partial

import numpy as np

from steerdex.indexer.planning import WINDOW_COUNT
from steerdex.query import blend
from steerdex.query.blend import Gaps
from steerdex.query.candidates import Candidates
from steerdex.query.context import Ranking, Search
from steerdex.query.copies import GRADIENT_COSINE
from steerdex.query.overlaps import Overlap, OverlapFinder
from steerdex.query.steering import steer
from steerdex.query.votes import MOST_VOTED, Forest, row_bits, vote
from steerdex.store.records import Column

# Pictures that each step takes, whatever `top` is, so that a longer list starts like a shorter one.
BY_FITTED = 280
BY_VOTES = (16, 6)  # as the query is, and mirrored
MATCHED_LEADERS = (12, 4)
_MOST_EXAMINED = 48  # of either list, where the index holds one thing many times
LEADERS = 20  # whose trees give a divergence

_VERY_LARGE, _DECISIVE_GAP = 200_000, 0.15  # records, and a d² between fitted signatures

PART_HANDICAP = 0.2  # The best of many windows or tiles is nearer by luck alone.
SUPPORT_WEIGHT = 2.0
DIVERGENCE_WEIGHT = 0.1
_LEAST_DIVERGENCE = 0.2  # of that weight, since it changes with angle and distance

# The distances of copies lie below the first, and those of the same thing below the second.
BEYOND_COPIES, BEYOND_SAME = 1 - GRADIENT_COSINE, 1.0


def by_all_evidence(search: Search, count: int) -> Ranking:
    # Several examples reach further than one.
    reach = BY_FITTED if len(search.examples) == 1 else 3 * BY_FITTED // 2
    listed = search.shortlist(max(count, reach))
    pool, weigh = listed.pick(slice(reach)), _Weigher(search)
    if search.options.uses("tolerant"):
        pool = pool.followed_by(search.tolerant_shortlist)
    if not len(pool.rows):
        return Ranking(pool, np.empty(0), np.empty(0))
    if search.options.uses("landmarks") and not _is_decided(search, listed):
        # Votes seldom bring a new picture, so this pool is weighed while they are counted.
        pool = pool.followed_by(found_by_votes(search, count, partial(weigh, pool)))
    head = _ranked(search, *weigh(pool))
    tail = listed.pick(slice(reach, None)).without(head.candidates)
    unknown = np.full(len(tail.rows), np.nan)
    return head.followed_by(Ranking(tail, np.full(len(unknown), head.distances[-1]), unknown))


def _is_decided(search: Search, listed: Candidates) -> bool:
    """Whether the trees of a very large index can stay unread, since a hit was taken alike."""
    if search.snapshot.row_count < _VERY_LARGE or search.options.only or search.liked > 1:
        return False
    gaps, _ = search.fitted.gaps(search.fitted.vectors(listed.rows[:1]))
    return bool(len(search.leading_copies.distances) or (gaps[0] <= _DECISIVE_GAP).any())


def found_by_votes(
    search: Search, count: int, meanwhile: Callable[[], object] = lambda: None
) -> Candidates:
    """The pictures that landmarks lead to in the whole index, and that geometry bears out."""
    leading = search.leading_copies.candidates
    excluded = row_bits(search.snapshot.row_count, search.excluded, leading.rows)
    more = max(count, _MOST_EXAMINED) if search.options.only else 0  # that list is to hold them all
    for example, finder in zip(search.examples, search.overlaps, strict=False):
        probes = example.scene.probes
        voted = vote(Forest.of(search.snapshot), probes, excluded, MOST_VOTED + more, meanwhile)
        for mirrored, rows in enumerate(voted):
            _examine(search, finder, rows, BY_VOTES[mirrored] + more, bool(mirrored))
    rows = np.array([row for finder in search.overlaps for row in finder.found], np.intp)
    return search.candidates(rows).without(leading)


def _examine(
    search: Search, finder: OverlapFinder, rows: np.ndarray, count: int, mirrored: bool
) -> None:
    """Match the first `count` rows, and twice as many again while most are the same thing."""
    start = 0
    while len(batch := rows[start:count]):
        finder.examine(search.candidates(batch), mirrored)
        proven = sum(row in finder.found and finder.found[row].is_same for row in batch.tolist())
        if 2 * proven < len(batch) or count >= _MOST_EXAMINED:
            return
        start, count = count, 2 * count


class _Weigher:
    """Ranks a pool by the signatures. Asked about the same rows again, it has the answer."""

    def __init__(self, search: Search) -> None:
        self._search, self._rows = search, np.empty(0, np.intp)

    def __call__(self, pool: Candidates) -> tuple[Candidates, np.ndarray, float]:
        rows, firsts = np.unique(pool.rows, return_index=True)
        if not np.array_equal(rows, self._rows):
            candidates, gaps = _one_row_each(self._search, pool.pick(firsts))
            ranks, crowding = _by_signatures(self._search, gaps)
            ranks += PART_HANDICAP * (1 + 2 * crowding) * candidates.are_parts
            self._rows, self._answer = rows, (candidates, ranks, crowding)
        return self._answer


def _ranked(search: Search, candidates: Candidates, ranks: np.ndarray, crowding: float) -> Ranking:
    is_same = np.zeros(len(ranks), bool)
    if search.options.uses("landmarks"):
        candidates, supports, is_same = _with_overlaps(search, candidates, ranks)
        ranks -= SUPPORT_WEIGHT * supports
    leaders, divergences = np.lexsort((ranks, ~is_same))[:LEADERS], np.full(len(ranks), np.nan)
    divergences[leaders], symmetric = _divergences(search, candidates.rows[leaders])
    if search.options.uses("divergence"):
        # The others get the leaders' largest, which keeps them behind.
        penalties = np.full(len(ranks), symmetric.max())
        penalties[leaders] = symmetric
        ranks += DIVERGENCE_WEIGHT * max(crowding, _LEAST_DIVERGENCE) * penalties
    among_same = BEYOND_COPIES + (BEYOND_SAME - BEYOND_COPIES) / (1 + np.exp(-ranks / 4))
    distances = np.where(is_same, among_same, BEYOND_SAME + np.logaddexp(0, ranks))
    return Ranking(candidates, distances, divergences).pick(np.argsort(distances, kind="stable"))


def _one_row_each(search: Search, pool: Candidates) -> tuple[Candidates, Gaps]:
    """Each picture by its nearest row, whichever evidence brought that."""
    gaps = search.gaps(pool.rows)
    order = pool.order_by(steer(gaps.mixed(blend.CROWDED_SHARE), search.liked))
    kept = order[pool.pick(order).first_of_each_picture()]
    return pool.pick(kept), gaps.pick(kept)


def _by_signatures(search: Search, gaps: Gaps) -> tuple[np.ndarray, float]:
    """Each candidate's rank, and how crowded the collection is around the query."""
    crowding, share = 1.0, 1.0
    if search.options.uses("tolerant"):
        crowding = blend.crowding(gaps, search.liked)
        share = blend.fitted_share(crowding) * search.options.uses("fitted")
    own = search.fitted.own_vectors, search.tolerant.own_vectors
    links = blend.links_between(gaps, *own, search.tolerant.colour_weight, share)
    return steer(
        gaps.mixed(share) + blend.corrections(links, len(own[0]), crowding), search.liked
    ), crowding


def _with_overlaps(
    search: Search, candidates: Candidates, ranks: np.ndarray
) -> tuple[Candidates, np.ndarray, np.ndarray]:
    """Each candidate's support from landmarks, and whether it is the same thing as the query."""
    order, rows = np.argsort(ranks, kind="stable"), candidates.rows.copy()
    supports, is_same = np.zeros(len(rows)), np.zeros(len(rows), bool)
    places = {id: at for at, id in enumerate(candidates.ids.tolist())}
    for finder in search.overlaps:
        for mirrored, most in enumerate(MATCHED_LEADERS):
            _examine(search, finder, candidates.rows[order], most, bool(mirrored))
        for id, overlap in finder.by_picture().items():
            if (at := places.get(id)) is not None:
                supports[at] = max(supports[at], overlap.support)
                if finder is search.overlaps[0] and (overlap.is_same or overlap.support):
                    is_same[at] = overlap.is_same
                    rows[at] = _row_at(search, int(rows[at]), overlap)
    is_moved = (rows != candidates.rows).any()
    return search.candidates(rows) if is_moved else candidates, supports, is_same


def _row_at(search: Search, row: int, overlap: Overlap) -> int:
    """The part of the picture where the landmarks lie, if the signatures chose another."""
    if row == overlap.row:
        return row
    if overlap.outline is None:  # a query across several tiles shares too little with each
        return overlap.row if search.candidates(np.array([overlap.row])).are_parts[0] else row
    # Windows have no landmarks of their own. A picture's all lie next to each other.
    near = np.arange(max(0, row - WINDOW_COUNT), min(row + WINDOW_COUNT, search.snapshot.row_count))
    parts = search.candidates(np.r_[overlap.row, near[~np.isin(near, search.snapshot.dead)]])
    parts = parts.pick(parts.ids == parts.ids[0])
    boxes, outline = parts.keys["box"], overlap.outline
    misses = abs(boxes[:, :2] - outline.min(axis=0)) + abs(
        boxes[:, :2] + boxes[:, 2:] - outline.max(axis=0)
    )
    return int(parts.rows[parts.order_by(misses.sum(axis=1))[0]])


def _divergences(search: Search, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """D(query ‖ row), and the mean over its bands and both directions."""
    _, variants = search.fitted.gaps(search.fitted.vectors(rows))
    own, trees = search.query.variants[Column.TREES], search.snapshot.take(Column.TREES, rows)
    forward, symmetric = search.divergence.both_ways(own, variants[0], trees)
    return forward, symmetric / search.divergence.band_count
