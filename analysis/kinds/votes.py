"""Labelled points vote on the class of a new one, and on each other's."""

from typing import NamedTuple

import numpy as np

from steerdex.analysis.kinds.limits import ClassGaps, Limits, learn_limits
from steerdex.analysis.kinds.points import Neighbours, Points
from steerdex.collection.reports import Progress

VOTERS = 12
_RANK_WEIGHTS = 1 / np.arange(2, VOTERS + 2, dtype=np.float32)
_FADING = 1.0  # a voter that is this much farther than the nearest counts 1/e
_SHARPNESS = 2.0  # the power that makes the votes' shares about as often right as they say

# With one picture of each class, the tolerant signature must decide.
_SPARSE_SHARE, _CROWDED_SHARE, _CROWD = 0.1, 0.35, 8

# Gaps, on the scale of `Neighbours.gaps`.
_AUDIT_ROOM = 0.4  # past the rival's limit, for a picture that its own class disowns
_SPARSENESS = 0.4  # how much farther one picture of a class is than the nearest of many
_DOUBT = 0.1  # this far within its limit, a picture is of the class with odds of e to 1

_CLASSMATES = 4  # of each point, which tell how wide its class is
_MOST_STRANGERS = 500  # points that are measured to the next class, by a scan of all
_LABEL_ODDS = 4  # how much more a vote counts for the class that a picture was filed under
_COHERENT = 4  # pictures that vouch for each other, from which a class is not rare


class Verdicts(NamedTuple):
    classes: np.ndarray  # the winners
    shares: np.ndarray  # of the vote
    margins: np.ndarray  # how far within the winner's limit each lies; below 0, it is unknown

    @property
    def confidences(self) -> np.ndarray:
        return self.shares * (0.5 + 0.5 * np.tanh(self.margins / (2 * _DOUBT)))


