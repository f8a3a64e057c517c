"""From an array of samples of any type and depth to an 8-bit sRGB image, block by block."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from steerdex.indexer.decoding import levels
from steerdex.indexer.decoding.exposures import Lift, lift_of
from steerdex.indexer.decoding.ground import reveal
from steerdex.indexer.decoding.srgb import encode_srgb, linear_to_srgb, to_srgb

# Linear light is rounded to this many steps: 20 to the darkest 8-bit level.
_LIGHT_STEPS = 65535
# A cloud keeps its shape in the levels above this share of white.
_KNEE, _KNEE_SHARPNESS = 0.8, 20


class Encoding(NamedTuple):
    """What the samples mean. One channel more than `mode` has is alpha."""

    mode: str  # "L", "RGB", "CMYK" or "LAB" (with signed a and b, as in TIFF)
    full_scale: int | None = None  # when the file states a depth less than the type's
    profile: bytes | None = None
    is_linear: bool = False  # holds unless a profile says otherwise
    is_premultiplied: bool = False
    is_inverted: bool = False  # zero is white
    no_data: float | None = None  # the value that marks a hole
    are_bands: bool = False  # measurements that only stand for the colours
    are_exposed_apart: bool = False  # as a microscope's channels are


class BandUse(NamedTuple):
    """Which bands were read, from 1, of a file that leaves the choice open."""

    used: tuple[int, ...]
    out_of: int


class Samples(NamedTuple):
    values: np.ndarray  # height x width, or height x width x channels
    encoding: Encoding
    band_use: BandUse | None = None
    is_alpha_in_doubt: bool = False  # it may be a fourth band, such as infrared


def plain_encoding(values: np.ndarray, profile: bytes | None = None) -> Encoding:
    """Grey or RGB, by the number of channels."""
    return Encoding("RGB" if values.ndim == 3 and values.shape[2] >= 3 else "L", profile=profile)


def render(values: np.ndarray, encoding: Encoding) -> Image.Image:
    """`values` is height x width, or height x width x channels; it is left unchanged."""
    values = np.atleast_3d(values)
    height, width = values.shape[:2]
    image = Image.new("L" if encoding.mode == "L" else "RGB", (width, height), None)
    with np.errstate(all="ignore"):
        converter = _Converter(values, encoding)
        alpha = Image.new("L", image.size, None) if converter.has_alpha else None
        for rows, columns in levels.blocks(height, width):
            block, corner = converter.to_bytes(values[rows, columns]), (columns.start, rows.start)
            image.paste(converter.to_image(block), corner)
            if alpha:
                alpha.paste(Image.fromarray(block[..., -1]), corner)
    return reveal(image, alpha) if alpha else image


class _Converter:
    """Settles the scale from the whole picture, then applies it to each block."""

    def __init__(self, values: np.ndarray, encoding: Encoding) -> None:
        self.encoding = encoding
        self.channels = len(encoding.mode)
        self.has_alpha = values.shape[2] > self.channels and encoding.mode != "LAB"
        self.is_float = values.dtype.kind == "f"
        self.is_deep = values.dtype.itemsize > 1 or values.dtype.kind == "i"
        self.full_scale = encoding.full_scale or _full_scale(values.dtype)
        # Stretched grey is no longer what its profile describes.
        self.profile = None if self.is_deep and encoding.mode == "L" else encoding.profile
        colour = levels.Levels(values[..., : self.channels], encoding.no_data)
        self.matrix: np.ndarray | None = None
        self.is_linear = False
        self.are_integers = not self.is_float
        self.lift: Lift | None = None
        if self.is_deep and encoding.mode == "RGB":
            if self.is_float and encoding.are_bands and colour.are_counts():
                self.are_integers = True
            else:
                self._settle_linearity(colour)
            self.lift = lift_of(values) if encoding.are_exposed_apart else None
        self.black, self.white, self.peak = self._range(colour)
        self.opaque = self._opaque(values[..., self.channels]) if self.has_alpha else 0
        self.is_ready = (
            values.dtype == np.uint8
            and self.full_scale == 255
            and not (encoding.is_premultiplied or encoding.is_inverted or encoding.no_data)
        )

    def to_bytes(self, block: np.ndarray) -> np.ndarray:
        block = block[..., : self.channels + self.has_alpha]
        return block if self.is_ready else self._scaled(block)

    def to_image(self, block: np.ndarray) -> Image.Image:
        mode = self.encoding.mode
        size = block.shape[1], block.shape[0]
        if mode == "CMYK" and self.has_alpha:  # Pillow has no such mode.
            image = to_srgb(Image.frombytes(mode, size, block[..., :-1].tobytes()), self.profile)
            image.putalpha(Image.fromarray(block[..., -1]))
            return to_srgb(image, None)
        mode += "A" * self.has_alpha
        return to_srgb(Image.frombytes(mode, size, np.ascontiguousarray(block).data), self.profile)

    def _settle_linearity(self, colour: levels.Levels) -> None:
        """Linear light gets the sRGB curve here, before 8 bits would cost it its shadows."""
        matrix = linear_to_srgb(self.profile) if self.profile else None
        is_linear = matrix is not None if self.profile else self.encoding.is_linear
        if is_linear and self.is_float and colour.is_signed():
            self.profile = None
        elif is_linear:
            self.is_linear, self.matrix, self.profile = True, matrix, None

    def _range(self, colour: levels.Levels) -> levels.Range:
        mode = self.encoding.mode
        if self.is_deep and mode == "L":
            return colour.grey_range(self.full_scale)
        if not self.are_integers and mode == "RGB":
            return colour.light_range() if self.is_linear else colour.float_colour_range()
        # A file that states its depth or carries a profile means its values as they are.
        is_stated = self.encoding.full_scale or self.encoding.profile
        if self.is_deep and mode == "RGB" and not is_stated:
            return colour.integer_colour_range()
        return levels.Range(0, self.full_scale)

    def _opaque(self, alpha: np.ndarray) -> float:
        """Alpha may share the colours' shorter range, or fill the type's."""
        if not self.is_deep:
            return self.full_scale
        peak = float(np.fmax.reduce(alpha, axis=None))
        if self.is_float and not peak > 2:
            return 1
        usual = self.white if self.is_float else levels.smallest_full_scale(self.white)
        if self.encoding.mode == "RGB" and peak <= usual:
            return usual
        return self.encoding.full_scale or levels.smallest_full_scale(peak)

    def _scaled(self, block: np.ndarray) -> np.ndarray:
        if self.encoding.mode == "LAB" and not self.is_float:
            return (block >> 8 * (block.dtype.itemsize - 1)).astype(np.uint8)
        colour = block[..., : self.channels].astype(np.result_type(block.dtype, np.float32))
        result = np.empty(block.shape, np.uint8)
        if self.has_alpha:
            alpha = _clip(block[..., self.channels :] / np.float32(self.opaque))
            if self.encoding.is_premultiplied:
                colour /= np.where(alpha > 0, alpha, 1)
            result[..., self.channels :] = alpha * 255 + 0.5
        if self.lift:
            colour = self.lift.applied(colour)
        colour -= self.black
        colour /= self.white - self.black
        if self.peak > self.white:
            _compress_highlights(colour, (self.peak - self.black) / (self.white - self.black))
        if self.matrix is not None:
            colour = np.nan_to_num(colour, posinf=1, neginf=0) @ self.matrix.T
        _clip(colour)
        if self.encoding.is_inverted:
            colour = 1 - colour
        if self.encoding.no_data is not None:
            is_hole = block[..., : self.channels] == self.encoding.no_data
            # In 8 bits the mark is a level too, which a colour may have in one channel.
            colour *= ~(is_hole if self.is_deep else is_hole.all(axis=2, keepdims=True))
        colour *= _LIGHT_STEPS if self.is_linear else 255
        colour += 0.5
        if self.is_linear:
            colour = _srgb_levels().take(colour.astype(np.uint16))
        result[..., : self.channels] = colour
        return result


def _compress_highlights(values: np.ndarray, peak: float) -> None:
    """In place, bend what lies above the knee so that `peak` comes to 1."""
    is_high = values > _KNEE
    top = np.log1p(_KNEE_SHARPNESS * (peak - _KNEE))
    values[is_high] = (
        _KNEE + (1 - _KNEE) * np.log1p(_KNEE_SHARPNESS * (values[is_high] - _KNEE)) / top
    )


def _clip(values: np.ndarray) -> np.ndarray:
    """To 0..1 in place; NaN becomes 0."""
    return np.minimum(np.fmax(values, 0, out=values), 1, out=values)


def _full_scale(dtype: np.dtype) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


@cache
def _srgb_levels() -> np.ndarray:
    return np.rint(255 * encode_srgb(np.linspace(0, 1, _LIGHT_STEPS + 1))).astype(np.uint8)
