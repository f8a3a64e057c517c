"""Which of a picture's bands stand for red, green and blue, or for grey."""

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.samples import Encoding, Samples

Bands = tuple[int, ...]  # from 1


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
