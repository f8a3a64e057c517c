"""From maps to a descriptor: the logarithm of their covariance, and their means."""

import numpy as np

from steerdex.indexer.kernels.maps import CELLS
from steerdex.indexer.kernels.matrices import MATRIX, WIDTH, log_covariance, put_triangle
from steerdex.indexer.maps import COLOUR_MAPS, GRID, LUMA_ENTRIES, LUMA_MAPS
from steerdex.native import LANES
from steerdex.native.arithmetic import padded
from steerdex.native.compiler import Floats, Int8s, Int16s, compiled, export, scratch_sizes
from steerdex.native.simd import at, fma, load, splat, store, total
from steerdex.store.records import DESCRIPTOR_UNIT, ENTRIES

GROUP_WORK = 7 * MATRIX + 6 * WIDTH  # the floats that one group is described in
MEANS_WEIGHT = 2

# The whole grid, then its top, bottom, left and right, as masks over its four quadrants.
REGIONS = np.array([0b1111, 0b0011, 0b1100, 0b0101, 0b1010])


@export
@scratch_sizes(scratch=lambda: padded(len(REGIONS) * ENTRIES) + max(GROUP_WORK, 2 * ENTRIES))
def describe(
    maps: Floats, descriptor: Int16s, halves: Int8s, scale: Floats, scratch: Floats
) -> None:
    """Fill `descriptor`, and `halves` (top - bottom, left - right) in units of `scale`.

    The maps are left centred.
    """
    entries, rest = scratch, at(scratch, padded(len(REGIONS) * ENTRIES))
    _describe_group(maps, LUMA_MAPS, entries, rest)
    colour_maps = at(maps, LUMA_MAPS * CELLS)
    _describe_group(colour_maps, COLOUR_MAPS, at(entries, LUMA_ENTRIES), rest)
    for i in range(ENTRIES):
        descriptor[i] = min(max(np.rint(entries[i] / DESCRIPTOR_UNIT), -32767), 32767)
    largest = 1e-6
    for half in range(2):
        first, second = at(entries, (2 * half + 1) * ENTRIES), at(entries, (2 * half + 2) * ENTRIES)
        for i in range(ENTRIES):
            rest[half * ENTRIES + i] = first[i] - second[i]
            largest = max(largest, abs(first[i] - second[i]))
    scale[0] = largest / 127
    for i in range(2 * ENTRIES):
        halves[i] = np.rint(rest[i] * (127 / largest))


@compiled
def _describe_group(maps: Floats, count: int, entries: Floats, work: Floats) -> None:
    products, covariance, logarithm = work, at(work, 4 * MATRIX), at(work, 5 * MATRIX)
    spare, sums = at(work, 6 * MATRIX), at(work, 7 * MATRIX)
    centres, means = at(sums, 4 * WIDTH), at(sums, 5 * WIDTH)
    for i in range(0, GROUP_WORK, LANES):
        store(work, i, 0)
    _quadrant_moments(maps, count, centres, sums, products)
    for region in range(len(REGIONS)):
        share = 1 / (CELLS if region == 0 else CELLS // 2)
        _sum_quadrants(sums, WIDTH, REGIONS[region], share, means)
        _sum_quadrants(products, MATRIX, REGIONS[region], share, covariance)
        for row in range(count):
            for i in range(0, WIDTH, LANES):
                moment = load(covariance, row * WIDTH + i)
                store(covariance, row * WIDTH + i, fma(load(means, i), -means[row], moment))
        log_covariance(covariance, count, logarithm, spare)
        out = put_triangle(logarithm, count, at(entries, region * ENTRIES))
        for row in range(count):
            out[row] = MEANS_WEIGHT * (centres[row] + means[row])


@compiled
def _quadrant_moments(
    maps: Floats, count: int, centres: Floats, sums: Floats, products: Floats
) -> None:
    """Centre each map, which keeps float32 exact enough, then sum it and its products."""
    for row in range(count):
        first, running = at(maps, row * CELLS), splat(0)
        for cell in range(0, CELLS, LANES):
            running += load(first, cell)
        centres[row] = total(running) / CELLS
        for cell in range(0, CELLS, LANES):
            store(first, cell, load(first, cell) - centres[row])
        for quadrant in range(4):
            corner = quadrant // 2 * (CELLS // 2) + quadrant % 2 * LANES
            running = splat(0)
            for y in range(GRID // 2):
                running += load(first, corner + y * GRID)
            sums[quadrant * WIDTH + row] = total(running)
    for row in range(0, count, 4):
        # Four rows share each load of a column. Past the end, the last is merely done again.
        rows = row, min(row + 1, count - 1), min(row + 2, count - 1), min(row + 3, count - 1)
        for column in range(rows[3] + 1):
            for quadrant in range(4):
                corner = at(maps, quadrant // 2 * (CELLS // 2) + quadrant % 2 * LANES)
                a = b = c = d = splat(0)
                for cell in range(0, CELLS // 2, GRID):
                    other = load(corner, column * CELLS + cell)
                    a = fma(load(corner, rows[0] * CELLS + cell), other, a)
                    b = fma(load(corner, rows[1] * CELLS + cell), other, b)
                    c = fma(load(corner, rows[2] * CELLS + cell), other, c)
                    d = fma(load(corner, rows[3] * CELLS + cell), other, d)
                matrix = at(products, quadrant * MATRIX)
                for own, running in zip(rows, (a, b, c, d)):  # noqa: B905
                    matrix[own * WIDTH + column] = matrix[column * WIDTH + own] = total(running)


@compiled
def _sum_quadrants(parts: Floats, size: int, chosen: int, share: float, out: Floats) -> None:
    for i in range(size // LANES):
        running = splat(0)
        for quadrant in range(4):
            if chosen >> quadrant & 1:
                running += load(parts, quadrant * size + i * LANES)
        store(out, i * LANES, running * share)
