"""Generated pictures in the formats and shapes that the decoding tests need."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from steerdex.indexer.decoding import decode

SRGB_COLORANTS = [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)]
# From the Exif standard: what a camera stores for an upright scene, by orientation.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, 1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def scene(height=48, width=64):
    """Smooth 8-bit colour that spans the range and has no symmetry."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return np.rint(255 * np.dstack([x, y, (1 + np.sin(5 * x + 2 * y)) / 2])).astype(np.uint8)


def noise(height=48, width=64):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def light(levels):
    """The linear light of 8-bit sRGB levels."""
    value = levels / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def pixels(source, shortest_side=None):
    with decode(source, shortest_side) as picture:
        assert picture.image.mode in ("RGB", "L")
        assert shortest_side or picture.size == picture.image.size
        return np.asarray(picture.image).astype(int)


def distance(source, expected):
    actual = pixels(source)
    assert actual.shape == expected.shape
    return np.abs(actual - expected).mean()


def saved(picture, kind, **options):
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    file = io.BytesIO()
    if kind == "HEIF":
        pytest.importorskip("pillow_heif").from_pillow(image).save(file, **options)
    else:
        if kind == "JXL":
            pytest.importorskip("pillow_jxl")
        image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


def exr(channels):
    file = io.BytesIO()
    contiguous = {name: np.ascontiguousarray(values) for name, values in channels.items()}
    pytest.importorskip("OpenEXR").File({}, contiguous).write(file)
    return file.getvalue()


def png_chunk(kind, content):
    checksum = struct.pack(">I", zlib.crc32(kind + content))
    return struct.pack(">I", len(content)) + kind + content + checksum


def with_chunk(png, kind, content):
    end_of_header = 33
    return png[:end_of_header] + png_chunk(kind, content) + png[end_of_header:]


def with_segment(jpeg, marker, content):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + jpeg[2:]


def raw_file(levels, orientation=1, is_dng=True):
    """A black preview, and below it the Bayer mosaic of a sensor with sRGB's primaries."""
    mosaic = light(levels[..., 1])
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light(levels[::2, ::2, 0]), light(levels[1::2, 1::2, 2])
    xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    matrix = [part for value in xyz_to_srgb for part in (value, 10000)]
    dng_tags = [(50706, "B", 4, (1, 4, 0, 0)), (50721, "2i", 9, matrix), (50728, "2I", 3, [1] * 6)]
    first_tags = [(271, "s", 0, "Maker"), (274, "H", 1, orientation), *dng_tags * is_dng]
    sensor_tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.zeros((8, 8, 3), np.uint8), subfiletype=1, subifds=1, extratags=first_tags)
        writer.write((mosaic * 65535).astype(np.uint16), photometric="cfa", extratags=sensor_tags)
    return file.getvalue()


def icc_profile(colorants=SRGB_COLORANTS, curve=None):
    """A version 2 profile; grey without colorants. `curve` is the light of each 8-bit level."""
    curve = light(np.arange(256)) if curve is None else curve
    tone = b"curv" + struct.pack(">II", 0, 256) + np.rint(curve * 65535).astype(">u2").tobytes()

    def xyz(values):
        return b"XYZ \0\0\0\0" + np.rint(np.array(values) * 65536).astype(">i4").tobytes()

    white = xyz((0.9642, 1, 0.8249))
    tags = {b"wtpt": white} if colorants else {b"wtpt": white, b"kTRC": tone}
    for name, colorant in zip((b"r", b"g", b"b"), colorants or (), strict=False):
        tags |= {name + b"XYZ": xyz(colorant), name + b"TRC": tone}
    at, table = 132 + 12 * len(tags), b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, at, len(content))
        at += len(content)
    space = b"RGB " if colorants else b"GRAY"
    header = struct.pack(">I4xI4s4s4s12x4s28x", at, 0x02100000, b"mntr", space, b"XYZ ", b"acsp")
    header = (header + white[8:]).ljust(128, b"\0")
    return header + struct.pack(">I", len(tags)) + table + b"".join(tags.values())


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def with_avif_boxes(avif, new_property=b"", new_association=b""):
    """Pillow's one-item AVIF with another property for that item, or a second `ipma` box."""
    data = bytearray(avif)

    def add(at, amount):
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + amount).to_bytes(4)

    meta, iprp, ipco, ipma = (data.index(kind) - 4 for kind in (b"meta", b"iprp", b"ipco", b"ipma"))
    end = ipma + int.from_bytes(data[ipma : ipma + 4])
    count = data[ipma + 18]
    link = bytes([0x80 | count + 1]) if new_property else b""
    growth = len(new_property + link + new_association)
    add(data.index((data.index(b"mdat") + 4).to_bytes(4), data.index(b"iloc")), growth)
    for at, amount in (meta, growth), (iprp, growth), (ipco, len(new_property)), (ipma, len(link)):
        add(at, amount)
    data[ipma + 18] += len(link)
    return bytes(data[:ipma] + new_property + data[ipma:end] + link + new_association + data[end:])


def psd(planes, mode=3, *, packed=True, layers=0, resources=(), is_large=False):
    """From Adobe's specification, with channels first. Layers are only counted."""
    channels, height, width = planes.shape
    wide = ">Q" if is_large else ">I"
    head = struct.pack(
        ">H6xHIIHH", 1 + is_large, channels, height, width, 8 * planes.itemsize, mode
    )
    blocks = b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(content)) + content + bytes(len(content) % 2)
        for number, content in resources
    )
    listing = struct.pack(wide + "h", 2, layers) if layers else b""
    rows = [it.tobytes() for it in planes.astype(planes.dtype.newbyteorder(">")).reshape(-1, width)]
    if packed:
        rows = [bytes(imagecodecs.packbits_encode(row)) for row in rows]
        rows.insert(0, np.array(list(map(len, rows)), ">u4" if is_large else ">u2").tobytes())
    sections = struct.pack(">II", 0, len(blocks)) + blocks + struct.pack(wide, len(listing))
    return b"8BPS" + head + sections + listing + struct.pack(">H", packed) + b"".join(rows)


def dds(samples, dxgi, size=(64, 48), count=1):
    """With Direct3D 10's header. `count` is that of the pictures in an array."""
    head = struct.pack("<4s4I56x2I4s40x", b"DDS ", 124, 0x1007, *size[::-1], 32, 4, b"DX10")
    return head + struct.pack("<5I", dxgi, 3, 0, count, 0) + bytes(samples)
