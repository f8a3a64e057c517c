"""The scans that touch every record."""

import numpy as np

from steerdex.native import LANES
from steerdex.native.arithmetic import add_fours
from steerdex.native.compiler import Floats, Int8s, Int64s, compiled, export, scratch_sizes
from steerdex.native.simd import (
    at,
    below,
    byte_products,
    count_bits,
    load,
    maximum,
    pointer_to,
    prefetch_once,
    splat,
    store,
)

AHEAD = 8192  # bytes. The processor's own prefetching stops at the end of each page.
CACHE_LINE = 64  # bytes: one copy code, or half a signature


@export
@scratch_sizes(sums=lambda: LANES * LANES)
def scan(
    addresses: Int64s,
    starts: Int64s,
    first: int,
    stop: int,
    length: int,
    probes: Int8s,
    variants: int,
    out: Floats,
    sums: Floats,
) -> None:
    """For the rows from `first` to `stop`, the largest dot product with any of the probes.

    Each segment has its first row in `starts`, and the address of its signatures or copy codes in
    `addresses`. Where that is 0, its rows score -inf.
    """
    segment = 0
    while first < stop:
        end = min(starts[segment + 1], stop)
        if addresses[segment] and first < end:
            rows = at(pointer_to(np.int8, addresses[segment]), (first - starts[segment]) * length)
            _scan_rows(rows, end - first, length, probes, variants, at(out, first), sums)
        else:
            for row in range(first, end):
                out[row] = -np.inf
        first, segment = max(first, end), segment + 1


@compiled
def _scan_rows(
    rows: Int8s, count: int, length: int, probes: Int8s, variants: int, out: Floats, sums: Floats
) -> None:
    """Sixteen rows at a time, since adding up the lanes of one would take most of its time."""
    for first in range(0, count, LANES):
        some, best = min(LANES, count - first), splat(-np.inf)
        for variant in range(variants):
            probe = at(probes, variant * length)
            for i in range(LANES):
                row = at(rows, (first + min(i, some - 1)) * length)
                prefetch_once(row, AHEAD)
                products = byte_products(row, probe)
                if length > CACHE_LINE:
                    prefetch_once(row, AHEAD + CACHE_LINE)
                    products += byte_products(at(row, CACHE_LINE), at(probe, CACHE_LINE))
                store(sums, i * LANES, products)
            for i in range(0, 4 * LANES, LANES):
                store(sums, i, add_fours(at(sums, 4 * i)))
            best = maximum(best, add_fours(sums))
        if some == LANES:
            store(out, first, best)
        else:
            store(sums, 0, best)
            for i in range(some):
                out[first + i] = sums[i]


@export
def rows_above(scores: Floats, count: int, floor: float, out: Int64s) -> int:
    """List the rows that score more than `floor`. Returns how many there are."""
    found, whole = 0, count // LANES * LANES
    for start in range(0, whole, LANES):
        higher = below(floor, load(scores, start))
        while higher:
            out[found] = start + count_bits((higher - 1) & ~higher)
            found, higher = found + 1, higher & higher - 1
    for row in range(whole, count):
        if scores[row] > floor:
            out[found] = row
            found += 1
    return found
