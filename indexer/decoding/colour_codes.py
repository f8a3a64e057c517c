"""Colour as the codes of ITU-T H.273 state it: wide primaries, and the HDR curves PQ and HLG."""

import struct
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from steerdex.indexer.decoding import levels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.samples import Samples, plain_encoding, render
from steerdex.indexer.decoding.srgb import decode_srgb, encode_srgb

# The samples as they are decoded, and their 8-bit sRGB copy.
CODED_BYTES = 8 + 4

_LINEAR, _PQ, _HLG = 8, 16, 18
_BT709, _BT2020 = 1, 9
# The x and y of red, green, blue and white. The other codes are close to sRGB, or unspecified.
_D65, _P3 = (0.3127, 0.3290), ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_PRIMARIES = {
    _BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060), _D65),
    _BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    11: (*_P3, _D65),  # The cinema's own white is greenish, but the eye takes it for white.
    12: (*_P3, _D65),
}
_UNSPECIFIED = 2
# In cd/m²: the diffuse white of ITU-R BT.2408, and the peaks of the curves.
_WHITE, _PQ_PEAK, _HLG_PEAK = 203, 10_000, 1000
_HLG_GAMMA = 1.2  # of a display with that peak
_TAG_TABLE_AT, _TAG_BYTES = 132, 12  # in an ICC profile


class ColourCodes(NamedTuple):
    primaries: int
    transfer: int
    is_full_range: bool = True

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)


def codes_to_apply(stated: ColourCodes | None, profile: bytes | None) -> ColourCodes | None:
    """None where the picture is sRGB, or its profile tells the colours as well as any codes."""
    for codes in stated, _codes_in(profile or b""):
        if codes and codes.is_hdr:
            is_open = codes.primaries == _UNSPECIFIED  # Both curves are defined for BT.2020.
            return codes._replace(primaries=_BT2020) if is_open else codes
    if not stated or profile:
        return None
    is_wide = stated.primaries != _BT709 and stated.primaries in _PRIMARIES
    return stated if is_wide or stated.transfer == _LINEAR else None


def hdr_holdings(codes: ColourCodes | None, is_lossy: bool = False) -> Holdings | None:
    """Two HDR pictures may differ only in what is brighter than white."""
    return Holdings(None, is_lossy, has_more=True) if codes and codes.is_hdr else None


def render_coded(
    values: np.ndarray, full_scale: float, codes: ColourCodes, is_premultiplied: bool = False
) -> Image.Image:
    samples = coded_samples(values, full_scale, codes, is_premultiplied)
    return render(samples.values, samples.encoding)


def coded_samples(
    values: np.ndarray, full_scale: float, codes: ColourCodes, is_premultiplied: bool = False
) -> Samples:
    """Grey or RGB, perhaps with alpha, as 8-bit sRGB. What is brighter than white is clipped."""
    values = np.atleast_3d(values)
    channels = 3 if values.shape[2] >= 3 else 1
    result = np.empty(values.shape, np.uint8)
    for block in levels.blocks(*values.shape[:2]):
        part = np.nan_to_num(values[block] / np.float32(full_scale)).clip(0, 1)
        signal, alpha = part[..., :channels], part[..., channels:]
        if is_premultiplied and alpha.size:
            signal = signal / np.where(alpha > 0, alpha, 1)
        if not codes.is_full_range:
            signal = (signal * 255 - 16) / (235 - 16)
        light = _light(signal.clip(0, 1), codes)
        if channels == 3:
            light = light @ _to_srgb(codes.primaries).T
        result[block] = np.dstack([encode_srgb(light.clip(0, 1)), alpha]) * 255 + 0.5
    return Samples(result, plain_encoding(result))


def _codes_in(profile: bytes) -> ColourCodes | None:
    """Since version 4.4, a profile may carry the codes that its curves only approximate."""
    count = int.from_bytes(profile[_TAG_TABLE_AT - 4 : _TAG_TABLE_AT])
    table = profile[_TAG_TABLE_AT:][: count * _TAG_BYTES]
    for name, at, _ in struct.iter_unpack(">4sII", table[: len(table) // _TAG_BYTES * _TAG_BYTES]):
        if name == b"cicp" and len(tag := profile[at + 8 : at + 12]) == 4:
            return ColourCodes(tag[0], tag[1])
    return None


def _light(signal: np.ndarray, codes: ColourCodes) -> np.ndarray:
    """What a display gives, with 1 as white. PQ and HLG are as in ITU-R BT.2100."""
    if codes.transfer == _PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        return ratio ** (8192 / 1305) * (_PQ_PEAK / _WHITE)
    if codes.transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        luminance = scene if scene.shape[2] == 1 else scene @ _to_xyz(codes.primaries)[1, :, None]
        return scene * luminance ** (_HLG_GAMMA - 1) * (_HLG_PEAK / _WHITE)
    # Viewers show the curves of video as they show that of sRGB.
    return signal if codes.transfer == _LINEAR else decode_srgb(signal)


@cache
def _to_xyz(primaries: int) -> np.ndarray:
    x, y = np.transpose(_PRIMARIES.get(primaries, _PRIMARIES[_BT709]))
    xyz = np.array([x, y, 1 - x - y]) / y
    return (xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])).astype(np.float32)


@cache
def _to_srgb(primaries: int) -> np.ndarray:
    return np.linalg.solve(_to_xyz(_BT709), _to_xyz(primaries))
