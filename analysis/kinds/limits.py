"""How far a picture may lie from a class and still be of it, learned from the labelled ones."""

from typing import NamedTuple

import numpy as np

# Gaps, on the scale of `Neighbours.gaps`.
CLOSE = 3.1  # about where a search stops calling a hit close
_BLIND_RANGE = CLOSE - 0.3, CLOSE + 0.3  # for a limit that no member has a part in
_MOST_ROOM, _MANY_CLASSES = 0.4, 40  # past CLOSE. A few classes say little about the room.
_SLACK = 0.05  # a new picture lies a little farther than a labelled one, which the fit has seen

# A class's limits grow by this much of the mean gap between its members.
_WIDTH_WEIGHT, _ROOM_WIDTH_WEIGHT, _MOST_ROOM_WIDTH_WEIGHT = 0.5, 0.25, 0.15
_FEWEST_MEMBERS, _MOST_MEMBERS = 0.95, 0.99  # the shares that a limit aims to take in
_FEWEST_STRANGERS, _MOST_STRANGERS = 0.07, 0.35  # and to let in, as the other classes show them
_OVERLAP = 0.3  # past the nearest strangers, since few of those have a clear lead
_LEADS = 0.2, 0.4  # over the next class, that get the strict limit and the wide one
_FEW_MEMBERS = 6  # with fewer, a class's limits lean on the blind one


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
    strict: np.ndarray
    wide: np.ndarray

    def at(self, classes: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """A stranger is about as far from several classes. An odd member has a lead for its own."""
        strict, wide = self.strict[classes], self.wide[classes]
        return strict + np.interp(leads, _LEADS, (0, 1)) * (wide - strict)


def learn_limits(count: int, members: ClassGaps, pairs: ClassGaps, strangers: ClassGaps) -> Limits:
    """From the gaps of pictures to their own class, to any classmate, and to the next class."""
    blind = _BLIND_RANGE[0]
    if len(strangers.gaps):
        blind = np.clip(np.quantile(strangers.gaps, _MOST_STRANGERS), *_BLIND_RANGE)
    if not len(members.gaps):
        return Limits(*np.full((3, count), blind))
    widths = (pairs if len(pairs.gaps) else members).means(count)

    def taking_in(share: float, some: ClassGaps, weight: float = _WIDTH_WEIGHT) -> np.ndarray:
        if not len(some.gaps):
            return np.full(count, np.inf)
        return weight * widths + np.quantile(some.gaps - weight * widths[some.classes], share)

    strict, most = (taking_in(it, members) + _SLACK for it in (_FEWEST_MEMBERS, _MOST_MEMBERS))
    limits = np.array([strict, np.clip(taking_in(_MOST_STRANGERS, strangers), strict, most)])
    # A few members do not show how wide a class can be.
    rarity = 1 - np.bincount(members.classes, minlength=count) / _FEW_MEMBERS
    doubt = np.maximum(rarity, _FEW_MEMBERS / (_FEW_MEMBERS + len(members.gaps)))
    strict, wide = limits + doubt * np.maximum(blind - limits, 0)
    # Labels that were taken together lie nearer to each other than a new photo will. So the wide
    # limit also takes the room that the other classes leave.
    room = taking_in(_FEWEST_STRANGERS, strangers, _ROOM_WIDTH_WEIGHT) + _OVERLAP
    most_room = CLOSE + _MOST_ROOM * min(1, count / _MANY_CLASSES)
    room = np.minimum(room, most_room + _MOST_ROOM_WIDTH_WEIGHT * (widths - widths.mean()))
    return Limits(members.means(count), strict, np.maximum(wide, room))
