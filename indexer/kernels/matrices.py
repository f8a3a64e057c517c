"""The logarithm of a covariance matrix, which makes such matrices comparable as plain vectors."""

import math

import numpy as np

from steerdex.native import LANES
from steerdex.native.compiler import Floats, compiled
from steerdex.native.simd import (
    Lanes,
    at,
    fma,
    lane_numbers,
    load,
    magnitude,
    maximum,
    splat,
    store,
)

WIDTH = 3 * LANES  # of a matrix's rows: room for the largest group of maps
MATRIX = WIDTH * WIDTH
RIDGE = 0.003  # keeps the logarithm of a flat map's variance finite
ROOT_2 = math.sqrt(2)

# log x = ∫ t/(1+t) - t/(x+t) d(log t). The trapezoid rule makes that a sum of inverses, which
# vectorise far better than an eigendecomposition. The nodes beyond each end are summed into the
# first weight and into a slope. The error is under 0.0035 for x from RIDGE to 400.
_SPACING = 2.0
SHIFTS = np.exp(-8.0 + _SPACING * np.arange(9))
WEIGHTS = _SPACING * SHIFTS
WEIGHTS[0] /= 1 - math.exp(-_SPACING)
_SLOPE = _SPACING / SHIFTS[-1] / math.expm1(_SPACING)
_OFFSET = float((WEIGHTS / (1 + SHIFTS)).sum() - _SLOPE)


@compiled
def put_triangle(matrix: Floats, count: int, out: Floats) -> Floats:
    """Write the upper triangle so that distances are kept. Returns the place after it."""
    for row in range(count):
        out[0] = matrix[row * WIDTH + row]
        for i in range(1, count - row):
            out[i] = ROOT_2 * matrix[row * WIDTH + row + i]
        out = at(out, count - row)
    return out


@compiled
def log_covariance(matrix: Floats, count: int, out: Floats, inverse: Floats) -> None:
    """Add RIDGE to the diagonal, and take the logarithm. Rows must be padded with zeros."""
    for row in range(count):
        matrix[row * WIDTH + row] += RIDGE
    for i in range(0, count * WIDTH, LANES):
        store(out, i, load(matrix, i) * _SLOPE)
    even = count + count % 2
    for i in range(count * WIDTH, even * WIDTH):
        matrix[i] = 0
    for node in range(len(SHIFTS)):
        for i in range(0, even * WIDTH, LANES):
            store(inverse, i, load(matrix, i))
        for row in range(even):
            inverse[row * WIDTH + row] += SHIFTS[node]
        _invert(inverse, even)
        for i in range(0, count * WIDTH, LANES):
            store(out, i, fma(load(inverse, i), -WEIGHTS[node], load(out, i)))
    for row in range(count):
        out[row * WIDTH + row] += _OFFSET


@compiled
def _invert(matrix: Floats, count: int) -> None:
    """Gauss-Jordan elimination in place, two rows at a time, so `count` is even.

    A positive definite matrix needs no pivoting.
    """
    for pivot in range(0, count, 2):
        first, second = at(matrix, pivot * WIDTH), at(matrix, (pivot + 1) * WIDTH)
        a, keep_a = _pivot_rows(first, second, pivot, 0)
        b, keep_b = _pivot_rows(first, second, pivot, LANES)
        c, keep_c = _pivot_rows(first, second, pivot, 2 * LANES)
        for other in range(count):
            target = at(matrix, other * WIDTH)
            x, y = splat(-target[pivot]), splat(-target[pivot + 1])
            store(target, 0, fma(a[0], x, fma(a[1], y, load(target, 0) * keep_a)))
            store(target, LANES, fma(b[0], x, fma(b[1], y, load(target, LANES) * keep_b)))
            if count > 2 * LANES:
                kept = load(target, 2 * LANES) * keep_c
                store(target, 2 * LANES, fma(c[0], x, fma(c[1], y, kept)))
        for start, rows in ((0, a), (LANES, b), (2 * LANES, c)):
            store(first, start, rows[0])
            store(second, start, rows[1])


@compiled
def _pivot_rows(
    first: Floats, second: Floats, pivot: int, start: int
) -> tuple[tuple[Lanes, Lanes], Lanes]:
    """A vector of each, once they have eliminated each other, and a mask of the other columns.

    Scalar writes would stall the vector loads, so the pivots' columns are set by masks.
    """
    columns = lane_numbers() + (start - pivot)
    is_first, is_second = maximum(1 - magnitude(columns), 0), maximum(1 - magnitude(columns - 1), 0)
    keep, reciprocal = 1 - is_first - is_second, np.float32(1) / first[pivot]
    ratio = first[pivot + 1] * reciprocal
    upper = fma(load(first, start), keep, is_first) * reciprocal
    lower = fma(upper, -second[pivot], fma(load(second, start), keep, is_second))
    lower *= np.float32(1) / (second[pivot + 1] - second[pivot] * ratio)
    return (fma(lower, -ratio, upper), lower), keep
