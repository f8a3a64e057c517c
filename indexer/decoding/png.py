"""PNG, and the default image of an animated one.

The chunks are walked here and the pixel data goes to Pillow's decoder in one call. Pillow's
plugin would feed it chunk by chunk, refuse a bad text chunk, and drop half of 16-bit colour.
"""

import struct
import zlib

from PIL import Image

from steerdex.indexer.decoding.header import CUT_SHORT, Header, count_pixels
from steerdex.indexer.decoding.orientation import find_orientation
from steerdex.indexer.decoding.srgb import bytes_per_pixel, to_srgb
from steerdex.store.errors import PictureError

_SIGNATURE_BYTES = 8
_MODES = {0: "L", 2: "RGB", 3: "P", 4: "LA", 6: "RGBA"}
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_XMP_KEYWORD = b"XML:com.adobe.xmp"
_EXIF_KEYWORD = b"Raw profile type exif"  # ImageMagick's, from before the eXIf chunk
# More than any real profile or Exif block, so that a small chunk cannot fill the memory.
_MOST_INFLATED_BYTES = 2**24


def read(data: bytes, shortest_side: int | None) -> Header:
    chunks, stream, is_whole = _split(data)
    if b"IHDR" not in chunks:
        raise PictureError(CUT_SHORT)
    width, height, bits, colour_type, _, _, interlace = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    size, mode = (width, height), _MODES[colour_type]
    pixels = count_pixels(size)
    if not is_whole:
        raise PictureError(CUT_SHORT)
    if b"CgBI" in chunks:
        raise ValueError("Apple's variant for app bundles")
    profile = _inflate(chunks[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in chunks else None
    orientation = find_orientation(_exif(chunks), chunks.get(_XMP_KEYWORD))
    if bits == 16:
        return _read_deep(chunks, stream, size, mode, profile)._replace(orientation=orientation)

    def load() -> Image.Image:
        image = Image.new("1" if (mode, bits) == ("L", 1) else mode, size, None)
        layout = image.mode if bits == 8 or image.mode == "1" else f"{mode};{bits}"
        image.frombytes(b"".join(stream), "zip", layout, interlace)
        if mode == "P":
            image.putpalette(chunks[b"PLTE"])
        if key := chunks.get(b"tRNS"):
            _mark_transparency(image, key, bits)
        return to_srgb(image, profile)

    memory = len(data) + pixels * bytes_per_pixel(mode, b"tRNS" in chunks)
    return Header(size, memory, load, orientation)


def _split(data: bytes) -> tuple[dict[bytes, bytes], list[memoryview], bool]:
    """The chunks by type (text by keyword), the pixel data, and whether all of that is there."""
    chunks: dict[bytes, bytes] = {}
    stream: list[memoryview] = []
    view = memoryview(data)
    at, kind = _SIGNATURE_BYTES, b""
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


def _mark_transparency(image: Image.Image, key: bytes, bits: int) -> None:
    if image.mode == "P":
        image.info["transparency"] = key[:256]
    elif image.mode == "RGB" and len(key) == 6:
        image.info["transparency"] = tuple(key[1::2])
    elif image.mode in ("1", "L") and len(key) == 2:
        brightest = 2**bits - 1
        image.info["transparency"] = (key[1] & brightest) * 255 // brightest


def _read_deep(
    chunks: dict[bytes, bytes],
    stream: list[memoryview],
    size: tuple[int, int],
    mode: str,
    profile: bytes | None,
) -> Header:
    import imagecodecs

    from steerdex.indexer.decoding.samples import memory_to_render, plain_encoding, render

    def load() -> Image.Image:
        values = imagecodecs.png_decode(_bare_file(chunks, stream))
        return render(values, plain_encoding(values, profile))

    channels = len(mode) + (b"tRNS" in chunks)
    memory = sum(map(len, stream)) + memory_to_render(count_pixels(size), 2 * channels)
    return Header(size, memory, load)


def _bare_file(chunks: dict[bytes, bytes], stream: list[memoryview]) -> bytes:
    """The same picture with no metadata for libpng to object to."""
    contents: list[tuple[bytes, bytes | memoryview]] = [
        *((kind, chunks[kind]) for kind in (b"IHDR", b"tRNS") if kind in chunks),
        *((b"IDAT", part) for part in stream),
        (b"IEND", b""),
    ]
    pieces: list[bytes | memoryview] = [b"\x89PNG\r\n\x1a\n"]
    for kind, content in contents:
        checksum = zlib.crc32(content, zlib.crc32(kind))
        pieces += struct.pack(">I4s", len(content), kind), content, struct.pack(">I", checksum)
    return b"".join(pieces)
