"""Pictures as points, and the gaps between them by both signatures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from steerdex.analysis.nearest import nearest, nearest_among
from steerdex.collection.reports import Progress
from steerdex.indexer.signature import COLOUR, LUMA, Projection, unit_vectors
from steerdex.native.threads import in_parallel
from steerdex.query.blend import Gaps
from steerdex.query.pairs import are_grey, grain_gaps
from steerdex.query.tolerant import COLOUR_WEIGHT, TolerantGaps
from steerdex.store.records import GRAIN_LENGTH, SIGNATURE_LENGTH, ZOOMS, Column, Columns
from steerdex.store.snapshot import Snapshot

_SHORTLIST = 1.5  # candidates for each neighbour, since the shortlist cannot try the zooms
_GREY_COLOUR_GAP = 0.25  # of the grain's d²: stands in where only one of a pair has colour
_FEW_OUTDATED = 0.05
_ROWS_AT_ONCE = 1 << 14
_PAIRS_PER_TASK = 2048


class Neighbours(NamedTuple):
    """Of shape (points, k), nearest first. Where there are too few, the gaps are infinite."""

    positions: np.ndarray
    gaps: np.ndarray  # on the scale of a search's ranks: 0 for equal, about 3 for barely close

    def best(self, k: int) -> "Neighbours":
        order = np.argsort(self.gaps, axis=1, kind="stable")[:, :k]
        return Neighbours(*(np.take_along_axis(it, order, axis=1) for it in self))


@dataclass(frozen=True)
class Points:
    """Each field has a row per point. The signatures are int8, as they are stored."""

    colour: np.ndarray
    luma: np.ndarray
    tolerant: np.ndarray
    zooms: np.ndarray
    is_current: np.ndarray  # an older record has neither of the last two
    is_grey: np.ndarray

    @staticmethod
    def stored(snapshot: Snapshot, rows: np.ndarray) -> "Points":
        known = snapshot.has(Column.TOLERANT, rows)
        tolerant = np.ones((len(rows), SIGNATURE_LENGTH), np.int8)
        zooms = np.zeros((len(rows), ZOOMS, GRAIN_LENGTH), np.int8)
        tolerant[known] = snapshot.take(Column.TOLERANT, rows[known])["signature"]
        zooms[known] = snapshot.take(Column.ZOOMS, rows[known])["grain"]
        greys = [
            are_grey(
                snapshot.take(Column.MOMENTS, it), snapshot.take(Column.MINIATURES, it)["tint"]
            )
            for it in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        ]
        colour, luma = (snapshot.signatures(it, rows) for it in (COLOUR, LUMA))
        return Points(colour, luma, tolerant, zooms, known, np.concatenate(greys))

    @staticmethod
    def described(records: Columns, fit: Mapping[str, Projection]) -> "Points":
        colour, luma = (fit[it].signatures(records[Column.DESCRIPTORS]) for it in (COLOUR, LUMA))
        tolerant, zooms = records[Column.TOLERANT]["signature"], records[Column.ZOOMS]["grain"]
        is_grey = are_grey(records[Column.MOMENTS], records[Column.MINIATURES]["tint"])
        return Points(colour, luma, tolerant, zooms, np.ones(len(colour), bool), is_grey)

    @staticmethod
    def joined(some: Sequence["Points"]) -> "Points":
        return Points(*map(np.concatenate, zip(*(it._arrays() for it in some), strict=True)))

    def __len__(self) -> int:
        return len(self.colour)

    def __getitem__(self, which: np.ndarray | slice) -> "Points":
        return Points(*(it[which] for it in self._arrays()))

    def _arrays(self) -> list[np.ndarray]:
        return [getattr(self, it.name) for it in fields(self)]

    def evened(self) -> "Points":
        """A guessed tolerant gap is no fair rival to a known one. If many are guessed, all are."""
        if np.count_nonzero(~self.is_current) <= _FEW_OUTDATED * len(self):
            return self
        return replace(self, is_current=np.zeros_like(self.is_current))

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first of each set of equal points, and each point's set.

        The sets go in the order of their signatures, so names and the order of adding play no part.
        """
        keys = np.hstack([self.colour, self.tolerant]).view(f"V{2 * SIGNATURE_LENGTH}").ravel()
        _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
        return firsts, sets

    def vectors(self, share: float, luma_only: bool = False) -> np.ndarray:
        """Unit vectors whose distances go much as the gaps do. `share` is the fitted one's."""
        parts = [unit_vectors(self.luma if luma_only else self.colour) * share**0.5]
        if share < 1:
            weight = np.float32((1 - share) / 2) ** 0.5 * self.is_current[:, None]
            grain, colour = np.hsplit(self.tolerant, [GRAIN_LENGTH])
            parts.append(weight * unit_vectors(grain))
            parts += [] if luma_only else [weight * COLOUR_WEIGHT**0.5 * unit_vectors(colour)]
        return unit_vectors(np.hstack(parts))

    def neighbours(self, k: int, share: float, progress: Progress | None = None) -> Neighbours:
        """Each point's nearest others."""
        if len(self) == 1:
            return Neighbours(np.zeros((1, 1), np.intp), np.full((1, 1), np.inf, np.float32))
        count = min(round(_SHORTLIST * k), len(self) - 1)
        lists = [
            nearest(self.vectors(*view), count, progress)[0] for view in _views(self, self, share)
        ]
        return self.gaps_to(self, np.hstack(lists), share).best(k)

    def neighbours_among(
        self,
        others: "Points",
        k: int,
        share: float,
        groups: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Neighbours:
        """With the `groups` of both, no point has a neighbour of its own group."""
        count = min(round(_SHORTLIST * k), len(others))
        lists = [
            nearest_among(self.vectors(*view), others.vectors(*view), count, groups)
            for view in _views(self, others, share)
        ]
        found = self.gaps_to(others, np.hstack(lists), share)
        if groups:
            found.gaps[groups[0][:, None] == groups[1][found.positions]] = np.inf
        return found.best(k)

    def gaps_to(self, others: "Points", listed: np.ndarray, share: float) -> Neighbours:
        """The gaps to the listed ones, of which some may be listed twice."""
        listed = np.sort(listed, axis=1)
        gaps = np.full(listed.shape, np.inf, np.float32)
        first, place = np.nonzero(np.diff(listed, axis=1, prepend=-1))

        def measure(start: int) -> None:
            some = first[start : start + _PAIRS_PER_TASK], place[start : start + _PAIRS_PER_TASK]
            gaps[some] = _gaps(self[some[0]], others[listed[some]], share)

        in_parallel(measure, range(0, len(first), _PAIRS_PER_TASK))
        return Neighbours(listed, gaps)


def _views(first: Points, second: Points, share: float) -> Iterator[tuple[float, bool]]:
    """The ways to draw up a shortlist, so that each kind of pair has one that suits it."""
    is_grey = np.r_[first.is_grey, second.is_grey]
    shares = [share] if first.is_current.all() and second.is_current.all() else [share, 1]
    yield from ((it, False) for it in shares)
    if is_grey.any() and not is_grey.all():
        yield shares[-1], True


def _gaps(first: Points, second: Points, share: float) -> np.ndarray:
    """Row by row. A grey picture and one in colour are compared by luma alone."""
    is_mixed = first.is_grey != second.is_grey
    fitted = _squared_distances(first.colour, second.colour)
    fitted[is_mixed] = _squared_distances(first.luma[is_mixed], second.luma[is_mixed])
    products = first.zooms.astype(np.float32) @ second.zooms.astype(np.float32).swapaxes(1, 2)
    grain = grain_gaps(products.reshape(-1, ZOOMS**2))
    colours = first.tolerant[:, GRAIN_LENGTH:], second.tolerant[:, GRAIN_LENGTH:]
    colour = np.where(
        is_mixed, _GREY_COLOUR_GAP * grain, COLOUR_WEIGHT * _squared_distances(*colours)
    )
    tolerant = TolerantGaps(first.is_current & second.is_current, grain, colour, first.tolerant)
    return Gaps(fitted, first.colour, tolerant).mixed(share)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.astype(np.float32), second.astype(np.float32)
    return np.maximum(2 - 2 * np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)), 0)