class Jury:
    """`points` with their `classes`, numbered from 0. Equal points must differ in their class."""

    def __init__(
        self, points: Points, classes: np.ndarray, progress: Progress | None = None
    ) -> None:
        self._classes, self._sizes = classes, np.bincount(classes)
        crowding = min(1, (np.median(self._sizes) - 1) / (_CROWD - 1))
        self.share = float(_SPARSE_SHARE + (_CROWDED_SHARE - _SPARSE_SHARE) * crowding)
        self._trust = np.ones(len(points), np.float32)
        firsts, self._sets = points.distinct()
        near = points.neighbours(VOTERS, self.share, progress)
        mates = points.gaps_to(points, _classmates(classes), self.share)
        for it in (near, mates):
            it.gaps[self._sets[it.positions] == self._sets[:, None]] = np.inf
        self.near = near = near.best(VOTERS)
        sample = firsts[:: -(-len(firsts) // _MOST_STRANGERS)]
        strangers = points[sample].neighbours_among(
            points, VOTERS, self.share, (classes[sample], classes)
        )
        for _ in range(2):  # the second time, those that the first doubted count for less
            own, rivals, theirs = self._contest(near)
            is_sound = own > theirs
            self._limits = self._learn_limits(near, is_sound, mates, strangers, sample)
            self.suggested, self.doubts = rivals, self._doubts(near, own, rivals, theirs, is_sound)
            self._settle_copies(own)
            self._trust = 1 - self.doubts

    def judge(self, near: Neighbours, left_out: np.ndarray) -> Verdicts:
        """`left_out` is the class of a query's own file, or -1. That file is not among `near`."""
        voted, scores, counts = self._votes(near, left_out)
        best = scores.argmax(axis=1)[:, None]
        winners = np.take_along_axis(voted, best, axis=1)[:, 0]
        sizes = self._sizes[winners] - (winners == left_out)
        gaps = self._gaps_to(near, winners, sizes)
        is_rival = (voted != winners[:, None]) & (self._trust[near.positions] > 0.5)
        leads = np.where(is_rival, near.gaps, np.inf).min(axis=1) - np.nan_to_num(gaps)
        margins = self._limits.at(winners, leads) - gaps
        return Verdicts(winners, _shares(scores, counts).max(axis=1), margins)

    def _votes(
        self, near: Neighbours, left_out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each neighbour's class that class's score, and how many neighbours are of it."""
        voted, is_there = self._classes[near.positions], np.isfinite(near.gaps)
        behind = near.gaps - np.where(is_there, near.gaps, 0)[:, :1]
        weights = _RANK_WEIGHTS[: voted.shape[1]] * np.exp(-behind / _FADING)
        are_mates = voted[:, :, None] == voted[:, None]
        votes = np.einsum("pij,pj->pi", are_mates, weights * self._trust[near.positions])
        # A class is measured against all that it could get, so a rare one can win.
        sizes = self._sizes[voted] - (voted == left_out[:, None])
        scores = (votes / np.cumsum(_RANK_WEIGHTS)[sizes.clip(1, VOTERS) - 1]) ** _SHARPNESS
        scores *= is_there
        return voted, scores, (are_mates & is_there[:, None]).sum(axis=2)

    def _contest(self, near: Neighbours) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's own class's share of the vote, its strongest rival, and that one's share."""
        voted, scores, counts = self._votes(near, self._classes)
        is_own = voted == self._classes[:, None]
        # A lone voter may be misfiled itself, so it neither accuses nor splits the rival's vote.
        shares = _shares(scores * (is_own | (counts > 1)), counts)
        theirs = np.where(is_own, 0, shares)
        rivals = np.take_along_axis(voted, theirs.argmax(axis=1)[:, None], axis=1)[:, 0]
        return np.where(is_own, shares, 0).max(axis=1), rivals, theirs.max(axis=1)

    def _gaps_to(self, near: Neighbours, classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The mean gap to a class's two nearest, less what is due to its having few pictures."""
        is_member = (self._classes[near.positions] == classes[:, None]) & (
            self._trust[near.positions] > 0.5
        )
        gaps = np.sort(np.where(is_member, near.gaps, np.inf), axis=1)
        first, second = gaps[:, 0], gaps[:, :2].max(axis=1)
        # A picture that is as good as a copy of one member needs no second.
        second = np.where(np.isfinite(second), np.minimum(second, 2 * first), first)
        return (first + second) / 2 - _SPARSENESS / np.maximum(sizes, 1)

    def _learn_limits(
        self,
        near: Neighbours,
        is_sound: np.ndarray,
        mates: Neighbours,
        strangers: Neighbours,
        sample: np.ndarray,
    ) -> Limits:
        own, next_classes = self._classes, self._classes[strangers.positions[:, 0]]
        members = ClassGaps(own, self._gaps_to(near, own, self._sizes[own] - 1))
        pairs = ClassGaps(own[mates.positions], mates.gaps)
        apart = self._gaps_to(strangers, next_classes, self._sizes[next_classes])
        return learn_limits(
            len(self._sizes),
            members.where(is_sound),
            pairs.where(is_sound[:, None] & is_sound[mates.positions]),
            ClassGaps(next_classes, apart).where(self._trust[sample] > 0.5),
        )

    def _doubts(
        self,
        near: Neighbours,
        own: np.ndarray,
        rivals: np.ndarray,
        theirs: np.ndarray,
        is_sound: np.ndarray,
    ) -> np.ndarray:
        """How sure it is that each point belongs to its rival. Above a half, it is a suspect."""
        # A rare class loses every vote, so its picture must look like a typical one of the rival.
        mates = np.bincount(self._classes, is_sound)[self._classes] - is_sound
        leniency = np.minimum(mates / _COHERENT, 1)
        usual, wide = self._limits.usual[rivals], self._limits.wide[rivals]
        limits = usual + leniency * (wide + _AUDIT_ROOM - usual)
        margins = limits - self._gaps_to(near, rivals, self._sizes[rivals])
        # Where two classes overlap, the larger gets more votes by its size alone.
        outnumbered = np.maximum(self._sizes[rivals] / self._sizes[self._classes], 1)
        shares = theirs / (1 + _LABEL_ODDS * outnumbered * own)
        return Verdicts(rivals, shares, margins).confidences

    def _settle_copies(self, support: np.ndarray) -> None:
        """One picture cannot be of two classes. That with the most support keeps it."""
        order = np.lexsort((-self._sizes[self._classes], -support, self._sets))
        is_later = np.diff(self._sets[order], prepend=-1) == 0
        losers = order[is_later]
        keepers = order[~is_later][self._sets[losers]]
        is_open = self.doubts[losers] <= 0.5
        losers, keepers = losers[is_open], keepers[is_open]
        self.suggested[losers] = self._classes[keepers]
        self.doubts[losers] = 0.5 + (support[keepers] - support[losers]) / 2


def _shares(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of each row's vote. A class's score is listed as often as `counts` says."""
    totals = (scores / np.maximum(counts, 1)).sum(axis=1, keepdims=True)
    return scores / np.maximum(totals, 1e-12)


def _classmates(classes: np.ndarray) -> np.ndarray:
    """For each point, some of its class, evenly spread. It may be among them itself."""
    order, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    starts, size = (np.cumsum(sizes) - sizes)[classes, None], sizes[classes, None]
    steps = np.ceil(size * np.arange(1, _CLASSMATES + 1) / (_CLASSMATES + 1)).astype(int)
    return order[starts + (np.argsort(order)[:, None] - starts + steps) % size]
