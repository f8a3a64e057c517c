"""What every reader learns before it decodes, and the refusals that they share."""

from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from PIL import Image

from steerdex.indexer.decoding.samples import Samples, render
from steerdex.store.errors import MissingDecoderError, PictureError
from steerdex.store.records import Box

# Room for a 200-megapixel photo and a 16K texture; libavif stops at the same figure.
MAX_PIXELS = 16384 * 16384
MOST_PAGES = 20_000
# Pillow pads RGB to four bytes.
RGB_BYTES = 4
# The most that a conversion needs besides: a sample for the percentiles, and copies of a block.
_WORKING_MEMORY = 24 * 2**20

CUT_SHORT = "file is cut short"
TOO_LARGE = f"larger than {MAX_PIXELS // 10**6} megapixels"


class Header(NamedTuple):
    """A picture that is recognised but not yet decoded."""

    size: tuple[int, int]  # as stored, before `orientation` is applied
    pixel_bytes: float  # about what the decoder needs for each of those pixels
    load: Callable[[], Image.Image]  # gives sRGB pixels in mode "RGB" or "L"
    orientation: int = 1  # as in Exif
    reduction: int = 1  # how many times shorter the sides are that `load` gives
    fixed_bytes: int = 0  # what the decoder needs whatever the size
    # In place of `load`, so that each part gets levels of its own, and any band can be chosen.
    samples: Callable[[], Samples] | None = None
    channels: Callable[[], Samples] | None = None  # the same, but only where bands are chosen
    pieces: Callable[[Box], Samples] | None = None  # reads a box of the stored picture alone
    levels: Callable[[], Iterable["Header"]] = tuple  # the smaller versions that the file holds

    @classmethod
    def of_samples(
        cls, size: tuple[int, int], pixel_bytes: float, samples: Callable[[], Samples], **rest: Any
    ) -> "Header":
        def load() -> Image.Image:
            read = samples()
            return render(read.values, read.encoding)

        return cls(size, pixel_bytes, load, samples=samples, **rest)

    def memory(self) -> int:
        """The estimated peak of `load`, in bytes. Refuses a picture beyond the limit."""
        pixels = count_pixels(self.size) * (self.pixel_bytes + RGB_BYTES / self.reduction**2)
        return int(self.fixed_bytes + pixels + min(_WORKING_MEMORY, 4 * pixels))


def count_pixels(size: tuple[int, int]) -> int:
    """The pixels in `size`, which must be within the limit."""
    width, height = size
    if width <= 0 or height <= 0:
        raise PictureError("picture has no pixels")
    if width * height > MAX_PIXELS:
        raise PictureError(TOO_LARGE)
    return width * height


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingDecoderError(
            f"needs the {extra} extra: pip install 'steerdex[{extra}]'"
        ) from error
