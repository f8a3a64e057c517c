"""Which of a picture's bands stand for red, green and blue, or for grey."""

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.levels import has_data, smallest_full_scale
from steerdex.indexer.decoding.samples import BandUse, Encoding, Samples

Bands = tuple[int, ...]  # from 1

# Of a fourth band that is transparency, at least this share is fully opaque or fully clear.
_SOLID_SHARE = 1 / 3
_SAMPLED_SIDE = 256
_FADE_WOBBLE = 2 / 255  # what rounding does to the second differences of an even fade


def can_choose(bands: Bands, count: int) -> bool:
    """Whether a picture with so many bands has the chosen ones. Any other is read as usual."""
    return bool(bands) and max(bands) <= count and count > 1


def encoding_of(bands: Bands, encoding: Encoding) -> Encoding:
    """For bands that were picked out. A profile describes them only in their own order."""
    if bands == (1, 2, 3) and encoding.mode == "RGB":
        return encoding._replace(is_premultiplied=False)
    mode = "RGB" if len(bands) == 3 else "L"
    return encoding._replace(mode=mode, profile=None, is_premultiplied=False)


def with_bands(pixels: Image.Image | Samples, bands: Bands) -> Image.Image | Samples:
    if isinstance(pixels, Samples):
        return picked(pixels, bands)
    if not can_choose(bands, len(pixels.mode)):
        return pixels
    channels = [pixels.getchannel(it - 1) for it in bands]
    return Image.merge("RGB", channels) if len(bands) == 3 else channels[0]


def picked(samples: Samples, bands: Bands) -> Samples:
    values = np.atleast_3d(samples.values)
    if not can_choose(bands, values.shape[2]):
        return samples
    return Samples(values[..., [it - 1 for it in bands]], encoding_of(bands, samples.encoding))


def settled(samples: Samples) -> Samples:
    """Without an alpha that turns out to be a band. GDAL tags any fourth 8-bit band as alpha."""
    if not samples.is_alpha_in_doubt or _is_transparency(samples.values, samples.encoding):
        return samples
    band_use = samples.band_use or BandUse((1, 2, 3), 4)
    return Samples(samples.values[..., :3], samples.encoding, band_use)


def _is_transparency(values: np.ndarray, encoding: Encoding) -> bool:
    down, across = (-(-side // _SAMPLED_SIDE) for side in values.shape[:2])
    values = values[::down, ::across]
    alpha = values[..., 3][has_data(values, encoding.no_data).any(axis=2)]
    if not alpha.size:
        return False
    opaque = encoding.full_scale or (
        1 if alpha.dtype.kind == "f" and alpha.max() <= 1 else smallest_full_scale(alpha.max())
    )
    is_clear, is_opaque = alpha == 0, alpha == opaque
    if np.count_nonzero(is_clear | is_opaque) >= _SOLID_SHARE * alpha.size:
        return True
    # No sensor gives an even fade from clear to opaque.
    fade = values[..., 3] / np.float32(opaque)
    wobble = max(np.abs(np.diff(fade, 2, axis)).max(initial=0) for axis in (0, 1))
    return bool(is_clear.any() and is_opaque.any() and wobble <= _FADE_WOBBLE)
