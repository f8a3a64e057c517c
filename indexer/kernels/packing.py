"""Round the tolerant signature and the landmarks to the bytes that a record holds."""

import math

from steerdex.indexer.local import CODE_BITS, SIZE_STEPS, TINT_LENGTH
from steerdex.native import LANES
from steerdex.native.arithmetic import log
from steerdex.native.compiler import Bytes, Floats, Int8s, Int64s, compiled, export, scratch_sizes
from steerdex.native.simd import at, below, least, load, splat, sqrt
from steerdex.store.records import GRAIN_LENGTH, SIGNATURE_LENGTH, ZOOMS

COLOUR_LENGTH = SIGNATURE_LENGTH - GRAIN_LENGTH - TINT_LENGTH
WHOLE, HALF = 127.0, 127 / math.sqrt(2)  # lengths. The tint counts as much as the other colour.
STEPS_PER_LOG = SIZE_STEPS / math.log(2)


@export
@scratch_sizes(sums=lambda: GRAIN_LENGTH)
def pack_tolerant(
    grain: Floats,
    rungs: int,
    stride: int,
    colour: Floats,
    tint: Floats,
    zooms: Int8s,
    signature: Int8s,
    sums: Floats,
) -> None:
    """`grain` has a row for each rung. A small picture repeats its last zoom."""
    for zoom in range(ZOOMS):
        row = at(grain, min(zoom, rungs - 1) * stride)
        _round_at_length(row, GRAIN_LENGTH, WHOLE, at(zooms, zoom * GRAIN_LENGTH))
    for i in range(GRAIN_LENGTH):
        sums[i] = 0
        for zoom in range(rungs):
            sums[i] += zooms[zoom * GRAIN_LENGTH + i]
    _round_at_length(sums, GRAIN_LENGTH, WHOLE, signature)
    _round_at_length(colour, COLOUR_LENGTH, HALF, at(signature, GRAIN_LENGTH))
    _round_at_length(tint, TINT_LENGTH, HALF, at(signature, GRAIN_LENGTH + COLOUR_LENGTH))


@compiled
def _round_at_length(values: Floats, count: int, length: float, out: Int8s) -> None:
    squares = 1e-30
    for i in range(count):
        squares += values[i] * values[i]
    scale = length / least(sqrt(squares))
    for i in range(count):
        out[i] = int(values[i] * scale + 128.5) - 128


@export
def pack_landmarks(
    places: Floats, coordinates: Floats, count: int, codes: Int64s, out: Bytes
) -> None:
    """A code has the coordinates' signs. A place is in 256ths, and its side in `SIZE_STEPS`."""
    for number in range(count):
        code, place = 0, at(places, 4 * number)
        for bit in range(0, CODE_BITS, LANES):
            code |= below(0, load(coordinates, number * CODE_BITS + bit)) << bit
        codes[number] = code
        for i in range(3):
            out[4 * number + i] = int(place[i] * 256)
        out[4 * number + 3] = int(least(log(splat(place[3]))) * STEPS_PER_LOG + 0.5)
