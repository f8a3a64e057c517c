"""Simple formats that are seldom met: QOI, PCX and SGI."""

import io
import struct

import imagecodecs
from PIL import Image
from PIL.PcxImagePlugin import PcxImageFile
from PIL.SgiImagePlugin import SgiImageFile

from steerdex.indexer.decoding.header import CUT_SHORT, RGB_BYTES, Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.in_memory import convert
from steerdex.indexer.decoding.plugins import read_opened
from steerdex.store.errors import PictureError

_QOI_END = bytes(7) + b"\1"
_SGI_SAMPLE_BYTES_AT = 3


def read_qoi(data: bytes, shortest_side: int | None) -> Header:
    size = struct.unpack_from(">II", data, 4)
    count_pixels(size)
    if data.rfind(_QOI_END) < 0:  # The decoder would repeat the last pixel.
        raise PictureError(CUT_SHORT)
    return Header(size, 3 * RGB_BYTES, lambda: convert(_qoi_image(data)))


def qoi_holdings(data: bytes) -> Holdings:
    return Holdings(_qoi_image(data))


def _qoi_image(data: bytes) -> Image.Image:
    return Image.fromarray(imagecodecs.qoi_decode(data)).copy()  # Pillow's decoder is in Python.


def read_pcx(data: bytes, shortest_side: int | None) -> Header:
    return read_opened(PcxImageFile(io.BytesIO(data)))


def pcx_holdings(data: bytes) -> Holdings:
    return Holdings(PcxImageFile(io.BytesIO(data)))


def read_sgi(data: bytes, shortest_side: int | None) -> Header:
    return read_opened(SgiImageFile(io.BytesIO(data)))


def sgi_holdings(data: bytes) -> Holdings:
    return Holdings(SgiImageFile(io.BytesIO(data)), has_more=data[_SGI_SAMPLE_BYTES_AT] > 1)
