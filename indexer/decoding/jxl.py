"""JPEG XL, which libjxl turns upright.

imagecodecs decodes it too, but drops the profile that says what the colours mean.
"""

import numpy as np

from steerdex.indexer.decoding import jpeg
from steerdex.indexer.decoding.boxes import children
from steerdex.indexer.decoding.colour_codes import ColourCodes, coded_samples, codes_to_apply
from steerdex.indexer.decoding.header import CUT_SHORT, Header, import_extra
from steerdex.indexer.decoding.orientation import upright
from steerdex.indexer.decoding.samples import Samples, plain_encoding
from steerdex.store.errors import PictureError

_CODESTREAM = b"\xff\x0a"
# Where the codestream begins in a box that holds all of it, or its first part.
_CODESTREAM_OFFSETS = {b"jxlc": 0, b"jxlp": 4}
# From the size header of ISO/IEC 18181-1.
_SIZE_HEADER_BYTES = 10  # with the start of the metadata
_SIDE_BITS = (9, 13, 18, 30)
_ASPECT_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
# libjxl works in float planes, and the plugin copies its output.
_DECODER_BYTES = 24


def read(data: bytes, shortest_side: int | None) -> Header:
    size = _size(data)  # The plugin tells the size only once it has decoded everything.
    plugin = import_extra("pillow_jxl", "jxl")

    def load() -> Samples:
        is_jpeg, info, content, profile, *_ = plugin.Decoder(num_threads=0)(data)
        if is_jpeg:
            original = jpeg.read(bytes(content), None)
            values = np.asarray(upright(original.load(), original.orientation))
            return Samples(values, plain_encoding(values))
        if codes := codes_to_apply(None, bytes(profile or b"")):
            return _load_hdr(data, codes)
        dtype = {"I;16": "u2", "F": "f4", "F;16": "f4"}.get(info.mode, "u1")
        values = np.frombuffer(content, dtype).reshape(info.height, info.width, -1)
        return Samples(values, plain_encoding(values, bytes(profile or b"")))

    return Header.of_samples(size, _DECODER_BYTES, load)


def _load_hdr(data: bytes, codes: ColourCodes) -> Samples:
    import imagecodecs  # The plugin keeps 8 bits of colour.

    values = imagecodecs.jpegxl_decode(data, index=0)
    return coded_samples(
        values, 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max, codes
    )


def _size(data: bytes) -> tuple[int, int]:
    """Upright."""
    start = _codestream_start(data) + len(_CODESTREAM)
    bits = int.from_bytes(data[start : start + _SIZE_HEADER_BYTES], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 2**count)
        return value

    def take_side() -> int:
        return 8 * (take(5) + 1) if is_small else take(_SIDE_BITS[take(2)]) + 1

    is_small = take(1)
    height = take_side()
    ratio = _ASPECT_RATIOS[take(3)]
    width = height * ratio[0] // ratio[1] if ratio else take_side()
    # Unless all is default, and if there are extra fields, the first is Exif's orientation less 1.
    is_sideways = not take(1) and take(1) and take(3) >= 4
    return (height, width) if is_sideways else (width, height)


def _codestream_start(data: bytes) -> int:
    if data.startswith(_CODESTREAM):
        return 0
    for box in children(data):
        if box.kind in _CODESTREAM_OFFSETS:
            return box.start + _CODESTREAM_OFFSETS[box.kind]
    raise PictureError(CUT_SHORT)
