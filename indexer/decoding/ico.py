"""A Windows icon: the largest of its pictures, in the most colours."""

import io
import struct

from PIL import Image
from PIL.IcoImagePlugin import IcoFile

from steerdex.indexer.decoding import png
from steerdex.indexer.decoding.header import CUT_SHORT, RGB_BYTES, Header
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.in_memory import convert
from steerdex.store.errors import PictureError


def read(data: bytes, shortest_side: int | None) -> Header:
    file, best = _opened(data)
    entry = file.entry[best]
    if entry.offset + entry.size > len(data):
        raise PictureError(CUT_SHORT)
    if data.startswith(png.SIGNATURE, entry.offset):
        return png.read(data[entry.offset :], shortest_side)
    # The listed size stops at 256. The bitmap's own height counts its mask too.
    width, height = struct.unpack_from("<ii", data, entry.offset + 4)
    return Header((width, abs(height) // 2), 4 * RGB_BYTES, lambda: convert(_picture(file, best)))


def holdings(data: bytes) -> Holdings:
    file, best = _opened(data)
    # The smaller sizes are often drawn apart.
    return Holdings(_picture(file, best), has_more=len(file.entry) > 1)


def _opened(data: bytes) -> tuple[IcoFile, int]:
    """Pillow would choose the fewest colours."""
    file = IcoFile(io.BytesIO(data))
    return file, file.entry.index(max(file.entry, key=lambda it: (it.square, it.color_depth)))


def _picture(file: IcoFile, number: int) -> Image.Image:
    image = file.frame(number)
    # Old writers leave the fourth byte zero.
    return image if image.getbbox() else image.convert("RGB")
