"""A picture's luma at a run of sizes. Each rung's rows are padded to whole vectors."""

from steerdex.indexer.kernels.resample import filter_weights
from steerdex.native import LANES
from steerdex.native.arithmetic import padded
from steerdex.native.compiler import Bytes, Floats, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import at, fma, load, load_rgb, splat, store, transpose

RED, GREEN, BLUE = 0.299, 0.587, 0.114


@compiled
def rung_size(shapes: Int32s, rung: int) -> int:
    """In floats. `shapes` holds each rung's height and width."""
    return padded(shapes[2 * rung] + 0) * padded(shapes[2 * rung + 1] + 0)


@compiled
def _work_size(height: int, width: int, shapes: Int32s) -> int:
    rows, columns = padded(max(height, shapes[0])), padded(max(width, shapes[1]))
    return 2 * rows * columns + (LANES + 1) * (rows + columns) + 2 * LANES


@export
@scratch_sizes(scratch=lambda height, width, shapes: _work_size(height, width, shapes))
def build_ladder(
    pixels: Bytes,
    height: int,
    width: int,
    channels: int,
    shapes: Int32s,
    rungs: int,
    out: Floats,
    scratch: Floats,
) -> None:
    """Resize the luma of grey or RGB pixels to each shape in turn, each from the one before."""
    source, stride = scratch, padded(width)
    for y in range(height):
        row, luma = at(pixels, y * width * channels), at(source, y * stride)
        store(luma, stride - LANES, 0)
        for start in range(0, width if width >= LANES else 0, LANES):
            x = min(start, width - LANES)  # never read past the last row
            if channels == 3:
                red, green, blue = load_rgb(row, x)
                store(luma, x, fma(red, RED, fma(green, GREEN, blue * BLUE)))
            else:
                store(luma, x, load(row, x))
        for x in range(width if width < LANES else 0):
            pixel, step = at(row, x * channels), channels // 3
            luma[x] = RED * pixel[0] + GREEN * pixel[step] + BLUE * pixel[2 * step]
    turned = at(scratch, height * stride)
    strip = at(turned, padded(max(width, shapes[1])) * padded(shapes[0] + 0))
    for rung in range(rungs):
        rows, columns = shapes[2 * rung] + 0, shapes[2 * rung + 1] + 0
        _resize_columns(source, height, width, turned, rows, strip)
        _resize_columns(turned, width, rows, out, columns, strip)
        source, height, width, out = out, rows, columns, at(out, rung_size(shapes, rung))


@compiled
def _resize_columns(
    source: Floats, height: int, width: int, out: Floats, new_height: int, strip: Floats
) -> None:
    """Resize along y, and write the transpose, so that a second call does x."""
    stride = padded(width)
    weights = at(strip, LANES * stride)
    for first in range(0, new_height, LANES):
        for y in range(LANES):
            filter_weights(min(first + y, new_height - 1), height, new_height, weights)
            top, taps = at(source, int(weights[0]) * stride), int(weights[1])
            for x in range(0, stride, LANES):
                mixed = splat(0)
                for tap in range(taps):
                    mixed = fma(load(top, tap * stride + x), weights[2 + tap], mixed)
                store(strip, y * stride + x, mixed)
        out_stride = padded(new_height)
        for x in range(0, stride, LANES):
            transpose(at(strip, x), stride, at(out, x * out_stride + first), out_stride)
