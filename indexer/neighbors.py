"""Every picture's nearest others, by exact comparison of all pairs."""

from collections.abc import Sequence

import numpy as np

_SIMILARITIES_AT_ONCE = 1 << 24
_MOST_ROWS = 256
_FEW = 16  # up to this k, repeated passes for the maximum beat a partition


def nearest_others(
    vectors: np.ndarray, k: int, variants: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and Euclidean distances of shape (n, k), nearest first, for unit vectors.

    Each of `variants` has another vector for every picture, and the nearest of them counts.
    """
    nearest = np.empty((len(vectors), k), np.intp)
    cosines = np.empty((len(vectors), k), np.float32)
    step = min(_MOST_ROWS, max(1, _SIMILARITIES_AT_ONCE // max(1, len(vectors))))
    for start in range(0, len(vectors), step):
        some = slice(start, start + step)
        similarities = vectors[some] @ vectors.T
        for variant in variants:
            np.maximum(similarities, variant[some] @ vectors.T, out=similarities)
        rows = np.arange(len(similarities))
        similarities[rows, start + rows] = -np.inf
        if k <= _FEW:
            for rank in range(k):
                nearest[some, rank] = best = similarities.argmax(axis=1)
                cosines[some, rank] = similarities[rows, best]
                similarities[rows, best] = -np.inf
        else:
            best = np.argpartition(similarities, -k, axis=1)[:, -k:]
            best = best[rows[:, None], np.argsort(-similarities[rows[:, None], best], axis=1)]
            nearest[some], cosines[some] = best, similarities[rows[:, None], best]
    return nearest, np.sqrt(np.maximum(2 - 2 * cosines, 0))
