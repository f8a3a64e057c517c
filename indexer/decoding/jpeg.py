"""JPEG, and the first picture of an MPO.

The segments are walked here because Pillow tells neither a 12-bit file's size nor whether a file
is lossless or whole. It gets the file without its metadata, since it stumbles over what is untidy.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from steerdex.indexer.decoding.header import CUT_SHORT, RGB_BYTES, Header, count_pixels
from steerdex.indexer.decoding.in_memory import convert
from steerdex.indexer.decoding.orientation import EXIF_PREFIX, find_orientation
from steerdex.indexer.decoding.samples import Encoding, render
from steerdex.store.errors import PictureError

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _APP1, _APP2 = 0xDA, 0xE1, 0xE2
_APPLICATIONS = range(0xE0, 0xF0)
# JFIF's and Adobe's segments tell libjpeg the colour space, if they are this long.
_COLOUR_SEGMENT_BYTES = {0xE0: 14, 0xEE: 12}
_RESTARTS = range(0xD0, 0xD8)
_WITHOUT_LENGTH = frozenset({0x00, 0x01, 0xD8, 0xD9, 0xFF, *_RESTARTS})
_PROGRESSIVE = frozenset({0xC2, 0xCA})
_LOSSLESS = 0xC3
_FRAMES = frozenset({0xC0, 0xC1, 0xC9, _LOSSLESS, *_PROGRESSIVE})
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_PROFILE_PREFIX = b"ICC_PROFILE\0"
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_REDUCTIONS = (8, 4, 2)
_COEFFICIENTS = 64
# A download that stopped leaves its reserved space as zeros.
_UNWRITTEN = bytes(1024)
# Varied bits that hold no marker.
_JUNK = bytes(range(254, 0, -1))


class _Frame(NamedTuple):
    size: tuple[int, int]
    mode: str
    profile: bytes


def read(data: bytes, shortest_side: int | None) -> Header:
    frame = exif = xmp = None
    profile_parts, needed = [], [_START]
    for marker, start, end in _segments(data):
        tells_colour = end - start >= _COLOUR_SEGMENT_BYTES.get(marker, math.inf)
        # libjpeg must find the same frame, so it gets no segment that is shorter than its length.
        if tells_colour or (marker not in _APPLICATIONS and end >= start):
            needed.append(data[start - 4 : end])
        if marker in _FRAMES:
            frame = marker, *struct.unpack_from(">BHHB", data, start)
        elif marker == _APP1 and data.startswith(EXIF_PREFIX, start):
            exif = exif or data[start:end]
        elif marker == _APP1 and data.startswith(_XMP_PREFIX, start):
            xmp = data[start:end]
        elif marker == _APP2 and data.startswith(_PROFILE_PREFIX, start):
            profile_parts.append(data[start + len(_PROFILE_PREFIX) : end])
        elif marker == _SCAN:
            break
    else:
        raise PictureError(CUT_SHORT)
    if frame is None:
        raise ValueError("no frame header of a supported kind")
    process, bits, height, width, components = frame
    size, mode = (width, height), _MODES[components]
    count_pixels(size)
    # Each part begins with its number and the count of parts.
    profile = b"".join([part[2:] for part in sorted(profile_parts)])
    orientation = find_orientation(exif, xmp)
    has_end = data.endswith(_END) or data.find(_END, end) >= 0

    if bits != 8 or process == _LOSSLESS:
        if not has_end:
            raise PictureError(CUT_SHORT)
        encoding = Encoding(mode, 2**bits - 1, profile)
        return Header(size, 4 * components, lambda: _decode_deep(data, encoding), orientation)

    reduction = _reduction(size, shortest_side) if has_end else 1
    # Of a progressive file libjpeg keeps every coefficient, whatever the reduction.
    pixel_bytes = 2 * RGB_BYTES / reduction**2 + 2 * components * (process in _PROGRESSIVE)

    def load() -> Image.Image:
        bare = b"".join([*needed, memoryview(data)[end:]])
        own = _Frame(size, mode, profile)
        return _decode(bare, own, reduction) if has_end else _decode_without_end(bare, own)

    return Header(size, pixel_bytes, load, orientation, reduction)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker and the bounds of the content of each whole segment. Junk is passed over."""
    length = len(data)
    at = 2
    while 0 <= (at := data.find(0xFF, at)) <= length - 4:
        marker = data[at + 1]
        if marker in _WITHOUT_LENGTH:
            at += 1
            continue
        end = at + 2 + (data[at + 2] << 8 | data[at + 3])
        if end > length:
            return
        yield marker, at + 4, end
        at = end


def _reduction(size: tuple[int, int], shortest_side: int | None) -> int:
    if shortest_side is None:
        return 1
    return next((factor for factor in _REDUCTIONS if min(size) >= factor * shortest_side), 1)


def _decode(data: bytes, frame: _Frame, reduction: int = 1) -> Image.Image:
    """By Pillow's decoder alone. Its plugin would apply Pillow's pixel limit in place of ours."""
    (width, height), mode = frame.size, frame.mode
    size = -(-width // reduction), -(-height // reduction)
    layout = "CMYK;I" if mode == "CMYK" else mode  # inks are stored inverted, as Adobe does it
    image = Image.frombytes(mode, size, data, "jpeg", layout, "", reduction)
    image.info["icc_profile"] = frame.profile
    image = convert(image)
    if width % reduction or height % reduction:
        # The last row and column stand for fewer pixels, which would stretch the picture.
        return image.resize(size, box=(0, 0, width / reduction, height / reduction))
    return image


def _decode_deep(data: bytes, encoding: Encoding) -> Image.Image:
    import imagecodecs  # Pillow's build of libjpeg decodes neither 12-bit nor lossless files.

    return render(imagecodecs.jpeg8_decode(data), encoding)


def _decode_without_end(data: bytes, frame: _Frame) -> Image.Image:
    """libjpeg invents what is missing. If nothing is, junk after the data changes no pixel."""
    if data.endswith(_UNWRITTEN):
        data = data.rstrip(b"\0")
    data = data.removesuffix(b"\xff")
    if not _has_every_scan(data, len(frame.mode)):
        raise PictureError(CUT_SHORT)
    # The restart marker that is due, for a file that was cut just before it.
    last_scan = data.rfind(bytes([0xFF, _SCAN]))
    restarts = sum(data.count(bytes([0xFF, marker]), last_scan) for marker in _RESTARTS)
    junk = _JUNK + bytes([0xFF, _RESTARTS[restarts % len(_RESTARTS)]]) + _JUNK
    with_junk = zlib.crc32(_decode(data + junk + _END, frame).tobytes())
    image = _decode(data + _END, frame)
    if zlib.crc32(image.tobytes()) != with_junk:
        raise PictureError(CUT_SHORT)
    return image


def _has_every_scan(data: bytes, components: int) -> bool:
    """Whether each coefficient of each component has a scan that brings its last bit."""
    finished: set[tuple[int, int]] = set()
    for marker, start, end in _segments(data):
        if marker == _SCAN:
            first, last, approximation = data[end - 3 : end]
            if approximation & 0x0F == 0:
                for component in data[start + 1 : end - 3 : 2]:
                    finished.update((component, k) for k in range(first, last + 1))
    return len(finished) >= components * _COEFFICIENTS
