"""The neighbour graph of a shortlist. docs/ranking.md explains each step."""

from steerdex.native import LANES
from steerdex.native.arithmetic import HUGE, log, multiply
from steerdex.native.compiler import Floats, Int32s, compiled, export, scratch_sizes
from steerdex.native.simd import (
    at,
    below,
    count_bits,
    fma,
    least,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    transpose,
)


@export
def log_gaps(
    vectors: Floats, turned: Floats, count: int, length: int, width: int, floor: float, out: Floats
) -> None:
    """log(d² + floor) between unit vectors. `turned` is their transpose, padded to `width`.

    `out` has `width` rows too. What lies below its diagonal is copied from above.
    """
    for top in range(0, width, 2 * LANES):
        rows, band = min(2 * LANES, count - top), at(out, top * width)
        multiply(at(vectors, top * length), turned, band, rows, length, width, top)
        for row in range(2 * LANES):
            for i in range(row * width + top, (row + 1) * width, LANES):
                cosines = load(band, i) if row < rows else splat(0)
                store(band, i, log(maximum(2 - 2 * cosines, 0) + floor))
        for row in (top, top + LANES):
            for column in range(top + 2 * LANES, width, LANES):
                transpose(
                    at(out, row * width + column), width, at(out, column * width + row), width
                )


@export
@scratch_sizes(
    scratch=lambda count, width, k: (2 * count + 1) * width + k * LANES,
    links=lambda count, k: count * k,
)
def diffuse(
    gaps: Floats,
    count: int,
    width: int,
    k: int,
    one_way: float,
    hops: int,
    reach: Floats,
    scratch: Floats,
    links: Int32s,
) -> None:
    """Fill each row of `reach` with where that picture's links lead, as a unit vector."""
    weights, other, hubs = scratch, at(scratch, count * width), at(scratch, 2 * count * width)
    best = at(hubs, width)
    # The matrix is symmetric, so the lanes can run over sixteen pictures' columns.
    for first in range(0, width, LANES):
        _smallest_in_columns(at(gaps, first), count, width, k, best)
        mean = splat(0)
        for rank in range(k):
            mean += load(best, rank * LANES)
        store(hubs, first, mean * (0.5 / k))
    for i in range(count, width):
        hubs[i] = -HUGE
    for row in range(count):
        _link(at(gaps, row * width), hubs, row, width, k, at(links, row * k), other)
    for i in range(0, count * width, LANES):
        store(other, i, 0)
        store(weights, i, 0)
    for row in range(count):
        for rank in range(k):
            other[row * width + links[row * k + rank]] = least(1 / sqrt(rank + 1))
    for row in range(count):
        for rank in range(k):
            target = links[row * k + rank]
            there, back = other[row * width + target], other[target * width + row]
            weights[row * width + target] = least(sqrt(there * back)) + one_way * there
        _normalise(at(weights, row * width), width)
    current = weights
    for hop in range(hops):
        following = reach if (hops - hop) % 2 else other
        for row in range(count):
            for i in range(width // LANES):
                mixed = splat(0)
                for rank in range(k):
                    target = links[row * k + rank]
                    share = weights[row * width + target]
                    mixed = fma(load(current, target * width + i * LANES), share, mixed)
                store(following, row * width + i * LANES, mixed)
            _normalise(at(following, row * width), width)
        current = following


@compiled
def _smallest_in_columns(gaps: Floats, count: int, width: int, k: int, best: Floats) -> None:
    for rank in range(k):
        store(best, rank * LANES, HUGE)
    for row in range(count):
        gap = load(gaps, row * width)
        for rank in range(k):
            held = load(best, rank * LANES)
            store(best, rank * LANES, minimum(held, gap))
            gap = maximum(held, gap)


@compiled
def _link(
    gaps: Floats, hubs: Floats, own: int, width: int, k: int, links: Int32s, row: Floats
) -> None:
    """The k nearest others in order, with a handicap on those that are near to everything."""
    for i in range(0, width, LANES):
        store(row, i, load(gaps, i) - load(hubs, i))
    row[own] = HUGE
    for rank in range(k):
        smallest = splat(HUGE)
        for i in range(0, width, LANES):
            smallest = minimum(smallest, load(row, i))
        value = least(smallest)
        for i in range(0, width, LANES):
            larger = below(value, load(row, i))
            if larger != 2**LANES - 1:
                links[rank] = i + count_bits(larger & ~(larger + 1))
                break
        row[links[rank]] = HUGE


@compiled
def _normalise(row: Floats, width: int) -> None:
    squares = splat(1e-30)
    for i in range(0, width, LANES):
        squares = fma(load(row, i), load(row, i), squares)
    scale = 1 / sqrt(total(squares))
    for i in range(0, width, LANES):
        store(row, i, load(row, i) * scale)
