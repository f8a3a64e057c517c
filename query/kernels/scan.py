"""The scans that touch every record."""

from steerdex.native.compiler import Floats, Int8s, export
from steerdex.native.simd import at, dot_bytes
from steerdex.store.records import CODE_LENGTH, SIGNATURE_LENGTH


@export
def scan(rows: Int8s, count: int, length: int, probes: Int8s, variants: int, out: Floats) -> None:
    """Each signature's, or copy code's, largest dot product with any of the probes."""
    for row in range(count):
        stored, best = at(rows, row * length), -(2**24)
        for variant in range(variants):
            probe = at(probes, variant * length)
            if length == CODE_LENGTH:
                best = max(best, dot_bytes(stored, probe, CODE_LENGTH))
            else:
                best = max(best, dot_bytes(stored, probe, SIGNATURE_LENGTH))
        out[row] = best
