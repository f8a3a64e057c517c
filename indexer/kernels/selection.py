"""Find the largest of many values without sorting them."""

from steerdex.native import LANES
from steerdex.native.arithmetic import HUGE, padded
from steerdex.native.compiler import Floats, Int32s, compiled
from steerdex.native.simd import (
    below,
    count_bits,
    greatest,
    load,
    magnitude,
    maximum,
    splat,
    store,
)


@compiled
def cut_below_largest(values: Floats, count: int, wanted: int, low: float) -> tuple[float, float]:
    """Bounds `(low, high)`: at most `wanted` values exceed `high`, and the rest tie in between.

    At least `wanted` values must exceed the given `low`. `values` needs room for padding.
    """
    store(values, count, -HUGE)
    top = splat(low)
    for i in range(0, count, LANES):
        top = maximum(top, load(values, i))
    high = greatest(top) + 0.0
    for _ in range(32):  # bisection, down to the resolution of float32
        middle, above = (low + high) / 2, 0
        for i in range(0, count, LANES):
            above += count_bits(below(middle, load(values, i)))
        if above == wanted:
            return middle, middle
        low, high = (middle, high) if above > wanted else (low, middle)
        if high - low < 1e-6 * abs(high):
            break
    return low, high


@compiled
def select_largest(band: Floats, area: int, wanted: int, chosen: Int32s, values: Floats) -> int:
    """Put the places of the `wanted` largest magnitudes, other than 0, into `chosen`.

    Returns how many there are. `band` may be read a little past its end.
    """
    whole, floor = area // LANES * LANES, 0.0
    # The largest of each group bound the cut from below, which leaves few values to look at.
    vectors = whole // (4 * padded(wanted))
    if vectors > 1:
        groups = 4 * padded(wanted)
        for group in range(0, groups, LANES):
            top = splat(0)
            for i in range(vectors):
                top = maximum(top, magnitude(load(band, i * groups + group)))
            store(values, group, top)
        floor = max(floor, cut_below_largest(values, groups, wanted, -1.0)[0])
    count = 0
    for start in range(0, area, LANES):
        found = below(floor, magnitude(load(band, start)))
        while found:
            place = start + count_bits((found - 1) & ~found)
            found &= found - 1
            chosen[count], values[count] = place, abs(band[place])
            count += place < area
    if count <= wanted:
        return count
    low, high = cut_below_largest(values, count, wanted, floor)
    low, high = greatest(splat(low)), greatest(splat(high))  # as float32, like the counts
    ties = wanted
    for i in range(count):
        ties -= values[i] > high
    kept = 0
    for i in range(count):
        tied = (values[i] > low) & (values[i] <= high) & (ties > 0)
        ties -= tied
        chosen[kept] = chosen[i]
        kept += (values[i] > high) | tied
    return kept
