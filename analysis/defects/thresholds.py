"""What the good frames' own scores say: which of them are not good, and where unusual begins."""

import math

import numpy as np

# Scores are about normal as logarithms, so spreads are of those.
_SPREADS = 2.2  # above the mean: one good frame in 70 would be past it
_PRIOR_SPREAD, _PRIOR_FRAMES = 0.35, 4  # a few frames may be alike by chance
_LEAST_SPREAD = 0.25  # room for a later batch to differ a little
_FARTHEST = math.log(3)  # from the median: a lone frame of another kind counts no more than this
_LEAST_SCORE = 1  # a typical frame has more, unless the frames are drawn and match exactly

_FEWEST_TO_SUSPECT = 5
_MOST_SUSPECTS = 1 / 6  # of the frames
_SUSPECT_RATIO = 3  # to the median score
_SUSPECT_QUARTILES = 3  # above the median, which is two spreads


def threshold_of(scores: np.ndarray) -> float:
    logs, count = np.log(np.maximum(scores, _LEAST_SCORE)), len(scores)
    logs = np.minimum(logs, np.median(logs) + _FARTHEST)
    squares = count * logs.var() + _PRIOR_FRAMES * _PRIOR_SPREAD**2
    spread = max(math.sqrt(squares / (count - 1 + _PRIOR_FRAMES)), _LEAST_SPREAD)
    return math.exp(logs.mean() + _SPREADS * spread * math.sqrt(1 + 1 / count))


def suspects_among(scores: np.ndarray) -> list[int]:
    """The positions of the few scores that are far above the rest."""
    if len(scores) < _FEWEST_TO_SUSPECT:
        return []
    logs = np.log(np.maximum(scores, _LEAST_SCORE))
    median, quartile = np.quantile(logs, [0.5, 0.75])
    limit = median + max(math.log(_SUSPECT_RATIO), _SUSPECT_QUARTILES * (quartile - median))
    highest = np.argsort(-logs)[: math.ceil(_MOST_SUSPECTS * len(logs))]
    return sorted(int(at) for at in highest if logs[at] > limit)
