"""The formats of artists, games and archives, and those that are only named."""

import struct
from contextlib import suppress

import imagecodecs
import numpy as np
import pytest
from picture_files import (
    SRGB_COLORANTS,
    STORED,
    dds,
    distance,
    exr,
    icc_profile,
    light,
    noise,
    pixels,
    psd,
    saved,
    scene,
    with_chunk,
)
from PIL import Image

from steerdex import Index
from steerdex.indexer.decoding import HEAD_BYTES, decode, looks_like_picture
from steerdex.store.errors import PictureError
from steerdex.store.records import Box


def planes(values):
    return np.moveaxis(values, -1, 0)


def radiance(values):
    return bytes(imagecodecs.rgbe_encode(np.ascontiguousarray(values, np.float32)))


def icon(values, **options):
    return saved(values, "ICO", sizes=[values.shape[1::-1]], **options)


LOSSLESS = {
    "jp2": lambda it: saved(it, "JPEG2000"),
    "j2k": lambda it: saved(it, "JPEG2000", no_jp2=True),
    "psd": lambda it: psd(planes(it)),
    "raw.psd": lambda it: psd(planes(it), packed=False),
    "psb": lambda it: psd(planes(it), is_large=True),
    "dds": lambda it: saved(it, "DDS"),
    "ico": icon,
    "bitmap.ico": lambda it: icon(np.dstack([it, it[..., 0] | 255]), bitmap_format="bmp"),
    "qoi": lambda it: saved(it, "QOI"),
    "pcx": lambda it: saved(it, "PCX"),
    "sgi": lambda it: saved(it, "SGI"),
}
WRITERS = LOSSLESS | {
    "hdr": lambda it: radiance(light(it)),
    "dxt.dds": lambda it: saved(it, "DDS", pixel_format="DXT1"),
    "deep.jp2": lambda it: bytes(imagecodecs.jpeg2k_encode(it * np.uint16(257))),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_is_known_by_its_head_and_read(kind):
    data = WRITERS[kind](scene())
    assert looks_like_picture(data[:HEAD_BYTES])
    assert distance(data, scene()) <= (0 if kind in LOSSLESS else 4)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_cut_short_is_refused_and_a_damaged_one_makes_no_noise(kind, capfd, caplog, recwarn):
    data, random = WRITERS[kind](noise()), np.random.default_rng(0)
    for length in 20, len(data) // 2, len(data) * 9 // 10:
        with pytest.raises(PictureError, match=r"cut short|damaged|not a picture"):
            pixels(data[:length])
    for at in random.integers(200, 600, 10):
        with suppress(PictureError):
            pixels(data[:at] + bytes([data[at] ^ 0x84]) + data[at + 1 :])
    assert (capfd.readouterr(), caplog.records, list(recwarn)) == (("", ""), [], [])


@pytest.mark.parametrize(
    ("kind", "layout", "sides"),
    [
        ("j2k", ">II", (64, 48)),
        ("psd", ">II", (48, 64)),
        ("dds", "<II", (48, 64)),
        ("bitmap.ico", "<II", (64, 96)),
        ("qoi", ">II", (64, 48)),
        ("sgi", ">HH", (64, 48)),
    ],
)
def test_an_absurd_size_is_refused_from_the_header(kind, layout, sides):
    data = WRITERS[kind](scene())
    with pytest.raises(PictureError, match="larger than 268 megapixels"):
        pixels(data.replace(struct.pack(layout, *sides), struct.pack(layout, 60000, 60000), 1))


def test_a_deep_jpeg_2000_keeps_its_stated_depth_and_its_bands_are_no_alpha():
    dark = scene() // 8
    values = np.rint(np.dstack([dark, noise()[..., 0]]) * (4095 / 255)).astype(np.uint16)
    options = {"bitspersample": 12, "codecformat": "j2k", "reversible": True}
    assert distance(bytes(imagecodecs.jpeg2k_encode(values, **options)), dark) == 0


@pytest.mark.parametrize(("count", "scale"), [(4, np.uint8(1)), (6, np.uint16(257))])
def test_any_bands_of_a_jpeg_2000_can_be_chosen(count, scale):
    values = np.dstack([scene(), noise()])[..., :count]
    data = bytes(imagecodecs.jpeg2k_encode(values * scale, reversible=True, planar=False))
    with decode(data) as picture:
        assert picture.band_use == ((1, 2, 3), count)
        np.testing.assert_array_equal(picture.image, scene())
    with decode(data, bands=(count, 1, 2)) as picture:
        np.testing.assert_array_equal(picture.image, values[..., [-1, 0, 1]])


@pytest.mark.parametrize("kind", ["PNG", "PGM", "JPEG 2000", "EXR"])
def test_a_region_of_deep_samples_gets_levels_of_its_own(kind):
    values = noise()[..., 0] * np.uint16(3)
    values[:, 32:] += 9000
    data = {
        "PNG": lambda: bytes(imagecodecs.png_encode(values)),
        "PGM": lambda: b"P5\n64 48\n65535\n" + values.astype(">u2").tobytes(),
        "JPEG 2000": lambda: bytes(imagecodecs.jpeg2k_encode(values, reversible=True)),
        "EXR": lambda: exr({"Z": values.astype(np.float32)}),
    }[kind]()
    with decode(data, region=Box(0, 0, 32, 48)) as picture:
        assert np.abs(picture.image - noise()[:, :32, 0].astype(int)).max() <= 2


def test_photoshop_s_depths_and_colour_modes_are_read():
    inks = np.dstack([scene(), np.full((48, 64), 255, np.uint8)])  # 255 is no ink
    rotated = icc_profile([SRGB_COLORANTS[k] for k in (1, 2, 0)])
    for data in (
        psd(planes(scene() * np.uint16(257))),
        psd(planes(light(scene()).astype(np.float32))),
        psd(planes(inks), mode=4),
        psd(planes(scene()[..., [1, 2, 0]]), resources=[(1000, b"odd"), (1039, rotated)]),
    ):
        assert distance(data, scene()) < 1
    assert distance(psd(np.full((3, 48, 64), 128, np.uint8), 9), np.full((48, 64, 3), 119)) <= 1


@pytest.mark.parametrize("count", [1, 2])
def test_photoshop_s_saved_selections_are_no_transparency(count):
    assert distance(psd(planes(np.dstack([scene(), noise()[..., :count]])), layers=2), scene()) == 0


def test_photoshop_s_transparency_is_laid_on_white_once():
    share = noise()[..., :1] / 255
    matted = np.rint(scene() * share + 255 * (1 - share)).astype(np.uint8)
    assert distance(psd(planes(np.dstack([matted, noise()[..., 0]])), layers=-2), matted) < 0.5


def test_a_writer_that_mixes_in_no_white_has_its_transparency_applied():
    values = np.dstack([scene(), noise()[..., 0]])
    assert distance(psd(planes(values), layers=-1), pixels(values)) == 0


def test_a_photoshop_file_without_its_flattened_picture_says_how_to_save_it():
    with pytest.raises(PictureError, match="Maximize Compatibility"):
        pixels(psd(planes(scene() | 255), resources=[(1057, b"\0\0\0\1\0")]))


def test_direct3d_10_s_srgb_bgra_and_float_textures_are_read():
    blocks = saved(scene(), "DDS", pixel_format="DXT1")
    assert distance(dds(blocks[128:], 72), pixels(blocks)) == 0
    opaque = np.dstack([scene(), np.full((48, 64), 255, np.uint8)])
    assert distance(dds(opaque[..., [2, 1, 0, 3]].tobytes(), 91), scene()) == 0
    assert distance(dds(light(opaque).astype("<f2").tobytes(), 10), scene()) < 0.1


def test_a_bc6_texture_is_linear_light():
    # Mode 11, with six equal ends. 429 stands for the half 0x3402, or a quarter.
    block = (3 | sum(429 << 5 + 10 * k for k in range(6))).to_bytes(16, "little")
    assert distance(dds(block * 4, 95, (6, 5)), np.full((5, 6, 3), 137)) == 0


def test_an_icon_is_its_largest_picture_in_the_most_colours():
    image = Image.fromarray(scene(64, 64))
    options = {"sizes": [(16, 16), (64, 64)], "bitmap_format": "bmp"}
    assert (
        distance(
            saved(image.convert("RGBA"), "ICO", append_images=[image.convert("1")], **options),
            scene(64, 64),
        )
        == 0
    )


@pytest.mark.parametrize(
    ("orientation", "line"),
    [(1, b"-Y 48 +X 64"), (4, b"+Y 48 +X 64"), (5, b"+X 64 -Y 48"), (8, b"+X 64 +Y 48")],
)
def test_radiance_is_read_upright_and_without_run_lengths(orientation, line):
    mantissas = (STORED[orientation](light(scene())) * 255).round().astype(np.uint8)
    stored = np.dstack([mantissas, np.full(mantissas.shape[:2], 128, np.uint8)])
    head = b"#?RGBE\n# a note\nEXPOSURE=1\nFORMAT=32-bit_rle_rgbe\n\n" + line + b"\n"
    assert distance(head + stored.tobytes(), scene()) < 2


def grouped(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    index = Index(folder / ".idx")
    assert index.add(folder).added == len(files)
    return [{file.path.name for file in group.files} for group in index.duplicates()]


def test_each_is_a_copy_of_the_same_picture_as_png(tmp_path):
    values = np.asarray(Image.fromarray(noise(12, 16)).resize((128, 96)))
    files = {f"a.{kind}": write(values) for kind, write in LOSSLESS.items()}
    files["a.png"] = saved(values, "PNG")
    assert grouped(tmp_path, files) == [set(files)]


@pytest.mark.parametrize("irreversible", [False, True])
def test_a_lossy_jpeg_2000_is_a_lesser_copy(tmp_path, irreversible):
    values = np.asarray(Image.fromarray(noise(12, 16)).resize((128, 96)))
    lossy = saved(values, "JPEG2000", irreversible=irreversible, quality_layers=[12])
    files = {"a.jp2": lossy, "b.jp2": saved(values, "JPEG2000")}
    assert grouped(tmp_path, files) == [set(files)]
    [group] = Index(tmp_path / ".idx").duplicates()
    assert group.files[0].path.name == "b.jp2"


def with_highlight(values, brightness):
    linear = light(values)
    linear[:8, :8] = brightness
    return linear


def pq_png(values, brightness):
    values = values // 2
    values[:8, :8] = brightness
    return with_chunk(saved(values, "PNG"), b"cICP", bytes([9, 16, 0, 1]))


SHOWN_ALIKE = {
    "layers": lambda it, n: psd(planes(it), layers=n),
    "selections": lambda it, n: psd(planes(np.dstack([it, it[..., n]]))),
    "faces": lambda it, n: dds(
        np.dstack([it, it[..., 0] | 255]).tobytes() + bytes([n]) * 4 * it[..., 0].size,
        28,
        it.shape[1::-1],
        count=2,
    ),
    "sizes": lambda it, n: saved(
        it, "ICO", sizes=[(96, 96), (16, 16)], append_images=[Image.new("RGB", (16, 16), 99 * n)]
    ),
    "deep samples": lambda it, n: bytes(
        imagecodecs.jpeg2k_encode((it // 2 * np.uint16(514)) + n, reversible=True)
    ),
    "highlights": lambda it, n: radiance(with_highlight(it, 5 * n)),
    "PQ highlights": lambda it, n: pq_png(it, 200 + 20 * n),
}


@pytest.mark.parametrize("difference", SHOWN_ALIKE)
def test_files_that_differ_in_what_is_not_shown_are_no_copies(tmp_path, difference):
    values = np.asarray(Image.fromarray(noise(12, 12)).resize((96, 96)))
    files = {str(n): SHOWN_ALIKE[difference](values, n) for n in (1, 2)}
    assert distance(files["1"], pixels(files["2"])) < 0.1
    assert grouped(tmp_path, files) == []


def test_pictures_that_are_not_read_are_named_and_other_files_are_not(tmp_path):
    named = {
        "IM0001": ("DICOM", bytes(128) + b"DICM\2\0\0\0UL\4\0"),
        "sky.fit": ("FITS", b"SIMPLE  =                    T"),
        "layers.xcf": ("GIMP XCF", b"gimp xcf v011\0"),
        "wall.ktx2": ("KTX", b"\xabKTX 20\xbb\r\n\x1a\n"),
        "scene.hdr": ("ENVI", b"ENVI\nsamples = 9\n"),
        "logo.svg": ("SVG", b'<?xml version="1.0"?>\n<!-- a note -->\n<svg width="9"/>'),
    }
    others = {"run.fit": b"\x0e\x10\0\0\0\0\0\0.FIT", "page.html": b"<svg/>", "zeros": bytes(999)}
    for name, data in ({name: it[1] for name, it in named.items()} | others).items():
        (tmp_path / name).write_bytes(data)
    report = Index(tmp_path / ".idx").add(tmp_path)
    assert report.ignored == len(others)
    assert {it.path.name: it.reason for it in report.skipped} == {
        name: f"{kind} is not read; convert it to PNG or TIFF" for name, (kind, _) in named.items()
    }
