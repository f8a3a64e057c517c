"""Combine the distances to several examples into one, as Rocchio's relevance feedback does."""

import numpy as np

_UNLIKE_WEIGHT = 0.4


def steer(distances: np.ndarray | list[np.ndarray], liked: int) -> np.ndarray:
    """`distances` has a row per example: first `liked` that attract, then those that repel."""
    if len(distances) == 1:
        return distances[0]
    combined = np.mean(distances[:liked], axis=0)
    if liked < len(distances):
        combined -= _UNLIKE_WEIGHT * np.mean(distances[liked:], axis=0)
    return combined
