"""How far a picture may lie from a class and still be of it, learned from the labelled ones."""

from typing import NamedTuple

import numpy as np

# Gaps, on the scale of `Neighbours.gaps`.
CLOSE = 3.1  # about where a search stops calling a hit close
_BLIND_RANGE = CLOSE - 0.3, CLOSE + 0.3  # for a limit that no member has a part in
_MOST_ROOM, _MANY_CLASSES = 0.4, 40  # past CLOSE. A few classes say little about the room.
_SLACK = 0.05  # a new picture lies a little farther than a labelled one, which the fit has seen

_WIDTH_WEIGHT = 0.5  # a class's limit grows by this much of the mean gap between its members
_MEMBERS_KEPT = 0.99
_STRANGERS_LET_IN, _STRANGERS_LET_IN_BLINDLY = 0.07, 0.35
_FEW_MEMBERS = 6  # as many members' gaps count as much as the blind limit


class ClassGaps(NamedTuple):
    """Some gaps, and the class that each is measured to."""

    classes: np.ndarray
    gaps: np.ndarray

    def where(self, is_kept: np.ndarray) -> "ClassGaps":
        is_kept = is_kept & np.isfinite(self.gaps)
        return ClassGaps(self.classes[is_kept], self.gaps[is_kept])

    def means(self, count: int) -> np.ndarray:
        """By class. One that has few gaps or none leans on the median of all."""
        sums = np.bincount(self.classes, self.gaps, count) + np.median(self.gaps)
        return sums / (np.bincount(self.classes, minlength=count) + 1)


class Limits(NamedTuple):
    """By class."""

    usual: np.ndarray
    farthest: np.ndarray


def learn_limits(count: int, members: ClassGaps, pairs: ClassGaps, strangers: ClassGaps) -> Limits:
    """From the gaps of pictures to their own class, to any classmate, and to the next class."""
    blind = _BLIND_RANGE[0]
    if len(strangers.gaps):
        blind = np.clip(np.quantile(strangers.gaps, _STRANGERS_LET_IN_BLINDLY), *_BLIND_RANGE)
    if not len(members.gaps):
        return Limits(np.full(count, blind), np.full(count, blind))
    bases = _WIDTH_WEIGHT * (pairs if len(pairs.gaps) else members).means(count)

    def taking_in(share: float, some: ClassGaps) -> np.ndarray:
        return bases + np.quantile(some.gaps - bases[some.classes], share)

    limits = taking_in(_MEMBERS_KEPT, members) + _SLACK
    limits += np.maximum(blind - limits, 0) * _FEW_MEMBERS / (_FEW_MEMBERS + len(members.gaps))
    # Labels that were taken together lie nearer to each other than a new photo will. So a limit
    # also takes the room that the other classes leave.
    room = taking_in(_STRANGERS_LET_IN, strangers) if len(strangers.gaps) else np.inf
    most = CLOSE + _MOST_ROOM * min(1, count / _MANY_CLASSES)
    return Limits(members.means(count), np.maximum(limits, np.minimum(room, most)))
