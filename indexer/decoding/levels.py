"""Which sample values are black and white, in data that does not say.

Every `values` is height x width x channels.
"""

from collections.abc import Iterator

import numpy as np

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

Range = tuple[float, float]


def blocks(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Strips of rows, cut across where one row is too long."""
    rows = max(1, BLOCK_PIXELS // width)
    for top in range(0, height, rows):
        for left in range(0, width, BLOCK_PIXELS):
            yield slice(top, top + rows), slice(left, left + BLOCK_PIXELS)


def grey_range(values: np.ndarray, full_scale: float) -> Range:
    """The percentiles of a grey picture; a blank one keeps its place on the full scale."""
    low, high = _extent(values)
    return (low, high) if low < high else (0, full_scale)


def integer_colour_range(values: np.ndarray) -> Range:
    """The range of the smallest usual depth that holds the picture, outliers aside."""
    return 0, smallest_full_scale(_extent(values)[1])


def float_colour_range(values: np.ndarray) -> Range:
    """For display-encoded floats: 0..1, or the integers they were cast from, or percentiles."""
    low, high = _extent(values)
    if not _is_far_below_zero(low, high):
        if high <= 1 + _OVERSHOOT:
            return 0, 1
        if high >= _LOWEST_BYTE_PEAK:
            return 0, smallest_full_scale(high / (1 + _OVERSHOOT))
    return (low, high) if low < high else (0, 1)


def is_signed(values: np.ndarray) -> bool:
    """Whether floats go too far below zero to be light or colour levels."""
    return _is_far_below_zero(*_trimmed(_sample(values), values.shape[2]))


def light_range(values: np.ndarray) -> Range:
    """For linear light: 1 is white, unless that would burn out most of the picture."""
    sample = _sample(values)
    if 2 * np.count_nonzero(sample > 1) > sample.size:
        return 0, max(1, _trimmed(sample, values.shape[2])[1])
    return 0, 1


def _is_far_below_zero(low: float, high: float) -> bool:
    return low < -_UNDERSHOOT * max(1, high)


def _extent(values: np.ndarray) -> Range:
    """The darkest and brightest values that matter, so that one hot pixel changes nothing."""
    channels = values.shape[2]
    low, high = _trimmed(_sample(values), channels)
    if low < high:
        return low, high
    # A sparse picture: all that it shows lies outside the percentiles.
    marks = _sample(values, without=low)
    if marks.size <= channels:
        return low, high
    darkest, brightest = _trimmed(marks, channels)
    return min(low, darkest), max(high, brightest)


def smallest_full_scale(peak: float) -> float:
    return next((2**depth - 1 for depth in _USUAL_DEPTHS if peak < 2**depth), peak)


def _sample(values: np.ndarray, without: float | None = None) -> np.ndarray:
    """Evenly spread values, flat, with no holes and none equal to `without`."""
    parts = []
    for block in blocks(*values.shape[:2]):
        part = values[block]
        quota = max(1, _SAMPLE_SIZE * part.size // values.size)
        part = part.reshape(-1, part.shape[2]) if without is None else part[part != without]
        # Whole pixels, at an odd step, so that no channel or Bayer column is favoured.
        part = part[:: part.size // quota | 1].astype(np.float64).ravel()
        parts.append(part[np.abs(part) < NO_DATA_MAGNITUDE])
    return np.concatenate(parts)


def _trimmed(sample: np.ndarray, channels: int) -> Range:
    """The extremes of `sample`, which is reordered, with at least a pixel cut from each end."""
    if sample.size == 0:
        return 0, 0
    can_trim = sample.size >= _FEWEST_TO_TRIM * channels
    cut = max(channels, sample.size // _TRIMMED_ONE_IN) if can_trim else 0
    sample.partition((cut, sample.size - 1 - cut))
    return float(sample[cut]), float(sample[-1 - cut])
