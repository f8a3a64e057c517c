"""Pick each rung's strongest spots, and read their neighborhoods at their own angle."""

import numpy as np

from steerdex.indexer.kernels.ladder import rung_size
from steerdex.indexer.kernels.selection import select_largest
from steerdex.indexer.kernels.steering import LANDMARK, RESPONSES, steer_row, steering_size
from steerdex.indexer.local import DIRECTIONS, NEIGHBORHOOD_LENGTH, PATCH_STEP, POOLS
from steerdex.native import LANES
from steerdex.native.arithmetic import HUGE, interpolate, padded
from steerdex.native.compiler import Floats, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import (
    at,
    below,
    count_bits,
    fma,
    greatest,
    lane_numbers,
    least,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    transpose,
)

MARGIN = 6  # pixels at the edge that hold no landmark, and the reach of the angle's window
FAINTEST = 0.2  # response. Fainter spots are mostly what JPEG made.
ZONES = 4  # along each side. A zone's n-th strongest spot counts 1 / n², so none takes them all.

ANGLES, HARMONICS = 64, 5  # the gradients' histogram is a short Fourier series
_TURNS = 2 * np.pi / ANGLES * np.arange(ANGLES)
_ORDERS = np.arange(1, HARMONICS + 1)[:, None]
WAVES = np.exp(-0.5 * (0.35 * _ORDERS) ** 2 + 1j * _ORDERS * _TURNS)
WAVES = np.stack([WAVES.real, WAVES.imag], axis=1).astype(np.float32)
COSINES, SINES = np.cos(_TURNS), np.sin(_TURNS)

# What each of a patch's 15 rows or columns of gradients gives to each pool.
_PLACES, _CENTRES = np.arange(LANES - 1) - 7, 3.3 * (np.arange(POOLS) - 1.5)[:, None]
SHARES = np.maximum(1 - abs(_PLACES - _CENTRES) / 4.1, 0) * np.exp(-0.5 * (_PLACES / 7.5) ** 2)
SHARES = SHARES.astype(np.float32)
PATCH = LANES * LANES
POOLED = POOLS * DIRECTIONS  # rows, once a patch is pooled from top to bottom


