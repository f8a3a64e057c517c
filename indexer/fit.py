"""Fit the signature to a collection, without labels.

Some differences between descriptors mean nothing: those between two halves of one picture,
between a picture and its zoomed, tilted, relit or re-saved self, and between mutual neighbours.
They are whitened away, and the directions in which the collection still varies most are kept.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.indexer.eigen import leading_axes
from steerdex.indexer.neighbors import nearest_others
from steerdex.indexer.signature import COLOUR, SPACES, Projection, unit_vectors
from steerdex.indexer.symmetry import MIRROR, QUARTER_TURN, TRANSPOSE, reordering
from steerdex.store.records import SIGNATURE_LENGTH, descriptors_of, halves_of

PRIOR_FILE = Path(__file__).with_name("prior.npz")
STARTING_FIT_FILE = Path(__file__).with_name("starting_fit.npz")

_AXES = SIGNATURE_LENGTH - 1
_PRIOR_WEIGHT, _HALVES_WEIGHT, _NEIGHBOUR_WEIGHT = 2.25, 0.6, 1.0
_SHRINKAGE = 0.06  # of the mean eigenvalue
_UNIT = 0.7  # of a typical difference between halves. A signature ends in a constant 1 unit.
_NEIGHBOURS = 3
_NEIGHBOUR_AXES = 63
_ROUNDS, _NEIGHBOUR_ROUNDS = 6, 3  # after which those axes give distances to about 0.1%
_FARTHEST_NEIGHBOUR = 2.2
_FEWEST_FOR_NEIGHBOURS = 100
# Alone, a small collection would span too few axes, and its odd one out would rank high.
_PADDED_SIZE = 256
_PADDING_WEIGHT = 5
# Fewer pictures than this mostly teach their own noise, so the generated ones count for more.
_TRUSTED_SIZE = 450


class _Prior(NamedTuple):
    """Made from generated pictures by scripts/make_prior.py."""

    scatter: np.ndarray
    descriptors: np.ndarray
    halves: np.ndarray


def fit(descriptors: np.ndarray, halves: np.ndarray) -> dict[str, Projection]:
    """A projection for each space, from rows of the "descriptors" and "halves" columns."""
    prior, own = _prior(), descriptors_of(descriptors)
    trust = min(1, len(own) / _TRUSTED_SIZE) ** 1.5
    padding = prior.descriptors[: max(0, _PADDED_SIZE - len(own))]
    mean = (own.sum(axis=0) + padding.sum(axis=0)) / (len(own) + len(padding))
    own -= mean
    variation = scatter_of(own)
    if trust < 1:
        variation += _PADDING_WEIGHT * (1 - trust) * scatter_of(prior.descriptors - mean)
    nuisances = [
        (_PRIOR_WEIGHT, prior.scatter),
        (trust * _HALVES_WEIGHT, scatter_of(halves_of(halves))),
    ]

    def solve(space: str, rounds: int = _ROUNDS) -> Projection:
        n = SPACES[space]
        nuisance = np.zeros((n, n), np.float32)
        for weight, part in nuisances:
            # Blank pictures have no differences, and their rounding errors must not be scaled up.
            nuisance += part[:n, :n] * (weight / max(float(np.trace(part[:n, :n])), 1))
        nuisance[np.diag_indices(n)] += _SHRINKAGE * np.trace(nuisance) / n
        axes = leading_axes(variation[:n, :n], nuisance, _AXES, rounds)
        unit = _UNIT * np.sqrt(np.square(prior.halves[:, :n] @ axes).sum(axis=1).mean())
        axes = np.pad(axes / unit, ((0, 0), (0, 1)))
        return Projection(mean[:n], np.ascontiguousarray(axes, np.float16))

    if len(own) >= _FEWEST_FOR_NEIGHBOURS:
        first, second = _mutual_neighbours(own, solve(COLOUR, _NEIGHBOUR_ROUNDS))
        differences = own[first]
        differences -= own[second]
        nuisances.append((trust * _NEIGHBOUR_WEIGHT, scatter_of(differences)))
    return {space: solve(space) for space in SPACES}


def starting_fit() -> dict[str, Projection]:
    """What `fit` gives for no pictures, as scripts/make_prior.py stored it."""
    with np.load(STARTING_FIT_FILE) as stored:
        return {it: Projection(stored[f"{it}_mean"], stored[f"{it}_axes"]) for it in SPACES}


def scatter_of(differences: np.ndarray) -> np.ndarray:
    return differences.T @ differences


@cache
def _prior() -> _Prior:
    with np.load(PRIOR_FILE) as stored:
        factor = stored["factor"] * stored["factor_scales"]
        return _Prior(
            scatter_of(factor), descriptors_of(stored["descriptors"]), halves_of(stored["halves"])
        )


def _mutual_neighbours(
    centred: np.ndarray, projection: Projection
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs that are among each other's nearest, as they lie or turned or mirrored.

    Where a collection shows its surfaces at any angle, such pairs teach the fit to ignore the
    angle. Where it does not, few are found, and direction goes on telling surfaces apart.
    """
    mean, leading = projection.mean, projection.axes[:, :_NEIGHBOUR_AXES].astype(np.float32)
    views = []
    for turn in (None, QUARTER_TURN, MIRROR, TRANSPOSE):
        # Each of these reorderings is its own inverse, so it can be applied to the axes instead.
        axes = leading[reordering(turn)] if turn else leading
        projected = centred @ axes + mean @ (axes - leading)
        views.append(unit_vectors(np.pad(projected, ((0, 0), (0, 1)), constant_values=1)))
    nearest, distances = nearest_others(views[0], _NEIGHBOURS, views[1:])
    # One much farther than the nearest is more likely of another kind, in a collection of few each.
    nearest[distances > _FARTHEST_NEIGHBOUR * distances[:, :1]] = -1
    first, second = np.repeat(np.arange(len(centred)), _NEIGHBOURS), nearest.ravel()
    mutual = (first < second) & (nearest[second] == first[:, None]).any(axis=1)
    return first[mutual], second[mutual]
