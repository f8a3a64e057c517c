"""From an 8-bit Pillow image in any mode and profile to opaque sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from steerdex.indexer.decoding.ground import on_white, reveal

# A collection holds few distinct profiles, but a CMYK one weighs megabytes.
_CACHED_PROFILES = 32
# A profile is known by what it does to these 8-bit levels, whatever it is named.
_PROBES = np.arange(0, 256, 15, dtype=np.uint8)
# In levels. Vendors round sRGB differently; a gamma of 2.2 is off by more.
_TOLERANCE = 1

_GREY_MODES = ("1", "L", "LA", "La")
_FINAL_MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "LAB")


def to_srgb(image: Image.Image, profile: bytes | None, is_whole: bool = False) -> Image.Image:
    """The image in mode "RGB" or "L". It may be changed in place.

    A block of a picture is laid on white, and a whole picture on a ground that shows it.
    """
    if image.mode not in _FINAL_MODES or "transparency" in image.info:
        base = "L" if image.mode in _GREY_MODES else "RGB"
        image = image.convert(base + "A" if image.has_transparency_data else base)
    if image.mode == "LAB" or profile:
        image = _apply_profile(image, profile)
    if image.mode == "CMYK":
        return image.convert("RGB")
    if image.mode in ("LA", "RGBA"):
        flat = on_white(image)
        return reveal(flat, image.getchannel("A")) if is_whole else flat
    return image


def encode_srgb(light: np.ndarray) -> np.ndarray:
    """The transfer function of IEC 61966-2-1, for linear light in 0..1."""
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def decode_srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@lru_cache(_CACHED_PROFILES)
def linear_to_srgb(profile: bytes) -> np.ndarray | None:
    """For a profile of linear light, the 3 x 3 matrix to linear sRGB; otherwise None."""
    transform, greys = _transform(profile, "RGB"), np.dstack([_PROBES] * 3)
    if transform is None or not _gives(transform, greys, np.rint(255 * encode_srgb(greys / 255))):
        return None
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if not source.profile.is_matrix_shaper:
        return None
    return np.linalg.solve(_to_xyz(transform.output_profile), _to_xyz(source)).astype(np.float32)


def _to_xyz(profile: ImageCms.ImageCmsProfile) -> np.ndarray:
    colorants = (getattr(profile.profile, f"{it}_colorant") for it in ("red", "green", "blue"))
    return np.transpose([xyz for xyz, _ in colorants])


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


@lru_cache(_CACHED_PROFILES)
def _transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB, as in most photos, and for a damaged profile or one for other channels."""
    target_mode = "RGBA" if mode == "RGBA" else "RGB"
    try:
        source = ImageCms.createProfile("LAB") if mode == "LAB" else io.BytesIO(profile or b"")
        target = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, target, mode, target_mode)
    except (ImageCms.PyCMSError, OSError):
        return None
    colours = np.stack(np.meshgrid(_PROBES, _PROBES, _PROBES), axis=-1).reshape(1, -1, 3)
    return None if mode.startswith("RGB") and _gives(transform, colours, colours) else transform


def _gives(
    transform: ImageCms.ImageCmsTransform, colours: np.ndarray, expected: np.ndarray
) -> bool:
    result = transform.apply(Image.fromarray(colours).convert(transform.input_mode))
    return np.allclose(np.asarray(result)[..., :3], expected, rtol=0, atol=_TOLERANCE)
