"""Recognise resized, recompressed and converted copies, by their miniatures.

The signature cannot: it ignores layout, so a re-saved tile ranks among its siblings.
"""

from typing import NamedTuple

import numpy as np

from steerdex.query.shortlist import FULL_SCORE, Candidates, best_pictures, scan
from steerdex.store.records import GRID, Columns
from steerdex.store.snapshot import Snapshot

CODE_COSINE = 0.95
GRADIENT_COSINE = 0.85

# In grey levels. Re-saving moves a miniature's cell by less, the more pixels the cell holds.
_LUMA_SLACK, _LUMA_SLACK_PER_CELL = 6.0, 60.0
_TINT_SLACK, _TINT_SLACK_PER_CELL = 3.0, 12.0
_MOST_SUSPECTS = 2000


class Likeness(NamedTuple):
    """Of pairs of pictures."""

    mismatch: np.ndarray  # 1 - the cosine of their luma gradients
    same_layout: np.ndarray
    is_copy: np.ndarray


class Twins(NamedTuple):
    """The pictures with the query's layout, the closest first."""

    candidates: Candidates
    mismatch: np.ndarray
    is_copy: np.ndarray


def likeness(first: np.ndarray, second: np.ndarray, shortest_sides: np.ndarray) -> Likeness:
    """Compare rows of the "miniatures" column, given the shortest side within each pair."""
    a, b = first["luma"].astype(np.float32), second["luma"].astype(np.float32)
    steps_a, steps_b = _gradients(a), _gradients(b)
    lengths = np.sqrt(np.square(steps_a).sum(axis=1) * np.square(steps_b).sum(axis=1))
    cosine = (steps_a * steps_b).sum(axis=1) / np.maximum(lengths, 1)
    same_layout = cosine >= GRADIENT_COSINE
    coarseness = GRID / shortest_sides
    # One cell that differs is a part or a defect that only one of two frames has.
    luma_gap = np.abs(a - b).max(axis=(1, 2))
    tint_gap = np.abs(first["tint"].astype(np.float32) - second["tint"]).mean(axis=(1, 2, 3))
    is_copy = (
        same_layout
        & (luma_gap <= _LUMA_SLACK + _LUMA_SLACK_PER_CELL * coarseness)
        & (tint_gap <= _TINT_SLACK + _TINT_SLACK_PER_CELL * coarseness)
    )
    return Likeness(np.maximum(1 - cosine, 0), same_layout, is_copy)


def _gradients(luma: np.ndarray) -> np.ndarray:
    steps = [np.diff(luma, axis=axis).reshape(-1, GRID * (GRID - 1)) for axis in (1, 2)]
    return np.concatenate(steps, axis=1)


def shortest_sides(keys: np.ndarray) -> np.ndarray:
    return keys["box"][:, 2:].min(axis=1)


def find_twins(snapshot: Snapshot, variants: Columns, barred: np.ndarray) -> Twins:
    """The pictures that have the layout of any variant of the query, outside the `barred` rows."""
    probes = variants["codes"]["code"]
    scores = scan(snapshot, lambda segment: segment.column("codes")["code"], probes)
    scores[barred] = -np.inf
    count = np.count_nonzero(suspects := scores >= CODE_COSINE * FULL_SCORE)
    if not count:
        nothing = np.empty(0, np.intp)
        return Twins(Candidates(nothing, variants["keys"][:0]), np.empty(0), np.empty(0, bool))
    found = best_pictures(snapshot, np.where(suspects, scores, -np.inf), _MOST_SUSPECTS)
    variant = (snapshot.take("codes", found.rows)["code"].astype(np.int32) @ probes.T).argmax(
        axis=1
    )
    sides = np.minimum(shortest_sides(found.keys), shortest_sides(variants["keys"])[variant])
    mismatch, same_layout, is_copy = likeness(
        variants["miniatures"][variant], snapshot.take("miniatures", found.rows), sides
    )
    order = np.lexsort((mismatch, ~is_copy))
    order = order[same_layout[order]]
    return Twins(found.pick(order), mismatch[order], is_copy[order])
