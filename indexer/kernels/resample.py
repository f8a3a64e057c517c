"""Antialiased bicubic resizing, with the same filter as Pillow's."""

from steerdex.native import LANES
from steerdex.native.arithmetic import padded
from steerdex.native.compiler import Bytes, Floats, compiled, export, scratch_sizes
from steerdex.native.simd import (
    at,
    fma,
    lane_numbers,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    store,
    total,
    transpose,
)


def _scratch_size(height: int, width: int, channels: int, out_height: int, out_width: int) -> int:
    strips = 2 * LANES * (padded(width * channels) + padded(3 * out_width))
    return strips + weights_size(height, out_height) + out_width * weights_size(width, out_width)


@export
@scratch_sizes(scratch=_scratch_size)
def resample(
    source: Bytes,
    height: int,
    width: int,
    channels: int,
    out: Bytes,
    out_height: int,
    out_width: int,
    scratch: Floats,
) -> None:
    """Resize grey or RGB pixels to RGB. `out` needs LANES bytes of room past its end."""
    length, room = width * channels, weights_size(width, out_width)
    stride, out_stride = padded(length), padded(3 * out_width)
    # A strip of rows is resized down, then turned, so that each lane resizes a row across.
    rows, columns = scratch, at(scratch, LANES * stride)
    out_columns = at(columns, LANES * stride)
    out_rows = at(out_columns, LANES * out_stride)
    down = at(out_rows, LANES * out_stride)
    across = at(down, weights_size(height, out_height))
    for i in range(2 * LANES * (stride + out_stride)):
        scratch[i] = 0
    for x in range(out_width):
        filter_weights(x, width, out_width, at(across, x * room))
    for first in range(0, out_height, LANES):
        count = min(LANES, out_height - first)
        for y in range(count):
            filter_weights(first + y, height, out_height, down)
            _mix_rows(source, length, down, at(rows, y * stride))
        for i in range(0, stride, LANES):
            transpose(at(rows, i), stride, at(columns, i * LANES), LANES)
        for x in range(out_width):
            _mix_columns(columns, channels, at(across, x * room), at(out_columns, 3 * x * LANES))
        for i in range(0, out_stride, LANES):
            transpose(at(out_columns, i * LANES), LANES, at(out_rows, i), out_stride)
        for y in range(count):
            for i in range(0, out_stride, LANES):
                store(out, 3 * (first + y) * out_width + i, load(out_rows, y * out_stride + i))


@compiled
def _mix_rows(source: Bytes, length: int, weights: Floats, out: Floats) -> None:
    top, taps = at(source, int(weights[0]) * length), int(weights[1])
    for start in range(0, length if length >= 2 * LANES else 0, 2 * LANES):
        i = min(start, length - 2 * LANES)  # never read past the last row
        left = right = splat(0)
        for tap in range(taps):
            left = fma(load(top, tap * length + i), weights[2 + tap], left)
            right = fma(load(top, tap * length + i + LANES), weights[2 + tap], right)
        store(out, i, left)
        store(out, i + LANES, right)
    for i in range(length if length < 2 * LANES else 0):
        out[i] = 0
        for tap in range(taps):
            out[i] += top[tap * length + i] * weights[2 + tap]


@compiled
def _mix_columns(columns: Floats, channels: int, weights: Floats, out: Floats) -> None:
    left, step = at(columns, int(weights[0]) * channels * LANES), channels // 3 * LANES
    red = green = blue = splat(0)
    for tap in range(int(weights[1])):
        pixel, weight = at(left, tap * channels * LANES), weights[2 + tap]
        red, green = fma(load(pixel, 0), weight, red), fma(load(pixel, step), weight, green)
        blue = fma(load(pixel, 2 * step), weight, blue)
    store(out, 0, red)
    store(out, LANES, green)
    store(out, 2 * LANES, blue)


@compiled
def weights_size(size: int, out_size: int) -> int:
    """The floats that `filter_weights` may write."""
    return 2 + padded(4 * (size // out_size + 1) + 2)


@compiled
def filter_weights(position: int, size: int, out_size: int, out: Floats) -> None:
    """Write the first source index, the number of taps, and their weights."""
    if size == out_size:
        out[0], out[1], out[2] = position, 1, 1
        return
    centre, width = (position + 0.5) * size / out_size, max(size / out_size, 1.0)
    first = max(int(centre - 2 * width + 0.5), 0)
    taps = min(int(centre + 2 * width + 0.5), size) - first
    out[0], out[1], sums = first, taps, splat(0)
    for start in range(0, taps, LANES):
        t = magnitude(lane_numbers() + (first + start + 0.5 - centre)) * (1 / width)
        # Each of the cubic's two pieces is 0 at 1.
        near, far = minimum(t, 1), minimum(maximum(t, 1), 2)
        weights = fma((1.5 * near - 2.5) * near, near, 1) - 0.5 * (far - 1) * (far - 2) * (far - 2)
        weights *= minimum(maximum(taps - start - lane_numbers(), 0), 1)
        store(out, 2 + start, weights)
        sums += weights
    gain = 1 / total(sums)
    for start in range(2, 2 + taps, LANES):
        store(out, start, load(out, start) * gain)
