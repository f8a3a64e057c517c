"""How far a picture may lie from a class and still be of it, learned from the labelled ones."""

from typing import NamedTuple

import numpy as np

# Gaps, on the scale of `Neighbours.gaps`.
CLOSE = 3.1  # about where a search stops calling a hit close
_BLIND_RANGE = CLOSE - 0.3, CLOSE + 0.3  # for a limit that no member has a part in
_MOST_ROOM, _MANY_CLASSES = 0.4, 40  # past CLOSE. A few classes say little about the room.
_SLACK = 0.05  # a new picture lies a little farther than a labelled one, which the fit has seen

_WIDTH_WEIGHT = 0.5  # a class's limit grows by this much of the mean gap between its members
_MEMBERS_KEPT = 0.95, 0.99  # the lower share where the classes overlap
_FEWEST_STRANGERS, _MOST_STRANGERS = 0.07, 0.35  # the shares that a limit aims to let in
_FEW_MEMBERS = 6  # with fewer, a class's limit leans on the blind one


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
        blind = np.clip(np.quantile(strangers.gaps, _MOST_STRANGERS), *_BLIND_RANGE)
    if not len(members.gaps):
        return Limits(np.full(count, blind), np.full(count, blind))
    bases = _WIDTH_WEIGHT * (pairs if len(pairs.gaps) else members).means(count)

    def taking_in(share: float, some: ClassGaps) -> np.ndarray:
        return bases + np.quantile(some.gaps - bases[some.classes], share)

    def letting_in(share: float) -> np.ndarray:
        return taking_in(share, strangers) if len(strangers.gaps) else np.full(count, np.inf)

    fewest, most = (taking_in(it, members) + _SLACK for it in _MEMBERS_KEPT)
    limits = np.clip(letting_in(_MOST_STRANGERS), fewest, most)
    # A few members do not show how wide a class can be.
    rarity = 1 - np.bincount(members.classes, minlength=count) / _FEW_MEMBERS
    doubt = np.maximum(rarity, _FEW_MEMBERS / (_FEW_MEMBERS + len(members.gaps)))
    limits += doubt * np.maximum(blind - limits, 0)
    # Labels that were taken together lie nearer to each other than a new photo will. So a limit
    # also takes the room that the other classes leave.
    room = CLOSE + _MOST_ROOM * min(1, count / _MANY_CLASSES)
    return Limits(
        members.means(count), np.maximum(limits, np.minimum(letting_in(_FEWEST_STRANGERS), room))
    )
