"""The rows of the speed table, and whether each meets its targets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from timing import duration, figure

HEADS = ("Work", "Ours", "Beside", "Theirs", "Result (range)", "Must", "Goal", "Meets")

Row = tuple[str, ...]


@dataclass(frozen=True)
class Target:
    """A speed-up to reach, or with `is_time` a multiple of the rival's time to stay within."""

    must: float | None = None
    goal: float | None = None
    is_time: bool = False

    def ratio(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return ours / theirs if self.is_time else theirs / ours

    def cells(self, ratio: float) -> Row:
        if self.must is None or self.goal is None:
            return "", "", ""
        sign, relation = (-1, "≤") if self.is_time else (1, "≥")
        meets_must, meets_goal = (sign * ratio >= sign * it for it in (self.must, self.goal))
        verdict = "goal" if meets_goal else "must" if meets_must else "**no**"
        return f"{relation} {self.must:g}x", f"{relation} {self.goal:g}x", verdict


FOR_CONTEXT = Target()


def compared(
    work: str, ours: np.ndarray, rival: str, theirs: np.ndarray, target: Target = FOR_CONTEXT
) -> Row:
    """The ratio of the medians, and the range of the ratios within single rounds."""
    own, other = np.median(ours), np.median(theirs)
    ratio, rounds = float(target.ratio(own, other)), target.ratio(ours, theirs)
    sense = "its time" if target.is_time else "as fast"
    result = f"{figure(ratio)}x {sense} ({figure(rounds.min())} to {figure(rounds.max())})"
    return work, duration(own), rival, duration(other), result, *target.cells(ratio)


def alone(work: str, value: str, must: str = "", holds: bool | None = None) -> Row:
    return work, value, "", "", "", must, "", {None: "", True: "must", False: "**no**"}[holds]


def fastest(seconds: dict[str, np.ndarray], is_rival: Callable[[str], bool]) -> str:
    """Where the peer can be set up in several ways, it is judged by its best."""
    return min(filter(is_rival, seconds), key=lambda name: np.median(seconds[name]))
