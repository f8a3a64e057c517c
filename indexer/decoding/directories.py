"""The whole-number tags of a TIFF directory, the structure of Exif and of most camera RAW."""

import struct
from collections.abc import Container

_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I"}
_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_ENTRY_BYTES = 12
# The tags that are asked for hold a value or a few; more means damage.
_MOST_VALUES = 16


def read_tags(
    data: bytes, wanted: Container[int], offset: int | None = None
) -> dict[int, tuple[int, ...]]:
    """The `wanted` tags of the directory at `offset`, or of the first. Damage ends the list."""
    tags: dict[int, tuple[int, ...]] = {}
    order = _BYTE_ORDERS.get(data[:4])
    if order is None:
        return tags
    entry = order + "HHII"
    try:
        start = struct.unpack_from(order + "I", data, 4)[0] if offset is None else offset
        (entries,) = struct.unpack_from(order + "H", data, start)
        for at in range(start + 2, start + 2 + entries * _ENTRY_BYTES, _ENTRY_BYTES):
            tag, kind, count, pointer = struct.unpack_from(entry, data, at)
            if tag in wanted and kind in _INTEGER_CODES and 0 < count <= _MOST_VALUES:
                layout = f"{order}{count}{_INTEGER_CODES[kind]}"
                is_inline = struct.calcsize(layout) <= 4
                tags[tag] = struct.unpack_from(layout, data, at + 8 if is_inline else pointer)
    except struct.error:
        pass
    return tags
