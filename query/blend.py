"""Weigh the two signatures, by how crowded the collection is around the query.

Among many pictures of the query's kind, taken alike, the fitted signature is sharper and the
neighbour graph helps. With one picture of each thing, the tolerant signature must decide, and the
graph would only favour whatever comes in groups.
"""

import math
from typing import NamedTuple

import numpy as np

from steerdex.query.refinement import AGREEMENT_WEIGHT, agreement, pairwise_log_gaps, trust_in
from steerdex.query.tolerant import TolerantGaps
from steerdex.store.records import GRAIN_LENGTH

FITTED_FLOOR = 0.01  # about what rounding a signature does to d²
TOLERANT_FLOOR = 0.1
_TOLERANT_SCALE = 1.3  # its logarithms spread less than the fitted ones
_SPARSE_SHARE, CROWDED_SHARE = 0.1, 0.87  # of the fitted signature
_HUB_WEIGHT, _HUB_NEIGHBOURS = 0.3, 10
# Crowding goes by three mean logarithms of d²: the query's nearest by each signature, and those
# pictures' own nearest. It is half way where their weighted sum is the last number.
_CROWDING_WEIGHTS, _CROWDING_MIDDLE = np.array([3, 6, 5]), -8.0
_NEAREST, _SAMPLED = 3, 5


class Gaps(NamedTuple):
    """d² from each example to each candidate, and the candidates' unit signatures."""

    fitted: np.ndarray
    fitted_vectors: np.ndarray
    tolerant: TolerantGaps

    def pick(self, which: np.ndarray) -> "Gaps":
        return Gaps(self.fitted[:, which], self.fitted_vectors[which], self.tolerant.pick(which))

    def tolerant_sums(self) -> np.ndarray:
        known, grain, colour, _ = self.tolerant
        return np.where(known, grain + colour, _guessed(self.fitted))

    def mixed(self, fitted_share: float) -> np.ndarray:
        """On the scale of ranks, where equal is 0."""
        tolerant = np.log1p(self.tolerant_sums() / TOLERANT_FLOOR)
        return _mix(log_gap(self.fitted), tolerant, fitted_share)


def log_gap(squared: np.ndarray) -> np.ndarray:
    """A d² between fitted signatures on the scale of ranks."""
    return np.log1p(np.maximum(squared, 0) / FITTED_FLOOR)


def _guessed(fitted: np.ndarray) -> np.ndarray:
    """The tolerant d² that usually goes with a fitted one. An outdated record has no other."""
    return 0.3 + 1.2 * fitted


def _mix(fitted: np.ndarray, tolerant: np.ndarray, fitted_share: float) -> np.ndarray:
    """Both arrays are used up, since fresh memory for the graph's would cost more than the sums."""
    fitted *= fitted_share
    tolerant *= (1 - fitted_share) * _TOLERANT_SCALE
    return np.add(fitted, tolerant, out=fitted)


def crowding(gaps: Gaps, liked: int) -> float:
    """From 0 to 1. Colour has no part in the tolerant distances here, so grey counts alike."""
    known, grain, _, vectors = gaps.tolerant
    if known.sum() <= _NEAREST:  # hardly any pictures, or hardly any that are up to date
        return float(not known.all())
    grain, vectors = grain[:liked, known].min(axis=0), vectors[known, :GRAIN_LENGTH]
    sampled = vectors[np.argsort(grain, kind="stable")[:_SAMPLED]]
    theirs = np.sort(2 - 2 * np.einsum("wi,ci->wc", sampled, vectors))[:, 1 : _NEAREST + 1]
    nearest = np.sort(gaps.fitted[:liked].min(axis=0))[:_NEAREST], np.sort(grain)[:_NEAREST], theirs
    logs = [np.log(it + 0.03).mean() for it in nearest]
    return trust_in(len(vectors)) / float(1 + np.exp(_CROWDING_WEIGHTS @ logs - _CROWDING_MIDDLE))


def fitted_share(crowded: float) -> float:
    return _SPARSE_SHARE + (CROWDED_SHARE - _SPARSE_SHARE) * crowded


def links_between(
    gaps: Gaps, own_fitted: np.ndarray, own_tolerant: np.ndarray, colour_weight: float, share: float
) -> np.ndarray:
    """The mixed logarithms between all the examples and candidates, for the graph."""
    fitted = pairwise_log_gaps(np.vstack([own_fitted, gaps.fitted_vectors]), FITTED_FLOOR)
    count, size = len(own_fitted), len(fitted)
    # An example counts by its best variant, so it is one point of the graph however many it has.
    fitted[:count, count:size] = np.log(gaps.fitted + FITTED_FLOOR)
    fitted[count:, :count] = fitted[:count, count:size].T
    vectors, square = np.vstack([own_tolerant, gaps.tolerant.vectors]), 1 + colour_weight
    vectors[:, GRAIN_LENGTH:] *= colour_weight**0.5
    tolerant = pairwise_log_gaps(vectors / square**0.5, TOLERANT_FLOOR / square)
    tolerant += math.log(square)
    if len(unknown := count + np.flatnonzero(~gaps.tolerant.known)):
        tolerant[unknown] = np.log(_guessed(np.exp(fitted[unknown])) + TOLERANT_FLOOR)
        tolerant[:, unknown] = tolerant[unknown, :size].T
    return _mix(fitted, tolerant, share)


def corrections(links: np.ndarray, examples: int, crowded: float) -> np.ndarray:
    """What the candidates' own neighbours add to their ranks, of shape (examples, candidates)."""
    size = len(links)
    penalties = crowded * AGREEMENT_WEIGHT * (1 - agreement(links, examples))
    if size > examples + 1:
        # A picture that is near to everything is near to the query for no good reason.
        nearest = np.sort(links[examples:, examples:size])[:, 1 : _HUB_NEIGHBOURS + 1].mean(axis=1)
        penalties += (1 - crowded) * trust_in(size) * _HUB_WEIGHT * (nearest.max() - nearest)
    return penalties
