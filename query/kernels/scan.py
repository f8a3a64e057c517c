"""The scans that touch every record."""

from steerdex.native.compiler import Floats, Int8s, export
from steerdex.native.simd import at, dot_bytes, prefetch
from steerdex.store.records import CODE_LENGTH, SIGNATURE_LENGTH

AHEAD = 4096  # bytes. The processor's own prefetching stops at the end of each page.
CACHE_LINE = 64


@export
def scan(rows: Int8s, count: int, length: int, probes: Int8s, variants: int, out: Floats) -> None:
    """Each signature's, or copy code's, largest dot product with any of the probes."""
    if length == CODE_LENGTH:
        for row in range(count):
            stored = at(rows, row * CODE_LENGTH)
            prefetch(stored, AHEAD)
            best = dot_bytes(stored, probes, CODE_LENGTH)
            for variant in range(1, variants):
                best = max(best, dot_bytes(stored, at(probes, variant * length), CODE_LENGTH))
            out[row] = best
    else:
        for row in range(count):
            stored = at(rows, row * SIGNATURE_LENGTH)
            prefetch(stored, AHEAD)
            prefetch(stored, AHEAD + CACHE_LINE)
            best = dot_bytes(stored, probes, SIGNATURE_LENGTH)
            for variant in range(1, variants):
                best = max(best, dot_bytes(stored, at(probes, variant * length), SIGNATURE_LENGTH))
            out[row] = best
