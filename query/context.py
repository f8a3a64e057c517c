"""One query against one snapshot, and the work that the ranking methods share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steerdex.query.blend import Gaps
from steerdex.query.candidates import Candidates, Lookup
from steerdex.query.copies import CopyMatches, find_copies
from steerdex.query.divergence import Divergence
from steerdex.query.examples import Example
from steerdex.query.fitted import FittedSignatures
from steerdex.query.options import Options
from steerdex.query.overlaps import OverlapFinder
from steerdex.query.shortlist import best_pictures
from steerdex.query.steering import steer
from steerdex.query.tolerant import TolerantSignatures
from steerdex.store.fits import COLOUR, LUMA
from steerdex.store.lazy import lazy_property
from steerdex.store.records import Columns
from steerdex.store.snapshot import Snapshot

BY_TOLERANT = 120  # pictures in its shortlist


class Ranking(NamedTuple):
    candidates: Candidates
    distances: np.ndarray
    divergences: np.ndarray  # NaN where none was computed

    def pick(self, which: np.ndarray | slice) -> "Ranking":
        return Ranking(self.candidates.pick(which), self.distances[which], self.divergences[which])

    def followed_by(self, other: "Ranking") -> "Ranking":
        rest = map(np.concatenate, zip(self[1:], other[1:], strict=True))
        return Ranking(self.candidates.followed_by(other.candidates), *rest)


@dataclass
class Search:
    snapshot: Snapshot
    options: Options
    examples: Sequence[Example]  # the query, then the liked, then the unliked
    liked: int  # how many are not unliked
    own_rows: np.ndarray  # of the query's own content, if it is indexed
    allowed: np.ndarray | None = None  # the only rows that may be hits
    prove: Callable[[Candidates], np.ndarray] | None = None  # which suspects are copies
    has_pages: bool = False  # some root has all its pages indexed

    @property
    def query(self) -> Example:
        return self.examples[0]

    @lazy_property
    def luma_only(self) -> bool:
        return self.options.ignore_color or all(it.is_grey for it in self.examples[: self.liked])

    @lazy_property
    def fitted(self) -> FittedSignatures:
        return self._fitted_for([it.variants for it in self.examples])

    def _fitted_for(self, records: Sequence[Columns]) -> FittedSignatures:
        return FittedSignatures(self.snapshot, records, LUMA if self.luma_only else COLOUR)

    @lazy_property
    def tolerant(self) -> TolerantSignatures:
        records = [it.variants for it in self.examples]
        return TolerantSignatures(self.snapshot, records, luma_only=self.luma_only)

    @lazy_property
    def overlaps(self) -> list[OverlapFinder]:
        """For the query and each liked example."""
        return [OverlapFinder(self.snapshot, it.scene) for it in self.examples[: self.liked]]

    @lazy_property
    def divergence(self) -> Divergence:
        settings, options = self.snapshot.settings, self.options
        levels = options.levels or settings.levels
        return Divergence(settings, options.k or settings.k, levels, self.luma_only)

    @lazy_property
    def excluded(self) -> np.ndarray:
        """An index or a mask of the rows that cannot be hits."""
        if self.allowed is None:
            return self.snapshot.dead
        mask = np.ones(self.snapshot.row_count, bool)
        mask[self.allowed] = False
        return mask

    @lazy_property
    def copies(self) -> CopyMatches:
        """The proven copies, and the recoloured twins. Other suspects rank as any picture does."""
        candidates, mismatch, is_suspect = find_copies(
            self.candidates, self.query.variants, self.excluded
        )
        is_own = candidates.among(self.own)
        # A proof decodes files, so only as many get one as can be hits.
        tried = np.flatnonzero(is_suspect & ~is_own)[: self.options.top + len(self.examples)]
        kept = ~is_suspect | is_own
        if self.prove and len(tried):
            kept[tried] = self.prove(candidates.pick(tried))
        return CopyMatches(candidates.pick(kept), mismatch[kept], is_suspect[kept])

    @lazy_property
    def leading_copies(self) -> Ranking:
        """The query's own content, and under `auto` its near copies too."""
        own = self.own if self.allowed is None else self.own.pick(~self.excluded[self.own_rows])
        zeros = np.zeros(len(own.rows))
        exact = Ranking(
            own, zeros, zeros if self.options.method in ("auto", "kl") else zeros + np.nan
        )
        if self.options.method != "auto":
            return exact
        candidates, mismatch, is_copy = self.copies
        # Where colour is ignored, the same layout in other colours is what is sought.
        leads = (is_copy | self.luma_only) & ~candidates.among(own)
        return exact.followed_by(Ranking(candidates, mismatch, mismatch * np.nan).pick(leads))

    @lazy_property
    def candidates(self) -> Lookup:
        return Lookup(self.snapshot, self.has_pages, self.options.all_places)

    @lazy_property
    def own(self) -> Candidates:
        return self.candidates(self.own_rows)

    def best(self, scores: np.ndarray, count: int) -> Candidates:
        """The best pictures after the copies that lead. Those would count the query twice."""
        scores[self.excluded] = -np.inf
        leading = self.leading_copies.candidates
        found = best_pictures(self.candidates, scores, count + len(leading.rows))
        return found.without(leading).pick(slice(count))

    def shortlist(self, count: int) -> Candidates:
        """By the fitted signature."""
        return self.best(steer(self.fitted.scans(), self.liked), count)

    @lazy_property
    def tolerant_shortlist(self) -> Candidates:
        with np.errstate(invalid="ignore"):
            scores = steer(self.tolerant.scans(), self.liked)
        if self.liked < len(self.examples):  # an outdated record scores -inf for each example
            scores[np.isnan(scores)] = -np.inf
        return self.best(scores, BY_TOLERANT)

    def gaps(self, rows: np.ndarray) -> Gaps:
        vectors = self.fitted.vectors(rows)
        return Gaps(self.fitted.gaps(vectors)[0], vectors, self.tolerant.gaps(rows))

    def gaps_between(self, first: Columns, second: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The fitted and the tolerant d² of two records that are not stored."""
        fitted, _ = self._fitted_for([first]).gaps(self._fitted_for([second]).own_vectors)
        tolerant = TolerantSignatures(self.snapshot, [first], luma_only=self.luma_only)
        _, grain, colour, _ = tolerant.gaps_to(second)
        return fitted, grain + colour
