"""Recognises sRGB and linear ICC profiles by their numbers, whatever they are named.

Most profiles in photos are sRGB, and this spares them LittleCMS: its import and its transform.
"""

import struct
from functools import lru_cache

import numpy as np

# A collection holds few distinct profiles, but a CMYK one weighs megabytes.
CACHED_PROFILES = 32

# Columns are the red, green and blue of sRGB in XYZ, adapted to the D50 white of ICC.
_SRGB_COLORANTS = np.array(
    [[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]]
)
# Vendors round differently; Display P3 and Adobe RGB are off by 0.08 and more.
_COLORANT_TOLERANCE = 0.002
# About one 8-bit level, which tells the sRGB curve from a gamma of 2.2.
_CURVE_TOLERANCE = 0.005
_PROBES = np.linspace(0, 1, 33)
_FIXED_POINT_ONE = 65536
_TAG_TABLE = 128
_PARAMETER_COUNTS = {0: 1, 3: 5, 4: 7}


def encode_srgb(light: np.ndarray) -> np.ndarray:
    """The transfer function of IEC 61966-2-1, for linear light in 0..1."""
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@lru_cache(CACHED_PROFILES)
def is_srgb(profile: bytes) -> bool:
    model = _matrix_model(profile)
    if model is None:
        return False
    colorants, light = model
    return bool(
        np.abs(colorants - _SRGB_COLORANTS).max() < _COLORANT_TOLERANCE
        and np.abs(encode_srgb(light) - _PROBES).max() < _CURVE_TOLERANCE
    )


@lru_cache(CACHED_PROFILES)
def linear_to_srgb(profile: bytes) -> np.ndarray | None:
    """For a profile of linear light, the 3 x 3 matrix to linear sRGB; otherwise None."""
    model = _matrix_model(profile)
    if model is None:
        return None
    colorants, light = model
    if not np.abs(light - _PROBES).max() < _CURVE_TOLERANCE:
        return None
    return (np.linalg.inv(_SRGB_COLORANTS) @ colorants).astype(np.float32)


def _matrix_model(profile: bytes) -> tuple[np.ndarray, np.ndarray] | None:
    """The colorants and each channel's light at `_PROBES`, if the profile is just those."""
    try:
        (count,) = struct.unpack_from(">I", profile, _TAG_TABLE)
        table = struct.iter_unpack(">4sII", profile[_TAG_TABLE + 4 :][: 12 * count])
        starts = {name: start for name, start, _ in table}
        if b"A2B0" in starts:  # A lookup table overrides the matrix.
            return None
        colorants = [_numbers(profile, starts[c + b"XYZ"] + 8, 3) for c in (b"r", b"g", b"b")]
        light = [_curve(profile, starts[c + b"TRC"]) for c in (b"r", b"g", b"b")]
    except (struct.error, KeyError, ValueError):
        return None
    return np.array(colorants).T, np.array(light)


def _curve(profile: bytes, start: int) -> np.ndarray:
    if profile[start : start + 4] == b"para":
        (kind,) = struct.unpack_from(">H", profile, start + 8)
        parameters = np.array([1.0, 1, 0, 0, 0, 0, 0])
        count = _PARAMETER_COUNTS[kind]
        parameters[:count] = _numbers(profile, start + 12, count)
        gamma, a, b, c, d, e, f = parameters
        return np.where(d <= _PROBES, np.abs(a * _PROBES + b) ** gamma + e, c * _PROBES + f)
    (count,) = struct.unpack_from(">I", profile, start + 8)
    table = np.frombuffer(profile, ">u2", count, start + 12)
    if count <= 1:
        return _PROBES ** (table[0] / 256 if count else 1)
    return np.interp(_PROBES, np.linspace(0, 1, count), table / 65535)


def _numbers(profile: bytes, start: int, count: int) -> np.ndarray:
    return np.frombuffer(profile, ">i4", count, start) / _FIXED_POINT_ONE