@compiled
def _zone_room(shapes: Int32s) -> int:
    """No two spots touch, so a zone has at most a quarter as many as pixels."""
    return padded((shapes[0] // (2 * ZONES) + 2) * (shapes[1] // (2 * ZONES) + 2)) + LANES


@export
@scratch_sizes(
    planes=lambda shapes: RESPONSES * rung_size(shapes, 0),
    work=lambda shapes: (
        steering_size(shapes[1] + 0) + 3 * ZONES**2 * _zone_room(shapes) + 8 * PATCH
    ),
    spots=lambda shapes: ZONES**2 * (3 * _zone_room(shapes) + 1),
)
def find_landmarks(
    ladder: Floats,
    shapes: Int32s,
    quotas: Int32s,
    rungs: int,
    places: Floats,
    neighborhoods: Floats,
    planes: Floats,
    work: Floats,
    spots: Int32s,
) -> int:
    """Find up to each rung's quota, and return how many there are.

    A place is x and y as shares of the width and height, the angle in turns, and the
    root of the rung's area.
    """
    found, room = 0, _zone_room(shapes)
    for rung in range(rungs):
        height, width, area = (
            shapes[2 * rung] + 0,
            shapes[2 * rung + 1] + 0,
            rung_size(shapes, rung),
        )
        stride, response = padded(width), at(planes, 2 * area)
        count = 0
        if quotas[rung] > 0:
            for y in range(height):
                steer_row(ladder, height, width, y, LANDMARK, at(planes, y * stride), area, work)
            for i in range(0, height * stride, LANES):  # the Hessian's determinant, times 4
                spot, a, b = (
                    load(response, i),
                    load(response, area + i),
                    load(response, 2 * area + i),
                )
                store(response, i, spot * spot - fma(a, a, b * b))
            count = _choose(response, height, width, quotas[rung] + 0, room, spots, work)
        for i in range(HARMONICS * 2 * ANGLES):
            work[i] = WAVES[i // (2 * ANGLES), i // ANGLES % 2, i % ANGLES]
        rest = at(work, HARMONICS * 2 * ANGLES)
        for i in range(count):
            row, column = spots[i] // stride, spots[i] % stride
            x = column + _summit(at(response, spots[i]), 1)
            y = row + _summit(at(response, spots[i]), stride)
            angle = _angle(at(planes, spots[i]), area, stride, x - column, y - row, work, rest)
            place = at(places, 4 * found)
            place[0], place[1] = (x + 0.5) / width, (y + 0.5) / height
            place[2], place[3] = angle / ANGLES, least(sqrt(height * width))
            _sample_patch(ladder, height, width, x, y, angle, rest)
            _pool_gradients(
                rest, at(neighborhoods, found * NEIGHBORHOOD_LENGTH), at(rest, PATCH + LANES)
            )
            found += 1
        ladder = at(ladder, area)
    return found


@compiled
def _choose(
    response: Floats, height: int, width: int, quota: int, room: int, out: Int32s, work: Floats
) -> int:
    """Put the places of the best local maxima at the front of `out`, and return their number."""
    stride, size = padded(width), ZONES**2 * room
    zoned, listed, counts = at(out, size), at(out, 2 * size), at(out, 3 * size)
    for zone in range(ZONES**2):
        counts[zone] = 0
    for y in range(MARGIN, height - MARGIN):
        for x in range(MARGIN, width - MARGIN, LANES):
            here, rivals = at(response, y * stride + x), splat(FAINTEST)
            for i in (-stride - 1, -stride, 1 - stride, -1, 1, stride - 1, stride, stride + 1):
                rivals = maximum(load(here, i), rivals)
            peaks = below(rivals, load(here, 0)) & (1 << min(LANES, width - MARGIN - x)) - 1
            while peaks:
                lane = count_bits((peaks - 1) & ~peaks)
                peaks &= peaks - 1
                zone = y * ZONES // height * ZONES + (x + lane) * ZONES // width
                slot = zone * room + counts[zone]
                work[slot], zoned[slot] = here[lane], y * stride + x + lane
                counts[zone] += 1
    merits, count = at(work, size), 0
    for zone in range(ZONES**2):
        strengths = at(work, zone * room)
        store(strengths, counts[zone], 0)
        for i in range(counts[zone]):
            rank = 1
            for j in range(0, counts[zone], LANES):
                rank += count_bits(below(strengths[i], load(strengths, j)))
            merits[count], listed[count] = strengths[i] / (rank * rank), zoned[zone * room + i]
            count += 1
    store(merits, count, 0)
    count = select_largest(merits, count, quota, out, at(work, 2 * size))
    for i in range(count):
        out[i] = listed[out[i]]
    return count


@compiled
def _summit(peak: Floats, step: int) -> float:
    """Where the parabola through a peak and its two neighbours is highest."""
    return 0.5 * (peak[-step] - peak[step]) / min(peak[-step] + peak[step] - 2 * peak[0], -1e-9)


@compiled
def _angle(
    gradients: Floats, area: int, stride: int, x: float, y: float, waves: Floats, work: Floats
) -> int:
    """Which of the ANGLES most of the gradients near a spot point at."""
    across = lane_numbers() - (LANES // 2 + x)
    for i in range(2 * HARMONICS):
        store(work, i * LANES, 0)
    for row in range(1 - MARGIN, MARGIN):
        start = row * stride - LANES // 2
        dx, dy = load(gradients, start), load(gradients, area + start)
        window = maximum(1 - fma(across, across, (row - y) ** 2) * (1 / MARGIN**2), 0)
        real, imaginary = dx * window * window, dy * window * window
        gain = 1 / sqrt(fma(dx, dx, fma(dy, dy, 1e-12)))
        dx, dy = dx * gain, dy * gain
        for order in range(HARMONICS):
            sums = at(work, 2 * order * LANES)
            store(sums, 0, load(sums, 0) + real)
            store(sums, LANES, load(sums, LANES) + imaginary)
            real, imaginary = real * dx - imaginary * dy, real * dy + imaginary * dx
    for i in range(2 * HARMONICS):
        work[i] = total(load(work, i * LANES))
    histogram, top = at(work, LANES), splat(-HUGE)
    for first in range(0, ANGLES, LANES):
        heights = splat(0)
        for i in range(2 * HARMONICS):
            heights = fma(load(waves, i * ANGLES + first), work[i], heights)
        store(histogram, first, heights)
        top = maximum(top, heights)
    highest, lower = greatest(top), 0
    for first in range(0, ANGLES, LANES):
        lower |= below(load(histogram, first), highest) << first
    return count_bits(lower & ~(lower + 1))


@compiled
def _sample_patch(
    plane: Floats, height: int, width: int, x: float, y: float, angle: int, patch: Floats
) -> None:
    cosine, sine = PATCH_STEP * COSINES[angle], PATCH_STEP * SINES[angle]
    along = lane_numbers() - (LANES - 1) / 2
    for row in range(LANES):
        down = row - (LANES - 1) / 2
        xs, ys = fma(along, cosine, x - down * sine), fma(along, sine, y + down * cosine)
        store(patch, row * LANES, interpolate(plane, height, width, xs, ys))
    store(patch, PATCH, 0)


@compiled
def _pool_gradients(patch: Floats, out: Floats, work: Floats) -> None:
    """The roots of each direction's share of the gradient, by pool column, row and direction."""
    pooled, turned = work, at(work, POOLED * LANES)
    for i in range(POOLED):
        store(pooled, i * LANES, 0)
    for y in range(LANES - 1):
        row = at(patch, y * LANES)
        falling, rising = load(row, LANES + 1) - load(row, 0), load(row, 1) - load(row, LANES)
        dx, dy = falling + rising, falling - rising
        # A gradient is split between the axis and the diagonal on either side of it.
        level, upright = magnitude(dy), magnitude(dx)
        east, west = maximum(dx - level, 0), maximum(0 - dx - level, 0)
        south, north = maximum(dy - upright, 0), maximum(0 - dy - upright, 0)
        dx, dy = dx * 2**0.5, dy * 2**0.5
        south_east, north_west = maximum(minimum(dx, dy), 0), maximum(minimum(0 - dx, 0 - dy), 0)
        south_west, north_east = maximum(minimum(0 - dx, dy), 0), maximum(minimum(dx, 0 - dy), 0)
        parts = (east, south_east, south, south_west, west, north_west, north, north_east)
        for pool in range(POOLS):
            if SHARES[pool, y] > 0:
                for direction in range(DIRECTIONS):
                    i = (pool * DIRECTIONS + direction) * LANES
                    store(pooled, i, fma(parts[direction], SHARES[pool, y], load(pooled, i)))
    for first in range(0, POOLED, LANES):
        transpose(at(pooled, first * LANES), LANES, at(turned, first), POOLED)
    everything = splat(1e-6)
    for i in range(0, NEIGHBORHOOD_LENGTH, LANES):
        pool, mixed = i // POOLED, splat(0)
        for x in range(LANES - 1):
            mixed = fma(load(turned, x * POOLED + i % POOLED), SHARES[pool, x], mixed)
        store(out, i, mixed)
        everything += mixed
    scale = 1 / total(everything)
    for i in range(0, NEIGHBORHOOD_LENGTH, LANES):
        store(out, i, sqrt(load(out, i) * scale))
