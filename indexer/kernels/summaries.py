"""The second paper's moments, and the miniature that copies are recognised by."""

import math

import numpy as np

from steerdex.indexer.maps import RING_SIDES
from steerdex.native import LANES
from steerdex.native.arithmetic import multiply
from steerdex.native.compiler import Bytes, Floats, Int8s, compiled, export, scratch_sizes
from steerdex.native.simd import at, fma, least, load, magnitude, splat, sqrt, store, total
from steerdex.store.records import (
    CODE_LENGTH,
    GRID,
    MOMENT_LEVELS,
    ORIENTATIONS,
    SIDE,
    TINT_GRID,
)

RGB_FROM_CHROMA = np.array([[0.0, 1.402], [-0.344136, -0.714136], [1.772, 0.0]])

TERMS = 24  # along each side. Higher ones do not survive re-saving.
FOLD = math.isqrt(CODE_LENGTH)
COSINES = np.cos(np.pi / GRID * np.outer(np.arange(TERMS), np.arange(GRID) + 0.5)).astype("f4")
# Each term's frequency evens the terms out. Its sign is a bit of a multiplicative hash.
_SIGNS = 1 - 2 * (np.arange(TERMS * TERMS, dtype=np.int64) ** 2 * 2654435761 >> 20 & 1)
WEIGHTS = np.hypot(*np.indices((TERMS, TERMS))) * _SIGNS.reshape(TERMS, TERMS)


@export
@scratch_sizes(scratch=lambda: GRID * GRID + 2 * TERMS * GRID + CODE_LENGTH)
def summarise(
    planes: Floats,
    bands: Floats,
    moments: Floats,
    luma: Bytes,
    tint: Int8s,
    code: Int8s,
    scratch: Floats,
) -> None:
    _moments(bands, moments)
    _shrink(planes, GRID, scratch)
    for i in range(0, GRID * GRID, LANES):
        store(luma, i, load(scratch, i))
    _code(scratch, code, at(scratch, GRID * GRID))
    cells = TINT_GRID * TINT_GRID
    for channel in range(2):
        _shrink(at(planes, (channel + 1) * SIDE * SIDE), TINT_GRID, scratch)
        for i in range(0, cells, LANES):
            store(tint, channel * cells + i, load(scratch, i))


@compiled
def _moments(bands: Floats, out: Floats) -> None:
    """The mean magnitude and the standard deviation of each real band of R, G and B."""
    for level in range(MOMENT_LEVELS):
        bands = at(bands, 6 * ORIENTATIONS * RING_SIDES[level] * RING_SIDES[level])
        area = RING_SIDES[level + 1] * RING_SIDES[level + 1]
        channel = 2 * ORIENTATIONS * area
        for orientation in range(ORIENTATIONS):
            band = at(bands, 2 * orientation * area)
            for colour in range(3):
                from_blue, from_red = RGB_FROM_CHROMA[colour, 0], RGB_FROM_CHROMA[colour, 1]
                magnitudes = squares = splat(0)
                for i in range(0, area, LANES):
                    value = fma(load(band, channel + i), from_blue, load(band, i))
                    value = fma(load(band, 2 * channel + i), from_red, value)
                    magnitudes += magnitude(value)
                    squares = fma(value, value, squares)
                pair = at(out, 2 * ((level * 3 + colour) * ORIENTATIONS + orientation))
                pair[0], pair[1] = total(magnitudes) / area, least(sqrt(total(squares) / area))


@compiled
def _shrink(plane: Floats, side: int, out: Floats) -> None:
    """Under a triangle filter, since block means alias a fine weave. `out` needs SIDE more room."""
    block, sums = SIDE // side, at(out, side * side)
    for y in range(side):
        for x in range(0, SIDE, LANES):
            column = splat(0)
            for tap in range(2 * block):
                place, weight = _tap(y, tap, block)
                column = fma(load(plane, place * SIDE + x), weight, column)
            store(sums, x, column)
        for x in range(side):
            mean = 0.0
            for tap in range(2 * block):
                place, weight = _tap(x, tap, block)
                mean += sums[place] * weight
            out[y * side + x] = mean


@compiled
def _tap(cell: int, tap: int, block: int) -> tuple[int, float]:
    place = min(max(cell * block - block // 2 + tap, 0), SIDE - 1)
    return place, (min(tap, 2 * block - 1 - tap) + 0.5) * (1 / (block * block))


@compiled
def _code(luma: Floats, code: Int8s, work: Floats) -> None:
    """The lower DCT terms, folded with mixed signs into a short vector of length 127.

    Folding keeps cosines, roughly. The lowest terms alone would be only noise in a fine texture.
    """
    cosines, rows, folded = work, at(work, TERMS * GRID), at(work, 2 * TERMS * GRID)
    for v in range(TERMS):
        for x in range(GRID):
            cosines[v * GRID + x] = COSINES[v, x]
    multiply(cosines, luma, rows, TERMS, GRID, GRID, 0)
    for i in range(CODE_LENGTH):
        folded[i] = 0
    for v in range(TERMS):
        for u in range(TERMS):
            left = load(rows, v * GRID) * load(cosines, u * GRID)
            both = fma(load(rows, v * GRID + LANES), load(cosines, u * GRID + LANES), left)
            folded[v % FOLD * FOLD + u % FOLD] += total(both) * WEIGHTS[v, u]
    energy = 1e4  # a blank picture's code is then 0, not its rounding errors
    for i in range(CODE_LENGTH):
        energy += folded[i] * folded[i]
    for i in range(0, CODE_LENGTH, LANES):
        store(code, i, load(folded, i) * (127 / sqrt(energy)))
