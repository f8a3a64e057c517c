"""From an 8-bit Pillow image in any mode and profile to opaque sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

from PIL import Image

from steerdex.indexer.decoding.header import RGB_BYTES
from steerdex.indexer.decoding.profiles import CACHED_PROFILES, is_srgb

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# White, as on a web page and in most flattened copies.
BACKGROUND = 255

_GREY_MODES = ("1", "L", "LA", "La")
_FINAL_MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "LAB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """The image in mode "RGB" or "L", on the background. It may be changed in place."""
    if image.mode not in _FINAL_MODES or "transparency" in image.info:
        base = "L" if image.mode in _GREY_MODES else "RGB"
        image = image.convert(base + "A" if image.has_transparency_data else base)
    if image.mode == "LAB" or (profile and not is_srgb(profile)):
        image = _apply_profile(image, profile)
    if image.mode == "CMYK":
        return image.convert("RGB")
    if image.mode in ("LA", "RGBA"):
        return _on_background(image)
    return image


def bytes_per_pixel(mode: str, is_keyed: bool = False) -> int:
    """The peak of an image and its `to_srgb`; `is_keyed` if one colour means transparent."""
    if is_keyed or mode not in ("1", "L", "RGB"):
        return 3 * RGB_BYTES
    return RGB_BYTES if mode == "RGB" else 2


def _on_background(image: Image.Image) -> Image.Image:
    base = image.mode.removesuffix("A")
    flat = Image.new(base, image.size, (BACKGROUND,) * len(base))
    flat.paste(image, mask=image)
    return flat


def _apply_profile(image: Image.Image, profile: bytes | None) -> Image.Image:
    is_grey = image.mode in _GREY_MODES
    transform = _transform(profile, "L" if is_grey else image.mode)
    if transform is None:
        return image
    if is_grey:
        levels = bytes(range(256))
        curve = transform.apply(Image.frombytes("L", (256, 1), levels)).getchannel("G").tobytes()
        return image.point(list(curve + levels if image.mode == "LA" else curve))
    return transform.apply(image, image if image.mode == transform.output_mode else None)


@lru_cache(CACHED_PROFILES)
def _transform(profile: bytes | None, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that is damaged or meant for other channels: the pixels still count."""
    from PIL import ImageCms

    try:
        if mode == "LAB":
            source = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB"))
        else:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        target = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGBA" if mode == "RGBA" else "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None
