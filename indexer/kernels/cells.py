"""What the cells of a frame hold, and how far each is from the nearest cell of a bank."""

import math

from steerdex.indexer.kernels.steering import FINE, RESPONSES, steer_row, steering_size
from steerdex.indexer.local import CELL
from steerdex.native import LANES
from steerdex.native.arithmetic import HUGE, add_fours, padded
from steerdex.native.compiler import Floats, compiled, export, scratch_sizes
from steerdex.native.simd import Lanes, at, fma, load, maximum, minimum, splat, sqrt, store

DIRECTIONS = 4
ENERGIES = 3 * DIRECTIONS
DIAGONAL = math.sqrt(0.5)
BLOCK = 4 * LANES  # cells that share one pass over the bank


@export
@scratch_sizes(
    rows=lambda width: (ENERGIES + RESPONSES) * CELL * padded(width // CELL),
    work=lambda width: steering_size(width),
)
def cell_energies(
    plane: Floats, height: int, width: int, out: Floats, rows: Floats, work: Floats
) -> None:
    """Each cell's mean squared slope, upward bend and downward bend, for each direction in turn.

    The sides are whole cells. The rows of `plane` and `out` are padded to whole vectors.
    """
    across, down = padded(width // CELL), height // CELL
    gap = CELL * across
    responses = at(rows, ENERGIES * gap)
    for row in range(down):
        for i in range(0, ENERGIES * gap, LANES):
            store(rows, i, 0)
        for y in range(row * CELL, (row + 1) * CELL):
            steer_row(plane, height, width, y, FINE, responses, gap, work)
            for x in range(0, width, LANES):
                here, sums = at(responses, x), at(rows, x)
                dx, dy, mean = load(here, 0), load(here, gap), load(here, 2 * gap) * 0.5
                upright, slanted = load(here, 3 * gap) * 0.5, load(here, 4 * gap) * 0.5
                _add_squares(sums, gap, dx, mean + upright)
                _add_squares(at(sums, 3 * gap), gap, (dy + dx) * DIAGONAL, mean + slanted)
                _add_squares(at(sums, 6 * gap), gap, dy, mean - upright)
                _add_squares(at(sums, 9 * gap), gap, (dy - dx) * DIAGONAL, mean - slanted)
        for energy in range(ENERGIES):
            for x in range(0, across, LANES):
                means = add_fours(at(rows, energy * gap + CELL * x)) * (1 / CELL**2)
                store(out, (energy * down + row) * across + x, means)


@compiled
def _add_squares(sums: Floats, gap: int, slope: Lanes, bend: Lanes) -> None:
    store(sums, 0, fma(slope, slope, load(sums, 0)))
    store(sums, gap, fma(maximum(bend, 0), bend, load(sums, gap)))
    store(sums, 2 * gap, fma(minimum(bend, 0), bend, load(sums, 2 * gap)))


@export
@scratch_sizes(block=lambda length: BLOCK * (length + 1))
def nearest_cells(
    cells: Floats,
    count: int,
    length: int,
    axes: Floats,
    bank: Floats,
    size: int,
    out: Floats,
    block: Floats,
) -> None:
    """The distance from each column of `axes @ cells` to the nearest of `size` points.

    `count` is a multiple of BLOCK. For a point p, a row of `bank` holds -2p and then |p|².
    """
    squares = at(block, length * BLOCK)
    for first in range(0, count, BLOCK):
        for lane in range(0, BLOCK, LANES):
            square = splat(0)
            for j in range(length):
                value = splat(0)
                for i in range(length):
                    value = fma(load(cells, i * count + first + lane), axes[j * length + i], value)
                store(block, j * BLOCK + lane, value)
                square = fma(value, value, square)
            store(squares, lane, square)
        m0 = m1 = m2 = m3 = splat(HUGE)
        for row in range(0, size, 2):
            p, q = at(bank, row * (length + 1)), at(bank, min(row + 1, size - 1) * (length + 1))
            a0 = a1 = a2 = a3 = splat(p[length])
            b0 = b1 = b2 = b3 = splat(q[length])
            for j in range(length):
                x, u, v = at(block, j * BLOCK), p[j], q[j]
                x0, x1, x2, x3 = load(x, 0), load(x, LANES), load(x, 2 * LANES), load(x, 3 * LANES)
                a0, b0, a1, b1 = fma(x0, u, a0), fma(x0, v, b0), fma(x1, u, a1), fma(x1, v, b1)
                a2, b2, a3, b3 = fma(x2, u, a2), fma(x2, v, b2), fma(x3, u, a3), fma(x3, v, b3)
            m0, m1 = minimum(m0, minimum(a0, b0)), minimum(m1, minimum(a1, b1))
            m2, m3 = minimum(m2, minimum(a2, b2)), minimum(m3, minimum(a3, b3))
        for lane, least in ((0, m0), (LANES, m1), (2 * LANES, m2), (3 * LANES, m3)):
            store(out, first + lane, sqrt(maximum(least + load(squares, lane), 0)))
