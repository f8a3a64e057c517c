"""Small compiled helpers that several kernels share."""

from steerdex.native import LANES
from steerdex.native.compiler import Floats, compiled
from steerdex.native.simd import (
    Lanes,
    at,
    evens,
    exponent,
    floor,
    fma,
    gather_pairs,
    load,
    mantissa,
    maximum,
    minimum,
    odds,
    splat,
    store,
)

HUGE = 3e38  # stands for infinity, and can be subtracted from itself
_LOG_2 = 0.6931471805599453


@compiled
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive lanes, to 1e-6, by the series of artanh."""
    m = mantissa(x)
    z = (m - 1) / (m + 1)
    square = z * z
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2)
    return fma(exponent(x), _LOG_2, z * series)


@compiled
def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES


@compiled
def multiply(
    left: Floats, right: Floats, out: Floats, rows: int, inner: int, columns: int, first: int
) -> None:
    """The matrix product from column `first` on. That and `columns` are multiples of 32.

    Unlike BLAS, it gives a row the same bits whatever the other rows and the thread count are.
    """
    for row in range(0, rows, 4):
        # Past the end, the last row is merely computed again.
        r0, r1, r2, r3 = row, min(row + 1, rows - 1), min(row + 2, rows - 1), min(row + 3, rows - 1)
        for column in range(first, columns, 2 * LANES):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            for i in range(inner):
                a = load(right, i * columns + column)
                b = load(right, i * columns + column + LANES)
                x0, x1 = left[r0 * inner + i], left[r1 * inner + i]
                x2, x3 = left[r2 * inner + i], left[r3 * inner + i]
                a0, a1, a2, a3 = fma(a, x0, a0), fma(a, x1, a1), fma(a, x2, a2), fma(a, x3, a3)
                b0, b1, b2, b3 = fma(b, x0, b0), fma(b, x1, b1), fma(b, x2, b2), fma(b, x3, b3)
            for r, a, b in ((r0, a0, b0), (r1, a1, b1), (r2, a2, b2), (r3, a3, b3)):
                store(out, r * columns + column, a)
                store(out, r * columns + column + LANES, b)


@compiled
def interpolate(plane: Floats, height: int, width: int, x: Lanes, y: Lanes) -> Lanes:
    """Bilinear samples of a plane with padded rows. Past its edge, the edge goes on."""
    stride = padded(width)
    x, y = minimum(maximum(x, 0), width - 1.001), minimum(maximum(y, 0), height - 1.001)
    left, top = floor(x), floor(y)
    corner, x, y = fma(top, stride, left), x - left, y - top
    upper, upper_right = gather_pairs(plane, corner)
    lower, lower_right = gather_pairs(at(plane, stride), corner)
    upper, lower = fma(upper_right - upper, x, upper), fma(lower_right - lower, x, lower)
    return fma(lower - upper, y, upper)


@compiled
def add_fours(row: Floats) -> Lanes:
    """The sums of sixteen runs of four."""
    a, b, c, d = load(row, 0), load(row, LANES), load(row, 2 * LANES), load(row, 3 * LANES)
    left, right = evens(a, b) + odds(a, b), evens(c, d) + odds(c, d)
    return evens(left, right) + odds(left, right)
