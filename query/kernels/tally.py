"""Add up the landmarks' votes for each picture."""

import numpy as np

from steerdex.native import LANES
from steerdex.native.compiler import Floats, Int32s, Int64s, compiled, export, scratch_sizes
from steerdex.native.simd import at, store

TURNS = 12  # Votes count together only if their landmarks are turned alike, within two of these.
_SCATTER = 0x9E3779B1  # an odd number near 2**32 over the golden ratio


@export
@scratch_sizes(
    slots=lambda count, k: _table_size(count * k), tally=lambda count, k: count * k * LANES
)
def count_votes(
    nearest: Int64s,
    count: int,
    k: int,
    angles: Floats,
    logs: Floats,
    usual: float,
    rows: Int64s,
    totals: Floats,
    slots: Int32s,
    tally: Floats,
) -> int:
    """List the rows that got votes, with their totals. Returns how many there are.

    `nearest` is as `search_trees` leaves it. `logs` has each distance's logarithm, and `usual` is
    that of the median k-th.
    """
    size, found = _table_size(count * k), 0
    for slot in range(size):
        slots[slot] = -1
    for probe in range(count):
        own = at(nearest, probe * k)
        # Where the index holds a thing many times, even the k-th is near. The usual k-th helps out.
        last = logs[own[k - 1] >> 48]
        limit = max(last, (last + np.float32(usual)) / np.float32(2))
        for rank in range(k):
            weight, row = limit - logs[own[rank] >> 48], (own[rank] & (1 << 48) - 1) >> 8
            if weight > 0:
                slot = row * _SCATTER >> 16 & size - 1
                while slots[slot] >= 0 and rows[slots[slot]] != row:
                    slot = slot + 1 & size - 1
                if slots[slot] < 0:
                    slots[slot], rows[found] = found, row
                    store(tally, found * LANES, 0)
                    found += 1
                turn = int((angles[probe] + np.float32(1) - (own[rank] & 255) / 256) * TURNS)
                tally[slots[slot] * LANES + turn % TURNS] += weight * weight
    for number in range(found):
        votes = at(tally, number * LANES)
        best = everywhere = np.float32(0)
        for turn in range(TURNS):
            best = max(best, votes[turn] + votes[(turn + 1) % TURNS])
            everywhere += votes[turn]
        # A picture with common landmarks gets votes at every turn.
        totals[number] = best - 2 * everywhere / TURNS
    return found


@compiled
def _table_size(entries: int) -> int:
    """A power of two that leaves a hash table at least half empty."""
    size = 1
    while size < 2 * entries:
        size *= 2
    return size
