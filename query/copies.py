"""Suspect resized, recompressed and converted copies, by their miniatures. proof.py decides.

The signature cannot: it ignores layout, so a re-saved tile ranks among its siblings.
"""

from typing import NamedTuple

import numpy as np

from steerdex.query.candidates import Candidates, Lookup
from steerdex.query.shortlist import FULL_SCORE, best_rows, rows_above, scan
from steerdex.store.records import GRID, Column, Columns
from steerdex.store.snapshot import Snapshot

CODE_COSINE = 0.8
GRADIENT_COSINE = 0.8

# The mean differences that re-saving causes, in grey levels: a part that it always may, and a part
# for each cell of the miniature per pixel of the picture, since small pictures suffer more.
_LUMA_SLACK = (3.0, 3.0)
_TINT_SLACK = (1.5, 4.0)
# One cell may differ by rounding, by a multiple of the mean, and at an edge by a slight shift.
_CELL_ROUNDING, _CELL_PER_MEAN, _CELL_PER_EDGE = 3.0, 8.0, 0.2
_SUSPECTS_AT_FIRST = 512


class CopyVerdicts(NamedTuple):
    """Of pairs of pictures."""

    mismatch: np.ndarray  # 1 - the cosine of their luma gradients
    is_copy: np.ndarray
    is_recoloured: np.ndarray  # the same layout in other colours


class CopyMatches(NamedTuple):
    """The query's copies, then its recoloured twins, the closest first."""

    candidates: Candidates
    mismatch: np.ndarray
    is_copy: np.ndarray


def compare_miniatures(
    first: np.ndarray,
    second: np.ndarray,
    shortest_sides: np.ndarray,
    least_cosine: float = GRADIENT_COSINE,
) -> CopyVerdicts:
    """Compare rows of the "miniatures" column, given the shortest side within each pair."""
    a, b = first["luma"].astype(np.float32), second["luma"].astype(np.float32)
    steps_a, steps_b = _gradients(a), _gradients(b)
    lengths = np.sqrt(np.square(steps_a).sum(axis=1) * np.square(steps_b).sum(axis=1))
    cosine = (steps_a * steps_b).sum(axis=1) / np.maximum(lengths, 1)
    same_layout = cosine >= least_cosine
    coarseness = GRID / shortest_sides
    same_luma = _agree(a[:, None], b[:, None], _LUMA_SLACK, coarseness)
    tints = first["tint"].astype(np.float32), second["tint"].astype(np.float32)
    same_tint = _agree(*tints, _TINT_SLACK, coarseness)
    mismatch = np.maximum(1 - cosine, 0)
    return CopyVerdicts(mismatch, same_layout & same_luma & same_tint, same_layout & ~same_tint)


def _agree(
    first: np.ndarray, second: np.ndarray, slack: tuple[float, float], coarseness: np.ndarray
) -> np.ndarray:
    """Whether planes of shape (pair, channel, y, x) differ by no more than re-saving explains."""
    gaps = np.abs(first - second)
    mean = gaps.mean(axis=(1, 2, 3))
    # A cell that stands out is a part, a defect or a colour that only one of the two has.
    worst = (gaps - _CELL_PER_EDGE * _edges(first + second) / 2).max(axis=(1, 2, 3))
    is_near = mean <= slack[0] + slack[1] * coarseness
    return is_near & (worst <= _CELL_ROUNDING + _CELL_PER_MEAN * mean)


def _gradients(luma: np.ndarray) -> np.ndarray:
    steps = [np.diff(luma, axis=axis).reshape(-1, GRID * (GRID - 1)) for axis in (1, 2)]
    return np.concatenate(steps, axis=1)


def _edges(planes: np.ndarray) -> np.ndarray:
    """Each cell's largest step to a neighbour across, plus its largest step to one down."""
    edges = np.zeros_like(planes)
    for values, out in ((planes, edges), (planes.swapaxes(2, 3), edges.swapaxes(2, 3))):
        steps = np.abs(np.diff(values, prepend=values[..., :1], append=values[..., -1:]))
        out += np.maximum(steps[..., :-1], steps[..., 1:])
    return edges


def shortest_sides(keys: np.ndarray) -> np.ndarray:
    return keys["box"][:, 2:].min(axis=1)


def find_copies(lookup: Lookup, variants: Columns, excluded: np.ndarray) -> CopyMatches:
    """The pictures that have the layout of any variant of the query, bar the `excluded` rows."""
    snapshot, probes = lookup.snapshot, variants[Column.CODES]["code"]
    scores = scan(snapshot, Column.CODES, lambda it: it.column(Column.CODES)["code"], probes)
    scores[excluded] = -np.inf
    suspects = rows_above(scores, CODE_COSINE * FULL_SCORE)
    if not len(suspects):
        nothing = np.empty(0, np.intp)
        return CopyMatches(
            Candidates(nothing, variants[Column.KEYS][:0]), np.empty(0), np.empty(0, bool)
        )
    scores = scores[suspects]
    # A fixed camera makes every frame a suspect, so the search goes on only while copies turn up.
    count = _SUSPECTS_AT_FIRST
    while True:
        found = best_rows(lambda some: lookup(suspects[some]), scores, count)
        mismatch, is_copy, is_recoloured = _confirm(snapshot, variants, found)
        if is_copy.sum() < count / 2:
            break
        count *= 4
    order = np.lexsort((mismatch, ~is_copy))
    order = order[(is_copy | is_recoloured)[order]]
    order = order[found.pick(order).first_of_each_picture()]
    return CopyMatches(found.pick(order), mismatch[order], is_copy[order])


def _confirm(snapshot: Snapshot, variants: Columns, suspects: Candidates) -> CopyVerdicts:
    """Compare each suspect with the variant of the query that its code is nearest to."""
    probes, parts = variants[Column.CODES]["code"].astype(np.int32), []
    for start in range(0, len(suspects.rows), _SUSPECTS_AT_FIRST):
        some = slice(start, start + _SUSPECTS_AT_FIRST)
        rows, keys = suspects.rows[some], suspects.keys[some]
        variant = (snapshot.take(Column.CODES, rows)["code"] @ probes.T).argmax(axis=1)
        sides = np.minimum(shortest_sides(keys), shortest_sides(variants[Column.KEYS])[variant])
        parts.append(
            compare_miniatures(
                variants[Column.MINIATURES][variant], snapshot.take(Column.MINIATURES, rows), sides
            )
        )
    return CopyVerdicts(*map(np.concatenate, zip(*parts, strict=True)))
