"""PNG, still or animated.

The decoders get a bare copy of the file. Pillow would refuse a bad text chunk, take the pixel data
in thousands of pieces, and tell of an orientation that follows it only once it is decoded.
"""

import io
import struct
import zlib
from functools import partial

from PIL.PngImagePlugin import PngImageFile, putchunk

from steerdex.indexer.decoding.animation import FRAME_BYTES, later_frames, telling_frame
from steerdex.indexer.decoding.colour_codes import (
    CODED_BYTES,
    ColourCodes,
    coded_samples,
    codes_to_apply,
    hdr_holdings,
)
from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels
from steerdex.indexer.decoding.holdings import Holdings
from steerdex.indexer.decoding.orientation import find_orientation
from steerdex.indexer.decoding.plugins import read_opened
from steerdex.indexer.decoding.samples import Samples, plain_encoding
from steerdex.store.errors import PictureError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {0: "L", 2: "RGB", 3: "P", 4: "LA", 6: "RGBA"}
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_XMP_KEYWORD = b"XML:com.adobe.xmp"
_EXIF_KEYWORD = b"Raw profile type exif"  # ImageMagick's, from before the eXIf chunk
# More than any real profile or Exif block, so that a small chunk cannot fill the memory.
_MOST_INFLATED_BYTES = 2**24


def read(data: bytes, shortest_side: int | None) -> Header:
    chunks, stream, is_whole = _split(data)
    default = _read_default_image(data, chunks, stream, is_whole)
    if b"acTL" not in chunks:
        return default
    later = later_frames(partial(PngImageFile, io.BytesIO(data)))
    return default._replace(
        load=lambda: telling_frame(default.load(), later),
        pixel_bytes=default.pixel_bytes + FRAME_BYTES,
        samples=None,
        channels=None,
    )


def holdings(data: bytes) -> Holdings | None:
    chunks = _split(data)[0]
    return hdr_holdings(_codes(chunks, _profile(chunks)))


def _read_default_image(
    data: bytes, chunks: dict[bytes, bytes], stream: list[memoryview], is_whole: bool
) -> Header:
    if b"IHDR" not in chunks:
        raise PictureError(CUT_SHORT)
    width, height, bits, colour_type, interlace = struct.unpack(">IIBBxxB", chunks[b"IHDR"])
    mode = _MODES[colour_type]
    count_pixels((width, height))
    if not is_whole:
        raise PictureError(CUT_SHORT)
    if b"CgBI" in chunks:
        raise ValueError("Apple's variant for app bundles")
    profile = _profile(chunks)
    codes = _codes(chunks, profile)
    orientation = find_orientation(_exif(chunks), chunks.get(_XMP_KEYWORD))
    # There is one filter method, whatever the header says.
    needed = {b"IHDR": chunks[b"IHDR"][:11] + bytes([0, interlace])}
    if mode == "P":
        needed[b"PLTE"] = chunks[b"PLTE"]
    if key := _transparency(chunks.get(b"tRNS", b""), mode, bits):
        needed[b"tRNS"] = key
    file = io.BytesIO()
    file.write(SIGNATURE)
    for kind, content in (needed | {b"IDAT": b"".join(stream), b"IEND": b""}).items():
        putchunk(file, kind, content)
    file.seek(0)
    if bits < 16 and not codes:
        image = PngImageFile(file)
        image.info["icc_profile"] = profile
        return read_opened(image)._replace(orientation=orientation, fixed_bytes=len(data))

    def load_deep() -> Samples:
        import imagecodecs  # Pillow keeps only half of 16-bit colour.

        values = imagecodecs.png_decode(file.getvalue())
        if codes:
            return coded_samples(values, 65535 if bits == 16 else 255, codes)
        return Samples(values, plain_encoding(values, profile))

    pixel_bytes = CODED_BYTES if codes else 2 * (len(mode) + bool(key))
    return Header.of_samples((width, height), pixel_bytes, load_deep, orientation=orientation)


def _profile(chunks: dict[bytes, bytes]) -> bytes | None:
    return _inflate(chunks[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in chunks else None


def _codes(chunks: dict[bytes, bytes], profile: bytes | None) -> ColourCodes | None:
    chunk = chunks.get(b"cICP", b"")
    stated = ColourCodes(chunk[0], chunk[1], bool(chunk[3])) if len(chunk) == 4 else None
    return codes_to_apply(stated, profile)


def _split(data: bytes) -> tuple[dict[bytes, bytes], list[memoryview], bool]:
    """The chunks by type (text by keyword), the pixel data, and whether all of that is there."""
    chunks: dict[bytes, bytes] = {}
    stream: list[memoryview] = []
    view = memoryview(data)
    at, kind = len(SIGNATURE), b""
    while at + 8 <= len(data) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, at)
        start, end = at + 8, at + 8 + length
        if end > len(data):
            return chunks, stream, bool(stream) and kind != b"IDAT"
        if kind == b"IDAT":
            stream.append(view[start:end])
        elif kind in _TEXT_CHUNKS:
            keyword, _, text = data[start:end].partition(b"\0")
            if keyword in (_XMP_KEYWORD, _EXIF_KEYWORD):
                chunks[keyword] = _inflate(text[1:]) if kind == b"zTXt" else text
        elif kind != b"fdAT":
            chunks.setdefault(kind, data[start:end])
        at = end + 4
    return chunks, stream, bool(stream)


def _inflate(compressed: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(compressed, _MOST_INFLATED_BYTES)
    except zlib.error:
        return b""


def _exif(chunks: dict[bytes, bytes]) -> bytes | None:
    if b"eXIf" in chunks or _EXIF_KEYWORD not in chunks:
        return chunks.get(b"eXIf")
    try:  # Three lines of preamble, then hexadecimal.
        return bytes.fromhex(chunks[_EXIF_KEYWORD].split(b"\n", 3)[-1].decode())
    except ValueError:
        return None


def _transparency(key: bytes, mode: str, bits: int) -> bytes:
    """The content of the `tRNS` chunk as the decoder needs it; empty if it is unsound."""
    if mode == "P":
        return key[:256]
    if mode not in ("L", "RGB") or len(key) != 2 * len(mode):
        return b""
    return bytes([0, key[1] & 2**bits - 1]) if bits < 8 else key
