"""Photoshop's PSD and PSB: the flattened picture that follows the layers.

Pillow stops at 8 bits, takes a saved selection for transparency, and misreads further channels.
"""

import io
import struct
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL.PsdImagePlugin import PsdImageFile

from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.plugins import read_opened
from steerdex.indexer.decoding.samples import Encoding, Samples
from steerdex.store.errors import PictureError

_HEADER = struct.Struct(">4xH6xHIIHH")
_BITMAP, _INDEXED = 0, 2
# Multichannel (7) and duotone (8) are shown as grey.
_MODES = {_BITMAP: "1", 1: "L", _INDEXED: "P", 3: "RGB", 4: "CMYK", 7: "L", 8: "L", 9: "LAB"}
_TYPES = {8: ">u1", 16: ">u2", 32: ">f4"}
_RAW, _PACKBITS = 0, 1
_ROUNDING = 0.02  # of the full scale
_PROFILE, _VERSION_INFO = 1039, 1057


class _Document(NamedTuple):
    size: tuple[int, int]
    mode: str
    bits: int
    channels: int  # with transparency and saved selections
    is_large: bool  # PSB, whose lengths are twice as wide
    resources: dict[int, bytes]
    has_layers: bool
    is_transparent: bool  # as the first spare channel tells
    pixels_at: int


def read(data: bytes, shortest_side: int | None) -> Header:
    document = _document(data)
    if document.resources.get(_VERSION_INFO, b"")[4:5] == b"\0":
        raise PictureError("has no flattened picture; save it with Maximize Compatibility")
    if document.mode in ("1", "P"):
        return read_opened(PsdImageFile(io.BytesIO(data)))
    colours = len(document.mode)
    has_alpha = document.is_transparent and document.channels > colours
    has_alpha &= document.mode != "LAB" and document.bits < 32

    def load() -> Samples:
        planes = _planes(data, document, colours + has_alpha)
        is_premultiplied = has_alpha and _remove_white(planes[:-1], planes[-1])
        if document.mode == "LAB":
            planes[1:] ^= 1 << document.bits - 1
        encoding = Encoding(
            document.mode,
            profile=document.resources.get(_PROFILE),
            is_linear=document.bits == 32,
            is_premultiplied=is_premultiplied,
            is_inverted=document.mode == "CMYK",
        )
        return Samples(np.moveaxis(planes, 0, -1), encoding)

    return Header.of_samples(document.size, 3 * (colours + has_alpha) * document.bits // 8, load)


def holdings(data: bytes) -> Holdings:
    document = _document(data)
    is_plain = document.mode in ("L", "RGB") and document.channels == len(document.mode)
    return Holdings(has_more=not is_plain or document.bits > 8 or document.has_layers)


def _remove_white(colours: np.ndarray, alpha: np.ndarray) -> bool:
    """Photoshop mixes white into what is transparent. False for a writer that did not."""
    white = np.minimum(colours, ~alpha)
    if (~alpha - white).max() > _ROUNDING * np.iinfo(alpha.dtype).max:
        return False
    colours -= white
    return True


def _document(data: bytes) -> _Document:
    version, channels, height, width, bits, mode = _HEADER.unpack_from(data)
    count_pixels((width, height))
    file = io.BytesIO(data)
    file.seek(_HEADER.size)

    def section(length_bytes: int) -> tuple[int, int]:
        length, start = int.from_bytes(file.read(length_bytes)), file.tell()
        if start + length >= len(data):
            raise PictureError(CUT_SHORT)
        return start, file.seek(start + length)

    section(4)  # the palette
    resources = _resources(data[slice(*section(4))])
    length_bytes = 8 if version == 2 else 4
    start, end = section(length_bytes)
    listing = data[start : min(end, start + length_bytes + 2)]
    has_layers = any(listing[:length_bytes])
    layers = int.from_bytes(listing[length_bytes:], signed=True) if has_layers else 0
    # A deep document lists its layers further on, and marks its transparency with a block.
    is_transparent = layers < 0 or data.find(b"Mt16\0\0\0\0", start, end) >= 0
    return _Document(
        (width, height),
        _MODES[mode],
        bits,
        channels,
        version == 2,
        resources,
        has_layers,
        is_transparent,
        end,
    )


def _resources(section: bytes) -> dict[int, bytes]:
    resources, at = {}, 0
    while at + 12 <= len(section):
        number, name_length = struct.unpack_from(">HB", section, at + 4)
        start = at + 6 + (name_length + 2) // 2 * 2 + 4
        length = int.from_bytes(section[start - 4 : start])
        resources[number] = section[start : start + length]
        at = start + length + length % 2
    return resources


def _planes(data: bytes, document: _Document, count: int) -> np.ndarray:
    """The first `count` channels, as channels x height x width."""
    (width, height), dtype = document.size, np.dtype(_TYPES[document.bits])
    (compression,) = struct.unpack_from(">H", data, document.pixels_at)
    start, length = document.pixels_at + 2, count * height * width * dtype.itemsize
    stored_length = length
    if compression == _PACKBITS:
        row_type = ">u4" if document.is_large else ">u2"
        row_lengths = np.frombuffer(data, row_type, document.channels * height, start)
        start += row_lengths.nbytes
        stored_length = int(row_lengths[: count * height].sum())
    elif compression != _RAW:
        raise ValueError("Photoshop deflates only layers")
    if start + stored_length > len(data):
        raise PictureError(CUT_SHORT)
    stored = data[start : start + stored_length]
    samples = imagecodecs.packbits_decode(stored, out=length) if compression else stored
    planes = np.frombuffer(samples, dtype).reshape(count, height, width)
    return planes.astype(dtype.newbyteorder("="))
