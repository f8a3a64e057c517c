"""Steerable filters of the first and second order (Freeman and Adelson, 1991), a row at a time.

They are derivatives of a Gaussian. Any direction's response is a mix of the five given here.
"""

import numpy as np

from steerdex.indexer.local import GRAIN_SIGMAS, LANDMARK_SIGMA
from steerdex.native import LANES
from steerdex.native.arithmetic import padded
from steerdex.native.compiler import Floats, compiled
from steerdex.native.simd import REACH, Lanes, at, fma, load, load_around, store

RESPONSES = 5  # the gradient's x and y, the Laplacian, and the two parts of the saddle
FINE, COARSE, LANDMARK = range(3)  # the sets of filters
SMOOTH, SLOPE, BEND = range(3)  # the filters of a set

Around = tuple[Lanes, ...]  # from REACH places before to as many after

_SIGMAS = (*GRAIN_SIGMAS, LANDMARK_SIGMA)
RADII = np.ceil(2.5 * np.array(_SIGMAS)).astype(np.int64)


def _half_filters(sigma: float, radius: int) -> np.ndarray:
    """Exact on parabolas however short they are, and scaled so that sigma does not matter."""
    x = np.arange(-radius, radius + 1)
    smooth = np.exp(-0.5 * (x / sigma) ** 2)
    smooth /= smooth.sum()
    slope, bend = x * smooth, (x * x - x * x @ smooth) * smooth
    filters = np.array([smooth, slope * sigma / (slope @ x), bend * 2 * sigma**2 / (bend @ x**2)])
    return np.pad(filters[:, radius:].T, ((0, REACH - radius), (0, 0)))


TAPS = np.array(list(map(_half_filters, _SIGMAS, RADII)), np.float32)


@compiled
def steering_size(width: int) -> int:
    """The floats of `work` that `steer_row` needs."""
    return 3 * (padded(width) + 2 * LANES)


@compiled
def steer_row(
    plane: Floats, height: int, width: int, y: int, kind: int, out: Floats, gap: int, work: Floats
) -> None:
    """Write one row of each response, `gap` floats apart. Past its edge, the edge goes on."""
    stride = padded(width)
    room = stride + 2 * LANES
    smooth, slope, bend = at(work, LANES), at(work, room + LANES), at(work, 2 * room + LANES)
    for x in range(0, stride, LANES):
        column = _column_around(at(plane, x), y, height, stride)
        store(smooth, x, _even(column, kind, SMOOTH))
        store(slope, x, _odd(column, kind))
        store(bend, x, _even(column, kind, BEND))
    for number in range(3):
        row = at(smooth, number * room)
        store(row, -LANES, row[0])
        store(row, stride, row[width - 1])
        store(row, width, row[width - 1])
    for x in range(0, stride, LANES):
        smoothed, slopes = load_around(smooth, x), load_around(slope, x)
        dxx, dyy = _even(smoothed, kind, BEND), _even(load_around(bend, x), kind, SMOOTH)
        store(out, x, _odd(smoothed, kind))
        store(out, gap + x, _even(slopes, kind, SMOOTH))
        store(out, 2 * gap + x, dxx + dyy)
        store(out, 3 * gap + x, dxx - dyy)
        store(out, 4 * gap + x, 2 * _odd(slopes, kind))


# The taps are written out, since LLVM does not unroll numba's loops over them.


@compiled
def _column_around(top: Floats, y: int, height: int, stride: int) -> Around:
    def row(offset: int) -> Lanes:
        return load(top, min(max(y + offset, 0), height - 1) * stride)

    return row(-4), row(-3), row(-2), row(-1), row(0), row(1), row(2), row(3), row(4)


@compiled
def _even(near: Around, kind: int, which: int) -> Lanes:
    mixed = fma(near[3] + near[5], TAPS[kind, 1, which], near[4] * TAPS[kind, 0, which])
    mixed = fma(near[2] + near[6], TAPS[kind, 2, which], mixed)
    if RADII[kind] > 2:
        mixed = fma(near[1] + near[7], TAPS[kind, 3, which], mixed)
        mixed = fma(near[0] + near[8], TAPS[kind, 4, which], mixed)
    return mixed


@compiled
def _odd(near: Around, kind: int) -> Lanes:
    mixed = (near[5] - near[3]) * TAPS[kind, 1, SLOPE]
    mixed = fma(near[6] - near[2], TAPS[kind, 2, SLOPE], mixed)
    if RADII[kind] > 2:
        mixed = fma(near[7] - near[1], TAPS[kind, 3, SLOPE], mixed)
        mixed = fma(near[8] - near[0], TAPS[kind, 4, SLOPE], mixed)
    return mixed
