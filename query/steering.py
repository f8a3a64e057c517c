"""Combine the distances to several examples into one."""

import numpy as np

_PUSH = 1.0  # how far a candidate is sent back per unit that it is nearer to an unliked example
_SOFTNESS = 1.0


def steer(distances: np.ndarray, liked: int) -> np.ndarray:
    """`distances` has a row per example: the query and its `liked - 1` likes, then the unlikes."""
    if len(distances) == 1:
        return distances[0]
    likes = distances[:liked]
    near = (likes.mean(axis=0) + likes.min(axis=0)) / 2
    if liked == len(distances):
        return near
    return (
        near
        + _PUSH * np.logaddexp(0, (near - distances[liked:].min(axis=0)) / _SOFTNESS) * _SOFTNESS
    )
