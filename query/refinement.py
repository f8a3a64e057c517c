"""Refine a shortlist: a candidate is nearer if its neighbours lead where the query's do."""

import numpy as np

from steerdex.native import LANES
from steerdex.query.kernels import library

AGREEMENT_WEIGHT = 3.0

_LINKS = 12
_HOPS = 3
_TRUSTED_COUNT = 32  # a smaller graph says more about its own shape than about the pictures
_ONE_WAY = 0.4  # what a link counts for when it is not returned


def trust_in(count: int) -> float:
    """From 0 to 1: how much a graph of so many pictures may count."""
    return min(1, count / _TRUSTED_COUNT) ** 2


def pairwise_log_gaps(vectors: np.ndarray, floor: float) -> np.ndarray:
    """log(d² + floor) between all unit vectors, in rows that are padded for `agreement`."""
    count = len(vectors)
    width = -(-count // (2 * LANES)) * 2 * LANES
    turned = np.zeros((vectors.shape[1], width), np.float32)
    turned[:, :count] = vectors.T
    gaps = np.empty((width, width), np.float32)
    library.log_gaps(vectors, turned, *vectors.shape, width, floor, gaps)
    return gaps[:count]


def agreement(gaps: np.ndarray, examples: int) -> np.ndarray:
    """From 0 to 1, of shape (examples, candidates). The first rows of `gaps` are the examples'."""
    count, width = gaps.shape
    # In a small collection, everything would be linked to everything.
    links, reach = max(1, min(_LINKS, count // 4)), np.empty_like(gaps)
    library.diffuse(gaps, count, width, links, _ONE_WAY, _HOPS, reach)
    agreements = np.einsum("ei,ci->ec", reach[:examples], reach[examples:]).clip(0, 1)
    # The nearest may be the only one of its kind, with no neighbours to speak for it.
    nearest = gaps[:examples, examples:count].argmin(axis=1)
    agreements[np.arange(examples), nearest] = agreements.max(axis=1)
    return agreements * trust_in(count)
