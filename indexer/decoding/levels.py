"""Which sample values are black and white, in data that does not say.

Every `values` is height x width x channels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steerdex.indexer.decoding.clouds import white_of_ground

# A block's float copies stay within the processor's cache.
BLOCK_PIXELS = 2**16
# Rasters mark a hole with the most negative float; no measurement comes near.
NO_DATA_MAGNITUDE = 1e30

# One value in this many is cut from each end: the percentiles 0.1 and 99.9.
_TRIMMED_ONE_IN = 1000
# Among fewer pixels, none can be called an outlier.
_FEWEST_TO_TRIM = 5
# The percentiles of a large picture come from about this many values.
_SAMPLE_SIZE = 2**20
# What cameras and scanners put in wider words.
_USUAL_DEPTHS = (8, 10, 12, 14, 16, 24, 32, 64)
# Resampling and sharpening overshoot the range by up to this share.
_OVERSHOOT = 0.25
# Colours outside the gamut go below zero, but by less than this share of the peak.
_UNDERSHOOT = 0.2
# Floats that stay below this are not 8-bit levels but some other quantity.
_LOWEST_BYTE_PEAK = 16
# Grey that spans the second share of its full scale is not stretched. From the first, it is less.
_WIDE_SPAN = (0.5, 0.75)
# What 8-bit levels are multiplied by to fill 16 bits.
_WIDENINGS = (257, 256)
_DARKEST_WIDENED = 2**12  # Below this are masks and labels, whose values happen to be round.
# An undeclared fill, such as the zeros around a satellite's swath, covers at most this share,
# unless it is negative. The rest has too many levels to be a mask or a map of labels.
_MOST_FILL, _FEWEST_LEVELS = 0.6, 64
# The gap above a fill is wider than the range of this share of the rest, which leaves out a cloud.
_GROUND_SHARE = 0.75


class Range(NamedTuple):
    black: float
    white: float
    peak: float = -np.inf  # of a cloud, where that is brighter than white


def blocks(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Strips of rows, cut across where one row is too long."""
    rows = max(1, BLOCK_PIXELS // width)
    for top in range(0, height, rows):
        for left in range(0, width, BLOCK_PIXELS):
            yield slice(top, top + rows), slice(left, left + BLOCK_PIXELS)


def has_data(values: np.ndarray, no_data: float | None) -> np.ndarray:
    """For each sample, whether it is no hole."""
    is_data = np.ones(values.shape, bool) if no_data is None else values != no_data
    if values.dtype.kind == "f":
        is_data &= np.abs(values) < np.float32(NO_DATA_MAGNITUDE)
    return is_data


def widening_of(values: np.ndarray) -> int | None:
    """The factor, if 16-bit values are 8-bit levels that were scaled to fill their type."""
    if values.dtype.kind != "u" or values.dtype.itemsize != 2:
        return None
    for factor in _WIDENINGS:
        if not any((values[it] % factor).any() for it in blocks(*values.shape[:2])):
            return factor
    return None


def smallest_full_scale(peak: float) -> float:
    return next((2**depth - 1 for depth in _USUAL_DEPTHS if peak < 2**depth), peak)


class Levels:
    """The ranges that a picture's values suggest. Holes count in none.

    A part of a scene gets about the range of a like part, so no rule jumps at a threshold.
    """

    def __init__(self, values: np.ndarray, no_data: float | None) -> None:
        self._values, self._no_data, self._channels = values, no_data, values.shape[2]

    def grey_range(self, full_scale: float) -> Range:
        """The percentiles, unless it fills its scale. A blank picture keeps its place on that."""
        low, high, peak = self._extent()
        if low >= high:
            return Range(0, full_scale)
        if high >= _DARKEST_WIDENED and (factor := widening_of(self._values)):
            return Range(0, 255 * factor)
        if self._values.dtype.kind != "u" or peak > high:
            return Range(low, high, peak)
        scale = 255 if high <= 255 else full_scale
        kept = float(np.interp((high - low) / scale, _WIDE_SPAN, (0, 1)))
        return Range(low * (1 - kept), high + kept * (scale - high))

    def integer_colour_range(self) -> Range:
        """The range of the smallest usual depth that holds the picture, outliers aside."""
        low, high, peak = self._extent()
        if low < high and _is_far_below_zero(low, high):
            return Range(low, high, peak)
        if high >= _DARKEST_WIDENED and (factor := widening_of(self._values)):
            return Range(0, 255 * factor)
        return Range(0, _white_for(high), peak)

    def float_colour_range(self) -> Range:
        """For display-encoded floats: 0..1, or the integers they were cast from, or percentiles."""
        low, high, peak = self._extent()
        brightest = max(high, peak)
        if not _is_far_below_zero(low, brightest):
            if brightest <= 1 + _OVERSHOOT:
                return Range(0, 1)
            if brightest >= _LOWEST_BYTE_PEAK:
                return Range(0, smallest_full_scale(high / (1 + _OVERSHOOT)), peak)
        return Range(low, high, peak) if low < high else Range(0, 1)

    def is_signed(self) -> bool:
        """Whether floats go too far below zero to be light or colour levels."""
        low, high = _trimmed(sample := self._sample(), self._channels)
        return low < 0 and _is_far_below_zero(_above_fill(sample, low, self._channels), high)

    def are_counts(self) -> bool:
        """Whether floats hold what a sensor counted, and no share of the light."""
        return _trimmed(self._sample(), self._channels)[1] >= _LOWEST_BYTE_PEAK

    def light_range(self) -> Range:
        """For linear light: 1 is white, unless that would burn out most of the picture."""
        sample = self._sample()
        if 2 * np.count_nonzero(sample > 1) > sample.size:
            _, high, peak = self._extent()
            return Range(0, max(1, high), peak)
        return Range(0, 1)

    def _extent(self) -> Range:
        """The darkest and brightest values that matter: not a hot pixel, a fill or a cloud."""
        sample = self._sample()
        low, high = _trimmed(sample, self._channels)
        if low < high:
            low = _above_fill(sample, low, self._channels)
            white = white_of_ground(self._values, self._as_floats, low, high)
            return Range(low, white, high) if white < high else Range(low, high)
        # A sparse picture: all that it shows lies outside the percentiles.
        marks = self._sample(without=low)
        if marks.size <= self._channels:
            return Range(low, high)
        darkest, brightest = _trimmed(marks, self._channels)
        return Range(min(low, darkest), max(high, brightest))

    def _as_floats(self, part: np.ndarray) -> np.ndarray:
        return np.where(has_data(part, self._no_data), part.astype(np.float64), np.nan)

    def _sample(self, without: float | None = None) -> np.ndarray:
        """Evenly spread values, flat, with no holes and none equal to `without`."""
        values, parts = self._values, []
        for block in blocks(*values.shape[:2]):
            part = values[block]
            quota = max(1, _SAMPLE_SIZE * part.size // values.size)
            part = part.reshape(-1, part.shape[2]) if without is None else part[part != without]
            # Whole pixels, at an odd step, so that no channel or Bayer column is favoured.
            part = part[:: part.size // quota | 1]
            parts.append(part[has_data(part, self._no_data)].astype(np.float64))
        return np.concatenate(parts)


def _white_for(high: float) -> float:
    """The full scale of its depth, which is neared by degrees from that of the depth below."""
    below = max((2**depth - 1 for depth in _USUAL_DEPTHS if high >= 2**depth), default=None)
    return min(smallest_full_scale(high), high**2 / below) if below else 255


def _above_fill(sample: np.ndarray, low: float, channels: int) -> float:
    """The darkest value that matters, where `low` is a fill that lies far below all others."""
    rest = sample[sample > low]
    if not rest.size or (low >= 0 and rest.size < (1 - _MOST_FILL) * sample.size):
        return low
    if np.count_nonzero(rest <= 2 * rest.min() - low) < _GROUND_SHARE * rest.size:
        return low
    return _trimmed(rest, channels)[0] if len(np.unique(rest)) >= _FEWEST_LEVELS else low


def _is_far_below_zero(low: float, high: float) -> bool:
    return low < -_UNDERSHOOT * max(1, high)


def _trimmed(sample: np.ndarray, channels: int) -> tuple[float, float]:
    """The extremes of `sample`, which is reordered, with at least a pixel cut from each end."""
    if sample.size == 0:
        return 0, 0
    can_trim = sample.size >= _FEWEST_TO_TRIM * channels
    cut = max(channels, sample.size // _TRIMMED_ONE_IN) if can_trim else 0
    sample.partition((cut, sample.size - 1 - cut))
    return float(sample[cut]), float(sample[-1 - cut])
