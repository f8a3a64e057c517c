"""Bands, pages, holes, clouds and regions, as GDAL and the microscopists' tools write them."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from picture_files import STORED, distance, noise, pixels, saved, tiff
from pictures import texture
from PIL import Image
from rasters import clouded, cornered, deep, gdal, mosaic

from steerdex.indexer.decoding import decode, open_document, windows
from steerdex.store.errors import PictureError, RegionError, UsageError
from steerdex.store.records import Box

REGION = Box(21, 9, 40, 33)
CUT = np.s_[9:42, 21:61]


def read(source, shortest_side=None, **options):
    with decode(source, shortest_side, **options) as picture:
        return np.asarray(picture.image).astype(int)


def band_use(source, **options):
    with decode(source, **options) as picture:
        return picture.band_use


def page_count(source):
    with open_document(source, None, ()) as document:
        return document.page_count


def planes(count):
    return np.stack([texture(kind, size=(64, 48))[..., 0] for kind in range(count)])


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "hole"), [("i2", -32768), ("f4", -9999.9), ("u2", 65535), ("u2", 0), ("f4", np.nan)]
)
def test_declared_holes_are_black_and_leave_the_rest_alone(dtype, hole, bands):
    values = mosaic(2, bands).astype(dtype)
    holed = np.vstack([np.full_like(values[:90], hole), values])
    result = read(gdal("holed.tif", holed, nodata=hole))
    assert not result[:90].any()
    assert np.array_equal(result[90:], read(gdal("plain.tif", values)))


def test_zero_is_no_hole_unless_the_file_says_so():
    values = np.arange(-500, 524, dtype=np.int16).reshape(32, 32)
    assert abs(read(gdal("a.tif", values))[values == 0] - 255 * 500 / 1023) < 1


def test_an_eight_bit_colour_is_a_hole_only_in_all_its_bands():
    values = np.array([[[255, 255, 255], [255, 9, 9]]], np.uint8)
    assert read(gdal("a.tif", values, nodata=255)).tolist() == [[[0, 0, 0], [255, 9, 9]]]


def test_the_pieces_that_a_sparse_file_leaves_out_are_holes():
    values = cornered(mosaic(3, 1), 9)
    options = {"nodata": 9, "tiled": True, "blockxsize": 64, "blockysize": 64}
    sparse, full = (
        gdal("a.tif", values, sparse_ok=True, **options),
        gdal("b.tif", values, **options),
    )
    assert sparse.stat().st_size < full.stat().st_size
    assert np.array_equal(read(sparse), read(full))


def test_an_undeclared_fill_far_below_the_scene_does_not_flatten_it():
    values = mosaic(4, 1) + 9000
    assert np.abs(read(cornered(values, 0)) - read(values))[256:].mean() < 3


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize(("dtype", "scale"), [("i2", 1), ("f4", 1), ("f4", 1e-4)])
@pytest.mark.parametrize("rows", [60, 1000])
def test_an_undeclared_negative_fill_is_as_a_declared_one(dtype, scale, bands, rows):
    values = (clouded(mosaic(2, bands)) * scale).astype(dtype)
    values = np.vstack([values, np.full((rows, 256, bands), -9999, dtype)])
    declared = read(gdal("a.tif", values, nodata=-9999))
    assert np.abs(read(gdal("b.tif", values)) - declared).mean() < 1


def test_bands_that_were_cast_to_floats_look_as_before():
    values = clouded(mosaic(2))
    assert np.abs(read(gdal("a.tif", values.astype("f4"))) - read(gdal("b.tif", values))).max() <= 1


def test_bands_below_zero_are_not_lost():
    decibels = texture(0).astype(np.int16) * 8 - 2500
    assert np.corrcoef(read(gdal("a.tif", decibels)).ravel(), decibels.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("blank", [0, 255])
def test_a_fill_or_a_cloud_does_not_make_infrared_transparency(blank):
    values = np.dstack([texture(0), texture(1)[..., 0]])
    values[:90] = blank
    assert np.array_equal(read(gdal("a.tif", values)), values[..., :3])


@pytest.mark.parametrize("shape", ["veil", "smoke", "lines"])
def test_what_is_never_opaque_on_a_clear_ground_is_still_transparent(shape):
    values = np.dstack([texture(0), texture(1)[..., 0]])
    changes = {
        "veil": (np.s_[..., 3], 128),
        "smoke": (np.s_[..., :3], 90),
        "lines": (np.s_[::3], 0),
    }
    part, level = changes[shape]
    values[part], values[:60] = level, 0
    assert (read(gdal("a.tif", values))[:60] == 255).all()


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_infrared_is_no_transparency(scale):
    rgb, infrared = texture(0), texture(1)[..., 0]
    path = gdal("a.tif", np.dstack([rgb, infrared]) * scale)
    assert np.array_equal(read(path), rgb)
    assert band_use(path) == ((1, 2, 3), 4)


def test_a_mask_in_the_fourth_band_is_transparency():
    alpha = np.full((128, 128), 255, np.uint8)
    alpha[:20], alpha[20:24] = 0, 100
    path = gdal("a.tif", np.dstack([texture(0), alpha]))
    assert (read(path)[:20] == 255).all() and np.array_equal(read(path)[24:], texture(0)[24:])
    assert band_use(path) is None


@pytest.mark.parametrize("options", [{}, {"interleave": "band", "compress": "lzw"}], ids=str)
def test_bands_tagged_as_grey_are_colours_and_can_be_chosen(options):
    values = np.moveaxis(planes(6), 0, -1)
    path = gdal("a.tif", values * np.uint16(257), **options)
    assert np.array_equal(read(path), values[..., :3]) and band_use(path) == ((1, 2, 3), 6)
    assert np.array_equal(read(path, bands=(6, 3, 2)), values[..., [5, 2, 1]])
    assert np.array_equal(read(path, bands=(5,)), values[..., 4])
    assert band_use(path, bands=(5,)) is None
    assert np.array_equal(read(path, bands=(7, 1, 2)), values[..., :3])


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "array"])
def test_bands_are_chosen_in_any_format_that_has_them(kind):
    source = noise() if kind == "array" else saved(noise(), kind)
    assert np.array_equal(read(source, bands=(3, 2, 1)), noise()[..., ::-1])
    assert np.array_equal(read(source, bands=(2,)), noise()[..., 1])
    assert np.array_equal(read(source, bands=(4, 3, 2)), noise())


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_the_fourth_band_of_a_png_can_be_chosen(scale):
    values = np.ascontiguousarray(np.moveaxis(planes(4), 0, -1))
    data = imagecodecs.png_encode(values * scale)
    assert np.array_equal(read(data, bands=(4, 1, 2)), values[..., [3, 0, 1]])


STACKS = [{"ome": True}, {"imagej": True}, {"imagej": True, "truncate": True}, {}]


@pytest.mark.parametrize("options", STACKS, ids=str)
def test_channels_are_bands_and_depths_are_pages(options):
    stack = planes(8).reshape(2, 4, 48, 64)
    data = tiff(stack, photometric="minisblack", metadata={"axes": "ZCYX"}, **options)
    assert (page_count(data), band_use(data)) == (2, ((1, 2, 3), 4))
    assert np.array_equal(read(data), np.dstack(stack[0, :3]))
    assert np.array_equal(read(data, page=2, bands=(4,), region=REGION), stack[1, 3][CUT])
    with pytest.raises(UsageError, match="no page 3"):
        read(data, page=3)


def test_channels_may_come_before_depths_and_two_are_both_shown():
    stack = planes(6).reshape(2, 3, 48, 64)
    data = tiff(stack, photometric="minisblack", ome=True, metadata={"axes": "CZYX"})
    assert page_count(data) == 3
    assert np.array_equal(read(data, page=3), np.dstack(stack[[0, 1, 0], 2]))


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_a_dim_channel_shows_beside_a_bright_one_but_noise_does_not(dtype):
    shapes = np.kron(planes(2), np.ones((1, 4, 4)))
    stack = np.random.default_rng(0).poisson(100, (3, *shapes.shape[1:])).astype(float)
    stack[:2] += shapes * [[[200]], [[3]]]
    data = tiff(stack.astype(dtype), imagej=True, metadata={"axes": "CYX"})
    bright, dim, empty = read(data).std(axis=(0, 1))
    assert dim > bright / 5 and empty < 1


def test_overviews_and_masks_are_no_pages():
    rasterio = pytest.importorskip("rasterio")
    path = gdal("a.tif", texture(0))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as file:
        file.write_mask(True)
        file.build_overviews([2, 4])
    with tifffile.TiffFile(path) as file:
        assert len(file.pages) > 3
    assert page_count(path) == 1


def test_a_slides_levels_and_label_are_no_pages():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        options = {"description": "Aperio Image Library v1\n", "metadata": None}
        writer.write(texture(0), tile=(32, 32), **options)
        writer.write(texture(0)[::8, ::8], **options)
        writer.write(texture(0)[::4, ::4], tile=(32, 32), **options)
        writer.write(noise(), subfiletype=1, **options | {"description": "Aperio\nlabel"})
    assert page_count(file.getvalue()) == 1


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("peak", [15000, 65535])
def test_a_cloud_leaves_the_ground_as_it_was(bands, peak):
    values = mosaic(4, bands)
    clear, cloudy = read(values), read(clouded(values, peak))
    assert np.abs(clear - cloudy)[:300].mean() < 12
    assert cloudy[410, 410].min() >= 254


def test_a_bright_cell_on_a_dark_field_is_no_cloud():
    values = np.random.default_rng(0).poisson(100, (256, 256)).astype(np.uint16)
    values[:64, :64] = deep(texture(0)[:64, :64, 0])
    result = read(values)
    assert result[64:].max() < 10 and result[:64, :64].std() > 15


def test_deep_colour_does_not_jump_in_brightness_at_a_depth():
    values = texture(0) / texture(0).max()
    below, above = (read((values * peak).astype(np.uint16)) for peak in (4000, 4600))
    assert 0.8 < above.mean() / below.mean() < 1.25


@pytest.mark.parametrize("factor", [257, 256])
def test_sixteen_bit_grey_that_holds_eight_bits_is_not_stretched(factor):
    grey = texture(0)[..., 0] // 3 + 40
    values = grey * np.uint16(factor)
    assert distance(imagecodecs.png_encode(values), grey) == distance(tiff(values), grey) == 0


LAYOUTS = [
    {},
    {"byteorder": ">"},
    {"rowsperstrip": 7, "compression": "zlib", "predictor": True},
    {"tile": (16, 32)},
]


@pytest.mark.parametrize("options", LAYOUTS, ids=str)
@pytest.mark.parametrize("orientation", STORED)
def test_a_region_is_read_as_if_it_were_cut_to_a_file(options, orientation):
    values = deep(noise()[..., 0]) * np.arange(1, 65, dtype=np.uint16).clip(max=16)
    data = tiff(STORED[orientation](values), extratags=[(274, "H", 1, orientation)], **options)
    assert np.array_equal(read(data, region=REGION), pixels(tiff(values[CUT])))


@pytest.mark.parametrize("make", [imagecodecs.png_encode, np.asarray, Image.fromarray])
def test_a_region_of_any_deep_picture_has_its_own_levels(make):
    values = deep(noise()[..., 0])
    values[:, :20] *= 9
    assert np.array_equal(read(make(values), region=REGION), pixels(values[CUT]))


def test_a_region_needs_only_its_own_pieces_and_must_fit():
    data = bytearray(tiff(noise(), tile=(16, 16), compression="zlib"))
    start = tifffile.TiffFile(io.BytesIO(data)).pages.first.dataoffsets[0]
    data[start : start + 9] = bytes(9)
    assert np.array_equal(read(bytes(data), region=REGION), noise()[CUT])
    with pytest.raises(PictureError, match="damaged"):
        read(bytes(data))
    with pytest.raises(RegionError, match="outside the 64 x 48 picture"):
        read(bytes(data), region=Box(40, 0, 32, 32))


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_BYTES", 20_000)
    monkeypatch.setattr(windows, "_OVERVIEW_SIDE", 64)


def test_a_large_page_is_reduced_to_the_means_of_what_is_no_hole(small_windows):
    values = cornered(mosaic(3, 1).astype(np.float32), np.nan)[..., 0]
    blocks = np.ma.masked_invalid(values).reshape(64, 6, 64, 6).swapaxes(1, 2).reshape(64, 64, -1)
    expected = pixels(blocks.mean(axis=2).filled(np.nan))
    assert np.abs(read(tiff(values, tile=(48, 48)), 64) - expected).max() <= 1


@pytest.mark.parametrize("is_below", [False, True])
def test_a_large_page_is_reduced_from_its_pyramid(small_windows, is_below):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(texture(0, size=(384, 384)), tile=(64, 64), subifds=2 * is_below or None)
        for side in 96, 48:
            writer.write(np.full((side, side, 3), side, np.uint8), tile=(16, 16), subfiletype=1)
    assert (read(file.getvalue(), 64) == 96).all()
