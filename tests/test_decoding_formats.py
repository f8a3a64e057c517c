import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from picture_files import (
    STORED,
    box,
    distance,
    exif,
    exr,
    icc_profile,
    light,
    noise,
    pixels,
    raw_file,
    saved,
    scene,
    tiff,
    with_avif_boxes,
    with_chunk,
    with_segment,
)
from PIL import Image

from steerdex.indexer.decoding import HEAD_BYTES, PICTURE_SUFFIXES, decode, looks_like_picture

SIGNED = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "GIF", "BMP", "PPM"]
# Loose enough for lossy formats; a turned or recoloured scene is off by 30 or more.
LOSSY = 6


@pytest.mark.parametrize("kind", [*SIGNED, "TGA"])
def test_each_format_is_read_by_its_content(kind):
    assert distance(saved(scene(), kind), scene()) < LOSSY


@pytest.mark.parametrize("kind", SIGNED)
def test_each_signature_is_known_from_the_head(kind):
    assert looks_like_picture(saved(noise(), kind)[:HEAD_BYTES])


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom",
        b"\0\0\0\x14ftypqt  \0\0\0\0qt  ",
        b"RIFF\0\0\0\0AVI LIST",
        b"%PDF-1.7\n",
        b"%!PS-Adobe-3.0 EPSF-3.0\n",
        b"BMW service history, from 2019 to the present\n",
        b"P1 bugs come first\n",
        b"P1 10 20 is the bus to take\n",
        b"P4 10 20 is the bus to take\n",
        b"P6 1 2 3 and so on\n",
        b"GIF89a is the later version\n",
    ],
)
def test_videos_documents_and_text_do_not_look_like_pictures(head):
    assert not looks_like_picture(head)


def test_suffixes_cover_the_extras():
    assert {".jpg", ".tga", ".heic", ".nef", ".dng", ".jxl", ".exr"} <= PICTURE_SUFFIXES


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_plain_files_give_the_pixels_of_pillow(kind, mode):
    data = saved(Image.fromarray(noise(45, 67)).convert(mode), kind)
    expected = Image.open(io.BytesIO(data)).convert("RGB" if mode == "RGB" else "L")
    assert distance(data, np.asarray(expected)) == 0


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_a_tagged_picture_comes_out_upright(kind, orientation):
    data = saved(STORED[orientation](scene()), kind, exif=exif(orientation))
    assert distance(data, scene()) < LOSSY


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(("mode", "compression"), [("P", "tiff_lzw"), ("1", "group4")])
def test_palette_and_fax_tiffs_come_out_upright(mode, compression, orientation):
    image = Image.fromarray(noise()).convert(mode)
    stored = Image.fromarray(STORED[orientation](np.asarray(image)))
    if mode == "P":
        stored.putpalette(image.getpalette())
    data = saved(stored, "TIFF", compression=compression, tiffinfo={274: orientation})
    assert distance(data, np.asarray(image.convert("RGB" if mode == "P" else "L"))) == 0


def test_a_reduced_decode_keeps_the_shortest_side_and_tells_the_upright_size():
    data = saved(scene(403, 601), "JPEG", exif=exif(6))
    for shortest_side, reduced in (100, (101, 151)), (101, (202, 301)), (500, (403, 601)):
        with decode(data, shortest_side) as picture:
            assert (picture.image.size, picture.size) == (reduced, (403, 601))


