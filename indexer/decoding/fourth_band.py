"""Tell transparency from a band such as infrared. GDAL tags any fourth 8-bit band as alpha."""

import numpy as np

from steerdex.indexer.decoding.levels import has_data, smallest_full_scale
from steerdex.indexer.decoding.samples import BandUse, Encoding, Samples

# Of a fourth band that is transparency, at least this share is fully opaque or fully clear.
_SOLID_SHARE = 1 / 3
_SAMPLED_SIDE = 256
_FADE_WOBBLE = 2 / 255  # what rounding does to the second differences of an even fade


def settled(samples: Samples) -> Samples:
    """Without an alpha that turns out to be a band."""
    if not samples.is_alpha_in_doubt or _is_transparency(samples.values, samples.encoding):
        return samples
    band_use = samples.band_use or BandUse((1, 2, 3), 4)
    return Samples(samples.values[..., :3], samples.encoding, band_use)


def _is_transparency(values: np.ndarray, encoding: Encoding) -> bool:
    down, across = (-(-side // _SAMPLED_SIDE) for side in values.shape[:2])
    values = values[::down, ::across]
    is_data = has_data(values, encoding.no_data).max(axis=2)
    if not is_data.any():
        return False
    peak = values[..., 3][is_data].max()
    opaque = encoding.full_scale or (
        1 if values.dtype.kind == "f" and peak <= 1 else smallest_full_scale(peak)
    )
    shares = values[..., :4] / np.float32(opaque)
    alpha = shares[..., 3]
    is_clear, is_opaque = is_data & (alpha == 0), is_data & (alpha == 1)
    if np.count_nonzero(is_clear | is_opaque) >= _SOLID_SHARE * np.count_nonzero(is_data):
        return not _is_ground_between_blanks(shares, is_data)
    # No sensor gives an even fade from clear to opaque.
    wobble = max(np.abs(np.diff(alpha, 2, axis)).max(initial=0) for axis in (0, 1))
    return bool(is_clear.any() and is_opaque.any() and wobble <= _FADE_WOBBLE)


def _is_ground_between_blanks(shares: np.ndarray, is_data: np.ndarray) -> bool:
    """Whether only a fill or a cloud is solid, as those are alike in all four bands.

    The rest must then be an area with a texture in both colour and alpha. The soft edges of a
    cut-out are no area, and a shadow or a veil is smooth.
    """
    is_shown = is_data & shares.any(axis=2) & (shares < 1).any(axis=2)
    is_between = is_shown & (shares[..., 3] > 0) & (shares[..., 3] < 1)
    is_inner = is_between[1:-1, 1:-1] & is_between[:-2, 1:-1] & is_between[2:, 1:-1]
    is_inner &= is_between[1:-1, :-2] & is_between[1:-1, 2:]
    if np.count_nonzero(is_inner) <= (1 - _SOLID_SHARE) * np.count_nonzero(is_shown):
        return False
    roughness = np.abs(np.diff(shares[1:-1], 2, axis=1))[is_inner].mean(axis=0)
    return bool(min(roughness[:3].max(), roughness[3]) > _FADE_WOBBLE)
