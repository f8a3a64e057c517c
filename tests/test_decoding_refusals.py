import struct
import subprocess
import sys
import warnings

import imagecodecs
import numpy as np
import pytest
from picture_files import (
    distance,
    exr,
    icc_profile,
    noise,
    pixels,
    png_chunk,
    raw_file,
    saved,
    scene,
    tiff,
)
from PIL import Image

from steerdex.indexer.decoding import MAX_PIXELS, decode
from steerdex.store.errors import MissingDecoderError, PictureError

HUGE = 60000
KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "GIF", "BMP", "PPM", "TGA"]
FILES = {kind: lambda kind=kind: saved(noise(), kind) for kind in KINDS} | {
    "deep PNG": lambda: imagecodecs.png_encode(noise() * np.uint16(257)),
    "JPEG in TIFF": lambda: tiff(noise(), compression="jpeg"),
    "EXR": lambda: exr({"RGB": noise().astype(np.float32)}),
    "DNG": lambda: raw_file(noise(96, 128)),
}


def patched(data, landmark, offset, layout, *values):
    result = bytearray(data)
    struct.pack_into(layout, result, data.index(landmark) + offset, *values)
    return bytes(result)


def huge_tiff(data, width, height):
    for tag, side in (256, width), (257, height):
        data = patched(data, struct.pack("<HHII", tag, 4, 1, side), 8, "<I", HUGE)
    return data


CLAIM_HUGE_SIZE = {
    "JPEG": lambda data: patched(data, b"\xff\xc0", 5, ">HH", HUGE, HUGE),
    "PNG": lambda data: (
        data[:8] + png_chunk(b"IHDR", struct.pack(">II", HUGE, HUGE) + data[24:29]) + data[33:]
    ),
    "WEBP": lambda data: patched(data, b"VP8 ", 0, "<4s8x6s", b"VP8X", b"\xff" * 6),
    "TIFF": lambda data: huge_tiff(data, 64, 48),
    "AVIF": lambda data: patched(data, b"ispe", 8, ">II", HUGE, HUGE),
    "HEIF": lambda data: patched(data, b"ispe", 8, ">II", HUGE, HUGE),
    "JXL": lambda data: patched(data, b"\xff\x0a", 2, "<Q", 3 << 1 | HUGE << 3 | 1 << 33),
    "GIF": lambda data: patched(data, b"GIF", 6, "<HH", HUGE, HUGE),
    "BMP": lambda data: patched(data, b"BM", 18, "<ii", HUGE, HUGE),
    "PPM": lambda data: data.replace(b"64 48", b"%d %d" % (HUGE, HUGE), 1),
    "TGA": lambda data: patched(data, b"", 12, "<HH", HUGE, HUGE),
    "EXR": lambda data: patched(data, b"dataWindow", 29, "<ii", HUGE, HUGE),
    "DNG": lambda data: huge_tiff(data, 128, 96),
}


def reason(source):
    with pytest.raises(PictureError) as caught:
        pixels(source)
    return str(caught.value)


def file_of(kind):
    if kind == "DNG":
        pytest.importorskip("rawpy")
    return FILES[kind]()


@pytest.mark.parametrize("kind", CLAIM_HUGE_SIZE)
def test_an_absurd_size_is_refused_from_the_header(kind):
    assert reason(CLAIM_HUGE_SIZE[kind](file_of(kind))) == "larger than 268 megapixels"


