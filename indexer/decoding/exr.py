"""OpenEXR: the colour channels of the first part, as linear light."""

import io
import struct
from collections.abc import Collection, Iterator

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.child import CHILD_MEMORY, load_in_child
from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels, import_extra
from steerdex.indexer.decoding.samples import Encoding, memory_to_render, render
from steerdex.store.errors import PictureError

_FIRST_ATTRIBUTE = 8
_MULTIPART_FLAG = 0x10
_HALF = 1
_CHANNEL_RECORD_BYTES = 16


def read(data: bytes, shortest_side: int | None) -> Header:
    parts = list(_parts(data))
    # OpenEXR reads every channel of every part.
    memory = sum(
        memory_to_render(count_pixels(_size(part)), _bytes_per_pixel(part)) for part in parts
    )
    import_extra("OpenEXR", "exr")
    memory += CHILD_MEMORY + 2 * len(data)
    return Header(_size(parts[0]), memory, lambda: load_in_child(_load, data))


def _parts(data: bytes) -> Iterator[dict[bytes, bytes]]:
    """The attributes of each part, read here because OpenEXR prints what it dislikes."""
    attributes: dict[bytes, bytes] = {}
    at = _FIRST_ATTRIBUTE
    try:
        while attributes or data[at]:
            if data[at]:
                name_end = data.index(0, at)
                type_end = data.index(0, name_end + 1)
                (length,) = struct.unpack_from("<I", data, type_end + 1)
                attributes[data[at:name_end]] = data[type_end + 5 : type_end + 5 + length]
                at = type_end + 5 + length
                continue
            yield attributes
            if not data[5] & _MULTIPART_FLAG:
                return
            attributes, at = {}, at + 1
    except (IndexError, ValueError, struct.error) as error:
        raise PictureError(CUT_SHORT) from error


def _size(part: dict[bytes, bytes]) -> tuple[int, int]:
    left, top, right, bottom = struct.unpack("<4i", part[b"dataWindow"])
    return right - left + 1, bottom - top + 1


def _bytes_per_pixel(part: dict[bytes, bytes]) -> int:
    channels = part[b"channels"]
    total = at = 0
    while channels[at]:
        record = channels.index(0, at) + 1
        total += 2 if channels[record] == _HALF else 4
        at = record + _CHANNEL_RECORD_BYTES
    return total


def _load(data: bytes) -> Image.Image:
    # OpenEXR joins R, G, B and A into one array, which goes by the name of their layer.
    file = import_extra("OpenEXR", "exr").File(io.BytesIO(data))
    if file.parts[0].part_index != 0:  # It drops a part that it cannot read.
        raise ValueError("the first part is damaged")
    channels = {name: channel.pixels for name, channel in file.channels().items()}
    layers = [name for name, values in channels.items() if values.ndim == 3]
    if layers:
        encoding = Encoding("RGB", is_linear=True, is_premultiplied=True)
        return render(channels[_first_of(layers, "RGBA", "RGB", "Combined")], encoding)
    name = _first_of(channels, "Y")
    if name != "A" and "A" in channels:
        return render(
            np.dstack([channels[name], channels["A"]]), Encoding("L", is_premultiplied=True)
        )
    return render(channels[name], Encoding("L"))


def _first_of(names: Collection[str], *preferred: str) -> str:
    """A preferred name, also as the end of a layer's path; failing that, any but alpha."""
    matches = (name for want in preferred for name in names if name.split(".")[-1] == want)
    return next(matches, None) or min(names, key=lambda name: name == "A")
