"""JPEG 2000, in its boxes or as a bare codestream.

Pillow knows its colour spaces and subsampling, but only imagecodecs keeps deep samples and bands.
"""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from steerdex.indexer.decoding.boxes import find
from steerdex.indexer.decoding.header import CUT_SHORT, MAX_PIXELS, TOO_LARGE, Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.plugins import read_opened
from steerdex.indexer.decoding.samples import BandUse, Encoding, Samples, plain_encoding
from steerdex.store.errors import PictureError

_START, _END = b"\xff\x4f", b"\xff\xd9"
_CODING_STYLE = b"\xff\x52"
_COMPONENTS_AT, _WAVELET_AT = 40, 13  # from the start, and from the coding style
_SIGNED = 0x80
_PROFILE_METHODS = (2, 3)
# OpenJPEG holds each sample in 32 bits, in the tile and in the picture, and then comes its copy.
_SAMPLE_BYTES = 10
_MOST_SAMPLES = 4 * MAX_PIXELS
# Even the reversible wavelet may have been cut to a rate, which only the file's size betrays.
_MOST_LOSSLESS_RATIO = 8


class _Codestream(NamedTuple):
    size: tuple[int, int]
    depths: bytes  # of each component: one less than its bits, with a flag if it is signed
    is_reversible: bool

    @property
    def is_plain(self) -> bool:
        return len(self.depths) <= 4 and max(self.depths) < 8


def read(data: bytes, shortest_side: int | None) -> Header:
    stream = _codestream(data)
    pixel_bytes: float = _SAMPLE_BYTES * len(stream.depths)
    if stream.is_plain:
        image = Jpeg2KImageFile(io.BytesIO(data))
        if image.size != stream.size:
            raise ValueError("the header and the codestream disagree")
        image.info["icc_profile"] = profile = _profile(data)
        header = read_opened(image)
        pixel_bytes += header.pixel_bytes
        if not (channels := header.channels):
            return header._replace(pixel_bytes=pixel_bytes)
        encoding = Encoding("RGB", profile=profile)
        return Header.of_samples(
            stream.size, pixel_bytes, lambda: _as_bands(channels().values, encoding)
        )

    def load() -> Samples:
        import imagecodecs

        values = imagecodecs.jpeg2k_decode(data, planar=False)
        depth = stream.depths[0]
        # Sixteen bits often hold fewer, as in a TIFF.
        full_scale = None if depth & _SIGNED or depth == 15 else 2 ** (depth + 1) - 1
        return _as_bands(values, plain_encoding(values)._replace(full_scale=full_scale))

    return Header.of_samples(stream.size, pixel_bytes, load)


def _as_bands(values: np.ndarray, encoding: Encoding) -> Samples:
    """Satellites use this format, so a fourth channel may be infrared."""
    count = np.atleast_3d(values).shape[2]
    band_use = BandUse((1, 2, 3), count) if count > 4 else None
    return Samples(values, encoding, band_use, is_alpha_in_doubt=count >= 4)


def holdings(data: bytes) -> Holdings:
    stream = _codestream(data)
    ratio = count_pixels(stream.size) * len(stream.depths) / len(data)
    is_lossy = not stream.is_reversible or ratio > _MOST_LOSSLESS_RATIO
    if not stream.is_plain or find(data, b"uuid"):  # That box may hold a place on the map.
        return Holdings(None, is_lossy, has_more=True)
    return Holdings(Jpeg2KImageFile(io.BytesIO(data)), is_lossy)


def _codestream(data: bytes) -> _Codestream:
    start, end = 0, len(data)
    if not data.startswith(_START):
        if not (boxes := find(data, b"jp2c")):
            raise PictureError(CUT_SHORT)
        start, end = boxes[0].start, boxes[0].end
    right, bottom, left, top = struct.unpack_from(">4I", data, start + 8)
    size = right - left, bottom - top
    (count,) = struct.unpack_from(">H", data, start + _COMPONENTS_AT)
    if count_pixels(size) * count > _MOST_SAMPLES:
        raise PictureError(TOO_LARGE)
    if end > len(data) or data.rfind(_END, start, end) < 0:
        raise PictureError(CUT_SHORT)
    first = start + _COMPONENTS_AT + 2
    after = first + 3 * count
    wavelet = data[data.index(_CODING_STYLE, after) + _WAVELET_AT]
    return _Codestream(size, data[first:after:3], wavelet == 1)


def _profile(data: bytes) -> bytes | None:
    boxes = find(data, b"jp2h", b"colr")
    profiles = (data[it.start + 3 : it.end] for it in boxes if data[it.start] in _PROFILE_METHODS)
    return next(profiles, None)