def test_the_limit_is_ours_and_not_pillows(monkeypatch):
    assert MAX_PIXELS >= 250_000_000
    files = [file_of(kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "BMP", "GIF")]
    files.append(saved(noise(), "WEBP", save_all=True, append_images=[Image.fromarray(scene())]))
    expected = list(map(pixels, files))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    for data, usual in zip(files, expected, strict=True):
        assert distance(data, usual) < 1
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("kind", FILES)
def test_a_file_cut_short_is_refused_in_silence(kind, capfd, caplog, recwarn):
    data = file_of(kind)
    for length in 20, len(data) // 2, len(data) * 9 // 10:
        assert not any(map(str.isdigit, reason(data[:length])))
    assert (capfd.readouterr(), caplog.records, list(recwarn)) == (("", ""), [], [])


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind not in ("EXR", "DNG")])
def test_a_damaged_file_is_read_or_refused_in_silence(kind, capfd, caplog, recwarn):
    data = file_of(kind)
    random = np.random.default_rng(0)
    for _ in range(20):
        damaged = bytearray(data)
        damaged[random.integers(min(len(data), 600))] ^= 1 << random.integers(3)
        try:
            with decode(bytes(damaged)):
                pass
        except PictureError:
            pass
    assert (capfd.readouterr(), caplog.records, list(recwarn)) == (("", ""), [], [])


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP", "PPM", "TGA"])
def test_a_file_cut_in_its_pixels_is_said_to_be_cut_short(kind):
    data = file_of(kind)
    assert reason(data[: len(data) // 2]) == "file is cut short"


def test_a_whole_file_with_unsound_pixels_is_said_to_be_damaged():
    gif = saved(noise(), "GIF")
    assert reason(gif[:-1000] + b"\xff" * 1000) == "damaged or unsupported GIF file"
    png = saved(Image.fromarray(noise()).convert("P"), "PNG")
    assert reason(png.replace(b"PLTE", b"none")) == "damaged or unsupported PNG file"


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_decoder_that_runs_out_of_memory_does_not_blame_the_file():
    program = """
import pathlib, resource, sys
from steerdex.indexer.decoding import decode, jpeg
data = sys.stdin.buffer.read()
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**23, used + 2**23))
try:
    with decode(data, 100):
        pass
except Exception as error:
    print(type(error).__name__)
"""
    # The reduced picture fits, but not the 32 MB of coefficients that libjpeg keeps.
    data = saved(Image.new("L", (4000, 4000)), "JPEG", progressive=True)
    answer = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert answer.strip() == b"ResourceError"


JPEG_OPTIONS = [{}, {"progressive": True}, {"optimize": True}, {"restart_marker_blocks": 2}]


@pytest.mark.parametrize("options", JPEG_OPTIONS, ids=str)
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(options):
    data = saved(noise(), "JPEG", **options)
    for variant in data[:-2], data[:-1], data + b"a trailer":
        assert distance(variant, pixels(data)) == 0


@pytest.mark.parametrize("options", JPEG_OPTIONS, ids=str)
def test_a_jpeg_cut_anywhere_is_refused(options):
    data = saved(noise(), "JPEG", **options)
    before_markers = [at for at in range(4, len(data) - 4) if data[at] == 0xFF and data[at + 1]]
    for length in *range(4, len(data) - 4, 41), *before_markers:
        assert reason(data[:length]) == "file is cut short"
    assert reason(data[:-300] + bytes(4096)) == "file is cut short"


@pytest.mark.parametrize(
    "source",
    [
        b"",
        b"plain text, and long enough to be a header",
        b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
        np.zeros(5),
        np.zeros((0, 5)),
        np.zeros((3, 9, 9)),
        np.zeros((9, 9), complex),
        Image.new("RGB", (0, 0)),
        "photo.jpg",
    ],
)
def test_what_is_not_a_picture_is_refused(source):
    assert reason(source)


@pytest.mark.parametrize(
    ("make", "module", "extra"),
    [
        (FILES["HEIF"], "pillow_heif", "heic"),
        (FILES["JXL"], "pillow_jxl", "jxl"),
        (FILES["EXR"], "OpenEXR", "exr"),
        (FILES["DNG"], "rawpy", "raw"),
        (lambda: raw_file(scene(), is_dng=False), "rawpy", "raw"),
        (lambda: patched(tiff(scene()), b"II", 8, "3s", b"CR\2"), "rawpy", "raw"),
    ],
)
def test_a_missing_decoder_is_named_by_its_extra(make, module, extra, monkeypatch):
    data = make()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingDecoderError, match=rf"steerdex\[{extra}\]"):
        pixels(data)


def test_the_callers_own_errors_and_warnings_pass_through():
    with pytest.warns(UserWarning), pytest.raises(KeyError), decode(scene()):
        warnings.warn("the caller's", stacklevel=1)
        raise KeyError


def test_plain_files_import_no_other_decoder(tmp_path):
    for kind in "JPEG", "PNG":
        (tmp_path / kind).write_bytes(saved(scene(), kind, icc_profile=icc_profile()))
    program = """
import pathlib, sys, numpy, steerdex
before = set(sys.modules)
from steerdex.indexer.decoding import decode
for path in pathlib.Path(sys.argv[1]).iterdir():
    with decode(path.read_bytes()):
        pass
allowed = {"steerdex", "PIL", *sys.stdlib_module_names}
print([name for name in set(sys.modules) - before if name.split(".")[0] not in allowed])
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]).strip() == b"[]"
