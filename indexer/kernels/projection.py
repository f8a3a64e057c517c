"""From descriptors to signatures."""

from steerdex.native import LANES
from steerdex.native.arithmetic import multiply
from steerdex.native.compiler import Floats, Int8s, Int16s, export, scratch_sizes
from steerdex.native.simd import at, fma, load, splat, sqrt, store, total
from steerdex.store.records import DESCRIPTOR_UNIT, ENTRIES, SIGNATURE_LENGTH

BLOCK = 16  # rows that share one pass over the axes


@export
@scratch_sizes(scratch=lambda entries: BLOCK * (SIGNATURE_LENGTH + entries))
def project(
    descriptors: Int16s,
    count: int,
    entries: int,
    mean: Floats,
    axes: Floats,
    out: Int8s,
    scratch: Floats,
) -> None:
    """Centre the first `entries` of each, project, append a 1, and scale to length 127.

    The 1 keeps pictures near the mean near each other once they are scaled.
    """
    projected, centred = scratch, at(scratch, BLOCK * SIGNATURE_LENGTH)
    for first in range(0, count, BLOCK):
        rows = min(BLOCK, count - first)
        for row in range(rows):
            descriptor, target = (
                at(descriptors, (first + row) * ENTRIES),
                at(centred, row * entries),
            )
            for i in range(entries):
                target[i] = descriptor[i] * DESCRIPTOR_UNIT - mean[i]
        multiply(centred, axes, projected, rows, entries, SIGNATURE_LENGTH, 0)
        for row in range(rows):
            signature, squares = at(projected, row * SIGNATURE_LENGTH), splat(0)
            signature[SIGNATURE_LENGTH - 1] = 1
            for i in range(0, SIGNATURE_LENGTH, LANES):
                squares = fma(load(signature, i), load(signature, i), squares)
            scale = 127 / sqrt(total(squares))
            for i in range(0, SIGNATURE_LENGTH, LANES):
                store(out, (first + row) * SIGNATURE_LENGTH + i, load(signature, i) * scale)


@export
@scratch_sizes(centred=lambda entries: BLOCK * entries)
def transform_rows(
    rows: Floats,
    count: int,
    entries: int,
    mean: Floats,
    axes: Floats,
    columns: int,
    out: Floats,
    centred: Floats,
) -> None:
    """`(rows - mean) @ axes`, for `columns` a multiple of 32."""
    for first in range(0, count, BLOCK):
        some = min(BLOCK, count - first)
        for row in range(some):
            source, target = at(rows, (first + row) * entries), at(centred, row * entries)
            for i in range(entries):
                target[i] = source[i] - mean[i]
        multiply(centred, axes, at(out, first * columns), some, entries, columns, 0)
