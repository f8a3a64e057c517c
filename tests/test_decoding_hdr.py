import io
import struct

import imagecodecs
import numpy as np
import pytest
from picture_files import distance, exr, icc_profile, light, pixels, saved, scene, with_chunk

PQ, HLG, SRGB = 16, 18, 13
BT709, BT2020, P3 = 1, 9, 12
# From linear sRGB: the matrix of ITU-R BT.2087, and that of Display P3.
MATRICES = {
    BT709: np.eye(3),
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    P3: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def signal(linear, transfer, primaries=BT2020):
    """The encoding direction of ITU-R BT.2100, with 1 as 203 cd/m²."""
    linear = linear @ np.transpose(MATRICES[primaries])
    if transfer == PQ:
        power = (linear * 0.0203) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == HLG:
        shown = linear * 0.203
        luminance = np.maximum(shown @ [0.2627, 0.6780, 0.0593], 1e-9)[..., None]
        seen = shown * luminance ** (-0.2 / 1.2)
        high = 0.17883277 * np.log(np.maximum(12 * seen - 0.28466892, 1e-9)) + 0.55991073
        return np.where(seen <= 1 / 12, np.sqrt(3 * seen), high)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def coded(values, kind, transfer, primaries=BT2020):
    name, bits = kind.split()[0], int(kind.split()[1])
    stored = np.rint(values * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    if name == "PNG":
        codes = bytes([primaries, transfer, 0, 1])
        return with_chunk(imagecodecs.png_encode(stored), b"cICP", codes)
    if name == "AVIF":
        options = {"bitspersample": bits, "primaries": primaries, "transfer": transfer, "speed": 10}
        return bytes(imagecodecs.avif_encode(stored, 100, **options))
    file, size = io.BytesIO(), stored.shape[1::-1]
    mode = "RGBA"[: stored.shape[2]] + ";16"
    heif = pytest.importorskip("pillow_heif").from_bytes(mode, size, (stored << 6).tobytes())
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
    heif.save(file, quality=-1, chroma=444, matrix_coefficients=0, save_nclx_profile=True, **codes)
    return file.getvalue()


KINDS = ["AVIF 10", "AVIF 12", "HEIC 10", "PNG 16"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("transfer", "primaries"), [(PQ, BT2020), (PQ, P3), (PQ, BT709), (HLG, BT2020), (SRGB, P3)]
)
def test_the_stated_curve_and_primaries_are_applied(kind, transfer, primaries):
    data = coded(signal(light(scene()), transfer, primaries), kind, transfer, primaries)
    assert distance(data, scene()) < 0.7


@pytest.mark.parametrize("kind", [*KINDS, "AVIF 8", "PNG 8"])
@pytest.mark.parametrize(("transfer", "grey", "white"), [(PQ, 0.38, 0.5807), (HLG, 0.38, 0.75)])
def test_the_reference_levels_of_broadcasters_are_met(kind, transfer, grey, white):
    """ITU-R BT.2408 gives them for 26 and 203 cd/m². The first is level 100 of sRGB."""
    values = np.repeat([0, grey, white, 1], 16)[None, :, None] * np.ones((16, 1, 3))
    np.testing.assert_allclose(
        pixels(coded(values, kind, transfer))[8, 8::16, 1], [0, 100, 255, 255], atol=2
    )


@pytest.mark.parametrize("kind", KINDS)
def test_highlights_and_alpha_change_nothing_else(kind):
    linear, alpha, expected = light(scene()), np.ones((48, 64)), scene()
    linear[:16], alpha[:, :8] = 20, 0
    expected[:16] = expected[:, :8] = 255
    assert distance(coded(np.dstack([signal(linear, PQ), alpha]), kind, PQ), expected) < 0.7


def test_a_png_of_narrow_range_is_expanded():
    stored = np.rint(256 * (16 + 219 * signal(light(scene()), PQ))).astype(np.uint16)
    data = with_chunk(imagecodecs.png_encode(stored), b"cICP", bytes([BT2020, PQ, 0, 0]))
    assert distance(data, scene()) < 4


def test_codes_in_a_profile_count_where_there_are_no_others():
    profile = bytearray(icc_profile())
    profile[132:144] = struct.pack(">4sII", b"cicp", len(profile), 12)
    profile += b"cicp\0\0\0\0" + bytes([BT2020, PQ, 0, 1])
    stored = np.rint(255 * signal(light(scene()), PQ)).astype(np.uint8)
    assert distance(saved(stored, "PNG", icc_profile=bytes(profile)), scene()) < 2


def test_hdr_in_jpeg_xl_is_applied():
    pytest.importorskip("pillow_jxl")
    # One colour as PQ, by `cjxl -d 0 -x color_space=RGB_D65_202_Rel_PeQ`.
    data = bytes.fromhex(
        "ff0a4104fc00e4d1230e07000000800802010068004b188b154282040e5e20028075f485b8c21000"
        "00000000000000"
    )
    assert distance(data, np.full((8, 8, 3), (200, 100, 50))) == 0


@pytest.mark.parametrize(("colour", "alpha"), [("f2", "f4"), ("f4", "f2")])
@pytest.mark.parametrize("prefix", ["", "View.Combined."])
def test_an_exr_may_mix_half_and_float(colour, alpha, prefix):
    share, expected = np.ones((48, 64), alpha), scene()
    share[:, :8], expected[:, :8] = 0, 255
    values = (light(scene()) * share[..., None]).astype(colour)
    channels = {prefix + name: values[..., k] for k, name in enumerate("RGB")}
    others = {f"Albedo.{name}": share for name in "RGB"}
    assert distance(exr(channels | others | {prefix + "A": share}), expected) < 0.1