@pytest.mark.parametrize(
    ("marker", "content"),
    [
        (0xE1, b"Exif\0\0II*\0\xff\xff\xff\x7f"),
        (0xE1, b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12\x01"),
        (0xE1, exif(0)),
        (0xE0, b"JFIF"),
        (0xE2, b"ICC_PROFILE\0\1\1not a profile"),
        (0xEE, b"Adobe"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xE2, b"MPF\0junk"),
    ],
)
def test_untidy_jpeg_metadata_does_not_cost_the_picture(marker, content):
    data = saved(scene(), "JPEG")
    assert distance(with_segment(data, marker, content), pixels(data)) == 0


def test_untidy_jpeg_metadata_does_not_cost_the_orientation_or_the_colour_space():
    stray_maker = struct.pack("<HHII", 271, 2, 9, 999)
    tags = b"Exif\0\0II*\0\x08\0\0\0\2\0" + stray_maker + struct.pack("<HHII4x", 274, 3, 1, 6)
    data = saved(STORED[6](scene()), "JPEG", exif=tags, keep_rgb=True)
    assert distance(with_segment(data, 0xE0, b"JFIF"), scene()) < LOSSY


@pytest.mark.parametrize("kind", [b"iCCP", b"eXIf", b"zTXt", b"pHYs", b"tRNS", b"acTL"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_untidy_png_metadata_does_not_cost_the_picture(kind, scale):
    data = imagecodecs.png_encode(scene() * scale)
    assert distance(with_chunk(data, kind, b"a\0\7"), scene()) == 0


def test_untidy_avif_metadata_does_not_cost_the_picture():
    tags = Image.Exif()
    tags[271] = "Maker"
    data = saved(scene(), "AVIF", exif=tags)
    assert distance(data.replace(b"MM\0*", b"junk"), scene()) < LOSSY


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "AVIF", "MPO"])
def test_the_first_frame_stands_for_the_file(kind):
    data = saved(scene(), kind, save_all=True, append_images=[Image.fromarray(255 - scene())])
    assert distance(data, scene()) < LOSSY


def test_an_opaque_webp_animation_has_a_black_canvas_around_a_small_first_frame():
    frame = np.zeros((48, 64, 4), np.uint8)
    frame[10:30, 20:40] = 255
    data = bytearray(saved(frame, "WEBP", save_all=True, append_images=[Image.fromarray(scene())]))
    data[20] &= ~0x10  # The flag for alpha.
    assert distance(bytes(data), frame[..., :3]) == 0


def test_a_tiff_preview_page_is_passed_over():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(scene(6, 8), subfiletype=1)
        writer.write(scene())
    assert distance(file.getvalue(), scene()) == 0


@pytest.mark.parametrize(
    "options",
    [{"tile": (16, 32)}, {"bigtiff": True}, {"byteorder": ">"}, {"compression": "zstd"}],
    ids=str,
)
def test_a_planar_tiff_of_any_layout_is_read(options):
    planes = np.moveaxis(scene() * np.uint16(257), -1, 0)
    data = tiff(planes, photometric="rgb", planarconfig="separate", **options)
    assert distance(data, scene()) == 0


def test_twelve_bit_jpeg_and_ppm_are_read():
    values = np.rint(scene() * (4095 / 255)).astype(np.uint16)
    assert distance(imagecodecs.jpeg8_encode(values, 95, bitspersample=12), scene()) < LOSSY
    assert distance(b"P6\n# note\n64 48\n4095\n" + values.astype(">u2").tobytes(), scene()) == 0


def test_a_bmp_with_unusual_masks_is_read():
    red, green, blue = np.moveaxis(scene()[::-1].astype("<u4"), -1, 0)
    header = struct.pack("<2s8xIIiiHHI20x", b"BM", 66, 40, 64, 48, 1, 32, 3)
    masks = struct.pack("<3I", 0xFF << 24, 0xFF << 4, 0xFF << 16)
    assert distance(header + masks + (red << 24 | green << 4 | blue << 16).tobytes(), scene()) == 0


def test_an_avif_crop_box_is_applied():
    aperture = box(b"clap", struct.pack(">8i", 20, 1, 10, 1, -12, 1, 5, 1))
    data = saved(scene(), "AVIF")
    assert distance(with_avif_boxes(data, aperture), pixels(data)[24:34, 10:30]) == 0


def test_an_avif_with_two_association_boxes_is_read():
    data = saved(scene(), "AVIF")
    assert distance(with_avif_boxes(data, b"", box(b"ipma", bytes(8))), pixels(data)) == 0


def test_jpeg_xl_of_a_recompressed_jpeg_is_that_jpeg():
    pytest.importorskip("pillow_jxl")
    data = saved(STORED[6](scene()), "JPEG", exif=exif(6))
    assert distance(bytes(imagecodecs.jpegxl_encode_jpeg(data)), pixels(data)) == 0


@pytest.mark.parametrize("orientation", STORED)
def test_a_jpeg_xl_comes_out_upright(orientation):
    pytest.importorskip("pillow_jxl")
    data = saved(STORED[orientation](scene()), "JPEG", exif=exif(orientation))
    without_jpeg = bytes(imagecodecs.jpegxl_encode_jpeg(data)).replace(b"jbrd", b"free")
    assert distance(without_jpeg, scene()) < LOSSY


def test_the_profile_of_a_jpeg_xl_is_applied():
    pytest.importorskip("pillow_jxl")
    data = saved(scene(), "JPEG", icc_profile=icc_profile(curve=np.linspace(0, 1, 256)))
    without_jpeg = bytes(imagecodecs.jpegxl_encode_jpeg(data)).replace(b"jbrd", b"free")
    assert distance(without_jpeg, pixels(data)) < LOSSY


def test_float_jpeg_xl_is_linear_light():
    pytest.importorskip("pillow_jxl")
    values = light(scene()).astype(np.float32)
    assert distance(bytes(imagecodecs.jpegxl_encode(values, lossless=True)), scene()) < 2


def test_a_dng_is_developed_upright_and_not_taken_for_its_preview():
    pytest.importorskip("rawpy")
    data = raw_file(STORED[6](scene(96, 128)), orientation=6)
    assert distance(data, scene(96, 128)) < LOSSY
    with decode(data, 40) as picture:
        assert (picture.image.size, picture.size) == ((64, 48), (128, 96))


@pytest.mark.parametrize("prefix", ["", "View.Combined."])
def test_exr_is_linear_light(prefix):
    values = light(scene()).astype(np.float16)
    channels = {prefix + name: values[..., k] for k, name in enumerate("RGB")}
    assert distance(exr(channels | {"Depth": values[..., 0]}), scene()) < 0.1


def test_a_grey_exr_gives_the_pixels_of_its_array():
    depth = scene()[..., 2] * np.float32(7.5)
    assert distance(exr({"Z": depth}), pixels(depth)) == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 70000), (70000, 1)])
def test_tiny_and_thin_pictures_are_read(shape):
    values = noise(*shape)
    for source in values, saved(values, "PNG"), tiff(values, photometric="rgb"):
        assert distance(source, values) == 0
