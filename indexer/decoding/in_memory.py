"""Arrays and Pillow images: the caller's, which stay as they are, and those of Pillow's plugins."""

import threading
from collections.abc import Callable

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.formats import identify
from steerdex.indexer.decoding.header import RGB_BYTES, Header, count_pixels
from steerdex.indexer.decoding.orientation import ORIENTATION_TAG, valid_orientation
from steerdex.indexer.decoding.samples import Encoding, Samples, plain_encoding, render
from steerdex.indexer.decoding.srgb import to_srgb
from steerdex.store.errors import PictureError

# An image has one file position, and several threads may be given the same image.
file_access = threading.Lock()


def read(source: object) -> Header:
    if isinstance(source, np.ndarray):
        return _read_array(source)
    if isinstance(source, Image.Image):
        return _read_image(source)
    raise PictureError(f"expected bytes, a Pillow image or an array, not {type(source).__name__}")


def unread_file(source: object) -> bytes | None:
    """The file behind an image that is opened but not loaded, since Pillow misreads some."""
    file = getattr(source, "fp", None)
    if not isinstance(source, Image.Image) or file is None:
        return None
    with file_access:
        is_untouched = getattr(source, "tile", None) and not getattr(source, "decoderconfig", ())
        if not is_untouched or source.tell() != 0:
            return None
        position = file.tell()
        file.seek(0)
        data = file.read()
        file.seek(position)
    return data if identify(data) else None


def pixel_bytes(image: Image.Image) -> int:
    """What an image takes for each pixel, with the copies that `convert` makes on the way."""
    is_final = image.mode in ("1", "L", "RGB") and "transparency" not in image.info
    return len(image.mode) if is_final else 3 * RGB_BYTES


def convert(image: Image.Image) -> Image.Image:
    """An image of any mode as sRGB. It may be changed in place."""
    if not _is_deep(image):
        profile = image.info.get("icc_profile")
        return to_srgb(image, profile if isinstance(profile, bytes) else None, is_whole=True)
    return render(_deep_grey(image), Encoding("L"))


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _deep_grey(image: Image.Image) -> np.ndarray:
    values = np.asarray(image)
    if (key := image.info.get("transparency")) is not None:
        values = np.dstack([values, (values != key) * np.uint8(255)])
    return values


def with_samples(header: Header, image: Image.Image, loaded: Callable[[], object]) -> Header:
    """The header of an image, with the samples that `convert` would lose. `loaded` fills it."""

    def samples() -> Samples:
        loaded()
        if _is_deep(image):
            return Samples(_deep_grey(image), Encoding("L"))
        return Samples(np.asarray(image), Encoding("RGB"))

    if _is_deep(image):
        return header._replace(samples=samples)
    return header._replace(channels=samples) if image.mode == "RGBA" else header


def _read_array(values: np.ndarray) -> Header:
    if values.dtype.kind not in "biuf":
        raise PictureError(f"an array of {values.dtype} is not a picture")
    if values.ndim != 2 and not (values.ndim == 3 and 1 <= values.shape[2] <= 4):
        raise PictureError(
            f"an array of shape {values.shape} is not height x width, with 1 to 4 channels last"
        )
    size = values.shape[1], values.shape[0]
    samples = Samples(np.asarray(values), plain_encoding(values))
    return Header.of_samples(size, values[:1, :1].nbytes, lambda: samples)


def _read_image(image: Image.Image) -> Header:
    count_pixels(image.size)
    with file_access:
        image.load()  # Before the tag is read: Pillow turns a TIFF as it loads, and drops the tag.
        try:
            orientation = valid_orientation(image.getexif().get(ORIENTATION_TAG))
        except Exception:  # Untidy metadata does not cost the picture.
            orientation = 1
    header = Header(image.size, pixel_bytes(image), lambda: convert(image.copy()), orientation)
    return with_samples(header, image, image.load)
