"""Landmarks: a picture's most distinct neighborhoods, each read at its own angle and size.

A neighborhood is projected to CODE_BITS coordinates, whose signs are its code. Mirroring leaves
the even coordinates as they are, and negates the odd ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.indexer.ladder import Ladder
from steerdex.indexer.learned import fixed_projection
from steerdex.indexer.local import NEIGHBORHOOD_LENGTH
from steerdex.store.files import as_bytes
from steerdex.store.landmark_tree import LandmarkTree
from steerdex.store.records import Column, Columns

_LARGEST_STORED = 215  # the side of a rung. Finer landmarks are lost in most photos of a thing.
_STORED_QUOTAS = (112, 70, 42)


class Landmarks(NamedTuple):
    places: np.ndarray  # x and y as shares of the picture, the angle in turns, and the rung's side
    coordinates: np.ndarray  # (n, CODE_BITS), in units of what a new photo changes them by


def neighborhoods_of(ladder: Ladder, quotas: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The places and neighborhoods of up to so many landmarks on each rung."""
    places = np.empty((sum(quotas), 4), np.float32)
    neighborhoods = np.empty((len(places), NEIGHBORHOOD_LENGTH), np.float32)
    counts = np.array(quotas, np.int32)
    found = library.find_landmarks(
        ladder.planes, ladder.shapes, counts, len(counts), places, neighborhoods
    )
    return places[:found], neighborhoods[:found]


def find_landmarks(ladder: Ladder, quotas: Sequence[int]) -> Landmarks:
    places, neighborhoods = neighborhoods_of(ladder, quotas)
    return Landmarks(places, fixed_projection("landmarks").apply(neighborhoods))


def pack_bits(bits: np.ndarray) -> np.ndarray:
    """Booleans of shape (n, CODE_BITS) as int64, with the first as the lowest bit."""
    return np.packbits(bits, axis=1, bitorder="little").view("<i8")[:, 0]


def fill_landmarks(columns: Columns, row: int, ladder: Ladder) -> None:
    """Unused slots stay zero, which no landmark's size is."""
    skipped = [0] * (math.prod(ladder.shapes[0].tolist()) > _LARGEST_STORED**2)
    found = find_landmarks(ladder, [*skipped, *_STORED_QUOTAS][: len(ladder.shapes)])
    stored = columns[Column.LANDMARKS]
    library.pack_landmarks(*found, len(found.places), stored["codes"][row], stored["places"][row])


def tree_of(pieces: Sequence[np.ndarray]) -> LandmarkTree:
    """For the pieces of a segment's column of landmarks."""
    rows = np.concatenate(list(map(as_bytes, pieces))).view(pieces[0].dtype)
    leaves, points = tree = LandmarkTree.empty(int(np.count_nonzero(rows["places"][..., 3])))
    library.fill_leaves(rows.view("<u4"), len(rows), len(leaves) - 1, leaves, points.view("<u4"))
    return tree
