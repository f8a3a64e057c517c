"""DirectDraw Surface: the largest mipmap of the first face or slice."""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.DdsImagePlugin import D3DFMT, DDPF, DDSCAPS2, DXGI_FORMAT, DdsImageFile

from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.in_memory import convert
from steerdex.indexer.decoding.plugins import BIT_FIELD_BYTES, read_opened, unmasked
from steerdex.indexer.decoding.samples import Encoding, plain_encoding, render
from steerdex.store.errors import PictureError

_HEADER = struct.Struct("<12x2I60x3I4I4xI12x")
_EXTENSION = struct.Struct("<I4x2I4x")  # Direct3D 10's
_IS_CUBE = 4
# The samples that Pillow does not read, by Direct3D 9's name and by the later one.
_DEEP_TYPES: dict[int, str] = {
    D3DFMT.A16B16G16R16: "<u2",
    D3DFMT.A16B16G16R16F: "<f2",
    D3DFMT.A32B32G32R32F: "<f4",
}
_DEEP_DXGI_TYPES = {
    DXGI_FORMAT.R16G16B16A16_UNORM: "<u2",
    DXGI_FORMAT.R16G16B16A16_FLOAT: "<f2",
    DXGI_FORMAT.R32G32B32A32_FLOAT: "<f4",
}
_BGR = (0xFF0000, 0xFF00, 0xFF)
_DXGI_MASKS = {
    DXGI_FORMAT.B8G8R8A8_UNORM: (*_BGR, 0xFF000000),
    DXGI_FORMAT.B8G8R8X8_UNORM: _BGR,
}
_FLOAT_BLOCKS = (DXGI_FORMAT.BC6H_UF16, DXGI_FORMAT.BC6H_SF16)
_BLOCK_SIDE, _FLOAT_BLOCK_BYTES = 4, 16


class _Surface(NamedTuple):
    size: tuple[int, int]
    start: int  # of the samples
    dxgi: DXGI_FORMAT | None
    deep_type: str | None
    masks: tuple[int, ...]  # of red, green, blue and any alpha, where whole pixels are packed
    bits: int
    has_more_faces: bool


def read(data: bytes, shortest_side: int | None) -> Header:
    surface = _surface(data)
    if surface.deep_type or surface.dxgi in _FLOAT_BLOCKS:
        return Header(surface.size, BIT_FIELD_BYTES, lambda: _load_deep(data, surface))
    if surface.masks:  # Pillow reads these in Python, one pixel at a time.
        return Header(surface.size, BIT_FIELD_BYTES, lambda: convert(_unpacked(data, surface)))
    return read_opened(_opened(data, surface), alpha_may_be_padding=True)


def holdings(data: bytes) -> Holdings:
    surface = _surface(data)
    is_deep = any(mask.bit_count() > 8 for mask in surface.masks) or surface.deep_type
    if is_deep or surface.dxgi in _FLOAT_BLOCKS:
        return Holdings(has_more=True)
    if surface.masks:
        is_coarse = surface.masks[0].bit_count() < 8
        return Holdings(_unpacked(data, surface), is_coarse, surface.has_more_faces)
    image = _opened(data, surface)
    return Holdings(image, image.tile[0].codec_name == "bcn", surface.has_more_faces)


def _surface(data: bytes) -> _Surface:
    height, width, flags, code, bits, *masks, capabilities = _HEADER.unpack_from(data)
    count_pixels((width, height))
    is_many = bool(capabilities & (DDSCAPS2.CUBEMAP | DDSCAPS2.VOLUME))
    code = code if flags & DDPF.FOURCC else 0
    if code != D3DFMT.DX10:
        used = (
            masks[: 4 if flags & DDPF.ALPHAPIXELS and masks[3] else 3] if flags & DDPF.RGB else ()
        )
        deep_type = _DEEP_TYPES.get(code)
        return _Surface((width, height), _HEADER.size, None, deep_type, tuple(used), bits, is_many)
    number, kind, count = _EXTENSION.unpack_from(data, _HEADER.size)
    # Every picture is taken as sRGB, and Pillow knows few formats by that name.
    dxgi = DXGI_FORMAT[DXGI_FORMAT(number).name.removesuffix("_SRGB")]
    return _Surface(
        (width, height),
        _HEADER.size + _EXTENSION.size,
        dxgi,
        _DEEP_DXGI_TYPES.get(dxgi),
        _DXGI_MASKS.get(dxgi, ()),
        32,
        is_many or count > 1 or bool(kind & _IS_CUBE),
    )


def _opened(data: bytes, surface: _Surface) -> DdsImageFile:
    file = io.BytesIO(data)
    if surface.dxgi is not None:
        file.seek(_HEADER.size)
        file.write(struct.pack("<I", surface.dxgi))
        file.seek(0)
    return DdsImageFile(file)


def _stored(data: bytes, surface: _Surface, length: int) -> bytes:
    if surface.start + length > len(data):
        raise PictureError(CUT_SHORT)
    return data[surface.start : surface.start + length]


def _unpacked(data: bytes, surface: _Surface) -> Image.Image:
    (width, height), depth = surface.size, surface.bits // 8
    stored = np.frombuffer(_stored(data, surface, width * height * depth), np.uint8)
    words = np.zeros((height, width, 4), np.uint8)
    words[..., :depth] = stored.reshape(height, width, depth)
    image = unmasked(words.view("<u4")[..., 0], surface.masks)
    # Alpha that is all zero is padding.
    return image if image.getbbox() else image.convert("RGB")


def _load_deep(data: bytes, surface: _Surface) -> Image.Image:
    width, height = surface.size
    if surface.deep_type:
        dtype = np.dtype(surface.deep_type)
        stored = _stored(data, surface, width * height * 4 * dtype.itemsize)
        values = np.frombuffer(stored, dtype).reshape(height, width, 4)
        return render(values, plain_encoding(values)._replace(is_linear=dtype.kind == "f"))
    import imagecodecs  # Pillow clips this light to 8 bits, with no curve.

    rows, columns = -(-height // _BLOCK_SIDE), -(-width // _BLOCK_SIDE)
    stored = _stored(data, surface, rows * columns * _FLOAT_BLOCK_BYTES)
    kind = -6 if surface.dxgi == DXGI_FORMAT.BC6H_SF16 else 6
    shape = rows * _BLOCK_SIDE, columns * _BLOCK_SIDE, 3
    values = np.asarray(imagecodecs.bcn_decode(stored, kind, shape=shape))
    return render(values[:height, :width], Encoding("RGB", is_linear=True))
