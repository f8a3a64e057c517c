"""The scans that touch every record."""

import numpy as np

from steerdex.native import LANES
from steerdex.native.compiler import Floats, Int8s, Int64s, compiled, export
from steerdex.native.simd import at, below, count_bits, dot_bytes, load, pointer_to, prefetch_once
from steerdex.store.records import CODE_LENGTH, SIGNATURE_LENGTH

AHEAD = 4096  # bytes. The processor's own prefetching stops at the end of each page.
CACHE_LINE = 64


@export
def scan(
    addresses: Int64s,
    starts: Int64s,
    first: int,
    stop: int,
    length: int,
    probes: Int8s,
    variants: int,
    out: Floats,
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
            _scan_rows(rows, end - first, length, probes, variants, at(out, first))
        else:
            for row in range(first, end):
                out[row] = -np.inf
        first, segment = max(first, end), segment + 1


@compiled
def _scan_rows(
    rows: Int8s, count: int, length: int, probes: Int8s, variants: int, out: Floats
) -> None:
    if length == CODE_LENGTH:
        for row in range(count):
            stored = at(rows, row * CODE_LENGTH)
            prefetch_once(stored, AHEAD)
            best = dot_bytes(stored, probes, CODE_LENGTH)
            for variant in range(1, variants):
                best = max(best, dot_bytes(stored, at(probes, variant * length), CODE_LENGTH))
            out[row] = best
    else:
        for row in range(count):
            stored = at(rows, row * SIGNATURE_LENGTH)
            prefetch_once(stored, AHEAD)
            prefetch_once(stored, AHEAD + CACHE_LINE)
            best = dot_bytes(stored, probes, SIGNATURE_LENGTH)
            for variant in range(1, variants):
                best = max(best, dot_bytes(stored, at(probes, variant * length), SIGNATURE_LENGTH))
            out[row] = best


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
