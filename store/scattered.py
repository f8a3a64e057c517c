"""Take rows from many segments at once. Python would spend longer on each than its copy takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

_LARGEST_ITEM = 1 << 14  # bytes. With larger ones, the size of a `_Span` could overflow.


class _Span(NamedTuple):
    """All memory from the first of some arrays to the last. Only their own rows may be read."""

    arrays: dict[int, np.ndarray]  # by slot: a segment's position plus 1, as `searchsorted` gives
    origins: np.ndarray  # for each slot, the byte at which row 0 of the index would lie
    strides: np.ndarray  # and 0 for a slot that has no array
    items: np.ndarray  # one starts at every byte


class ScatteredRows:
    """One array for each segment, with their rows numbered as one."""

    def __init__(self, starts: np.ndarray, read: Callable[[int], np.ndarray], size: int) -> None:
        """`read` gives the rows, of `size` bytes each, of the segment at a position in `starts`.

        It is asked only for the segments that are needed, since another may be damaged.
        """
        self._starts, self._read, self._size = starts, read, size
        self._item = np.dtype(f"V{size if size <= _LARGEST_ITEM else 1}")
        self._span = self._span_of({})

    def take(self, rows: np.ndarray) -> np.ndarray:
        """As items of plain bytes."""
        span, slots = self._span, self._starts.searchsorted(rows, "right")
        if not (strides := span.strides[slots]).all():
            if rows.min() < 0 or rows.max() >= self._starts[-1]:
                raise IndexError("a row lies outside the segments")
            more = {slot: self._read(slot - 1) for slot in set(slots[strides == 0].tolist())}
            self._span = span = self._span_of(span.arrays | more)
            strides = span.strides[slots]
        offsets = span.origins[slots] + rows * strides
        if self._size <= _LARGEST_ITEM:
            return span.items[offsets]
        pieces = (span.items[it : it + self._size].data for it in offsets.tolist())
        return np.frombuffer(bytearray().join(pieces), f"V{self._size}")

    def _span_of(self, arrays: dict[int, np.ndarray]) -> _Span:
        origins, strides = np.zeros((2, len(self._starts) + 1), np.int64)
        if not arrays:
            return _Span(arrays, origins, strides, np.empty(0, self._item))
        bounds = {slot: byte_bounds(it) for slot, it in arrays.items()}
        lowest = min(bounds, key=bounds.__getitem__)
        for slot, array in arrays.items():
            first, stop = self._starts[slot - 1 : slot + 1]
            if (len(array), array.nbytes) != (stop - first, (stop - first) * self._size):
                raise ValueError(f"a segment does not have {stop - first} rows")
            strides[slot] = array.strides[0] or self._size
            origins[slot] = bounds[slot][0] - bounds[lowest][0] - first * strides[slot]
        length = max(end for _, end in bounds.values()) - bounds[lowest][0]
        anchor = arrays[lowest][:1].reshape(-1).view(self._item)
        items = as_strided(anchor, (length - self._item.itemsize + 1,), (1,), writeable=False)
        return _Span(arrays, origins, strides, items)
