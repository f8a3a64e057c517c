"""The ladder, and the grain and landmarks that are read from it."""

import local_references as references
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import scene, texture
from PIL import Image
from scipy.spatial import cKDTree

from steerdex.indexer.features import features_of
from steerdex.indexer.ladder import Ladder, rung_shapes
from steerdex.indexer.landmarks import find_landmarks, neighborhoods_of, pack_bits
from steerdex.indexer.learned import fixed_projection
from steerdex.indexer.tolerant import grain_of
from steerdex.query.scene import Scene
from steerdex.store.records import LANDMARKS
from steerdex.store.settings import Settings

PICTURES = {
    "large": scene(0, (400, 290)),
    "odd": texture(1, size=(131, 77)),
    "grey": texture(2, size=(64, 90))[..., 0],
    "narrow": texture(3, size=(11, 300)),
}


def ladder_of(pixels, rungs=4):
    return Ladder(pixels, rung_shapes(pixels.shape[:2], pixels.shape[1::-1], 256, 2, rungs))


def planes_of(ladder):
    return [ladder.plane(at)[:h, :w].astype(float) for at, (h, w) in enumerate(ladder.shapes)]


@pytest.mark.kernel("build_ladder")
@pytest.mark.parametrize("name", PICTURES)
def test_the_rungs_are_what_pillow_makes_of_the_luma(name):
    ladder = ladder_of(PICTURES[name])
    expected = references.ladder(PICTURES[name], ladder.shapes.tolist())
    for found, plane in zip(planes_of(ladder), expected, strict=True):
        np.testing.assert_allclose(found, plane, atol=1e-3)


@pytest.mark.kernel("describe_grain")
@pytest.mark.parametrize("name", PICTURES)
def test_the_grain_is_that_of_the_plain_formulas(name):
    ladder = ladder_of(PICTURES[name])
    expected = list(map(references.grain, planes_of(ladder)))
    np.testing.assert_allclose(grain_of(ladder), expected, atol=0.02)


@pytest.mark.parametrize("turn", Image.Transpose)
def test_the_grain_cannot_see_a_quarter_turn_or_a_mirror(turn):
    pixels = texture(4, size=(128, 96))
    before, after = (
        ladder_of(np.asarray(it), 1) for it in (pixels, Image.fromarray(pixels).transpose(turn))
    )
    np.testing.assert_allclose(grain_of(after), grain_of(before), atol=0.01)


@pytest.mark.kernel("find_landmarks")
@pytest.mark.parametrize("name", ["large", "odd", "grey"])
def test_landmarks_are_those_of_the_plain_formulas(name):
    ladder = ladder_of(PICTURES[name], 2)
    places, neighborhoods = neighborhoods_of(ladder, [0, 25])
    plane = planes_of(ladder)[1]
    pixels, expected = places[:, :2] * plane.shape[::-1] - 0.5, references.spots(plane, 25)
    assert len(pixels) == len(expected) > 15
    assert cKDTree(pixels).query(expected)[0].max() < 1e-3
    np.testing.assert_allclose(places[:, 3], np.sqrt(plane.size), rtol=1e-6)
    for (x, y), turns, found in zip(pixels, places[:, 2], neighborhoods, strict=True):
        histogram = references.direction_histogram(plane, x, y)
        assert histogram[round(64 * turns)] == pytest.approx(histogram.max(), rel=1e-3)
        expected = references.neighborhood(plane, x, y, 2 * np.pi * turns)
        np.testing.assert_allclose(found**2, expected**2, atol=1e-4)


@pytest.mark.kernel("transform_rows")
@pytest.mark.parametrize("name", ["grain", "colour", "landmarks"])
@pytest.mark.parametrize("count", [1, 35])
def test_a_fixed_projection_is_a_matrix_product(name, count):
    mean, axes, length = projection = fixed_projection(name)
    rows = np.random.default_rng(0).normal(size=(count, len(mean))).astype(np.float32)
    expected = (rows.astype(float) - mean) @ axes[:, :length]
    np.testing.assert_allclose(projection.apply(rows), expected, atol=1e-5 * abs(expected).max())


@pytest.mark.kernel("pack_tolerant", "pack_landmarks")
@pytest.mark.parametrize("name", ["odd", "grey", "narrow"])
def test_a_record_holds_its_grain_and_landmarks_rounded(name):
    def at_length(vectors):
        return 127 * vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    record, ladder = features_of(PICTURES[name], Settings()), ladder_of(PICTURES[name])
    [zooms], [signature] = record["zooms"]["grain"], record["tolerant"]["signature"]
    grain = at_length(fixed_projection("grain").apply(grain_of(ladder)))
    assert zooms == pytest.approx(grain.take(range(4), axis=0, mode="clip"), abs=0.501)
    assert signature[:112] == pytest.approx(at_length(zooms[: len(grain)].sum(axis=0)), abs=0.501)
    lengths = [np.linalg.norm(it) for it in np.split(signature[112:], [13])]
    assert lengths == pytest.approx([127 / 2**0.5] * 2, abs=2)

    places, coordinates = find_landmarks(ladder, [112, 70, 42][: len(ladder.shapes)])
    [stored], count = record["landmarks"], len(places)
    assert stored["codes"][:count].tolist() == pack_bits(coordinates > 0).tolist()
    expected = np.c_[np.floor(256 * places[:, :3]), np.rint(16 * np.log2(places[:, 3]))]
    assert stored["places"][:count].tolist() == expected.tolist()
    assert not stored["places"][count:].any()


def test_mirrored_probes_are_the_probes_of_the_mirror_image():
    pixels = scene(1, (128, 96))
    derived, real = Scene(pixels, (128, 96)).probes[1], Scene(pixels[:, ::-1], (128, 96)).probes[0]
    gaps, nearest = cKDTree(real.places).query(derived.places)
    assert np.mean(is_found := gaps < 1e-3) > 0.8
    differing = (derived.codes ^ real.codes[nearest]).view(np.uint64)
    assert np.bitwise_count(differing[is_found]).mean() < 0.5


@pytest.mark.parametrize("pixels", [texture(0, size=(400, 300)), np.zeros((300, 400), np.uint8)])
def test_a_record_holds_as_many_landmarks_as_its_picture_has(pixels):
    sizes = features_of(pixels, Settings())["landmarks"]["places"][0, :, 3]
    assert np.count_nonzero(sizes) == (LANDMARKS if pixels.any() else 0)


@pytest.mark.kernel()
@settings(max_examples=40)
@given(st.integers(1, 70), st.sampled_from([1, 2, 15, 16, 17, 33, 64, 700]), st.booleans())
def test_a_picture_of_any_shape_is_described_within_its_memory(height, width, is_upright):
    shape = (width, height) if is_upright else (height, width)
    pixels = np.random.default_rng(height).integers(0, 256, (*shape, 3), np.uint8)
    zooms = features_of(pixels, Settings())["zooms"]["grain"][0]
    np.testing.assert_allclose(np.linalg.norm(zooms.astype(float), axis=1), 127, atol=2)
    assert np.isfinite(Scene(pixels, shape[::-1]).probes[0].places).all()
