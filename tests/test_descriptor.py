import numpy as np
import pytest
import references
from pictures import texture
from references import real_bands, ycbcr
from scipy.linalg import eigh, expm

from steerdex import Settings
from steerdex.indexer import symmetry
from steerdex.indexer.eigen import leading_axes
from steerdex.indexer.features import features_of
from steerdex.indexer.fit import fit, starting_fit
from steerdex.indexer.kernels import library
from steerdex.indexer.maps import (
    COLOUR_ENTRIES,
    COLOUR_KINDS,
    COLOUR_MAPS,
    LUMA_ENTRIES,
    LUMA_KINDS,
    first_map,
)
from steerdex.indexer.pyramid import Pyramid, filter_bank
from steerdex.indexer.signature import SPACES, Projection, unit_vectors
from steerdex.store.records import ENTRIES, descriptors_of, empty_columns, halves_of


def descriptor(pixels):
    return descriptors_of(features_of(pixels, Settings())["descriptors"])[0]


def test_the_table_of_maps_makes_as_many_entries_as_are_stored():
    assert LUMA_ENTRIES + COLOUR_ENTRIES == ENTRIES


PICTURES = {
    "texture": texture(1),
    "grey": texture(3, grey=True),
    "two surfaces": np.vstack([texture(0)[:50], texture(5)[50:] // 3]),
    "noise": np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8),
    "blank": np.full((128, 128, 3), (200, 30, 90), np.uint8),
}
each_picture = pytest.mark.parametrize("pixels", PICTURES.values(), ids=PICTURES)


@pytest.mark.kernel("fill_maps")
@each_picture
def test_every_map_is_its_formula_at_its_place_in_the_table(pixels):
    pyramid, maps = Pyramid(filter_bank(128, 4, 4)).fill(pixels), np.empty((67, 32, 32), "f4")
    library.fill_maps(pyramid.planes, pyramid.bands, maps)
    for kinds, expected in zip((LUMA_KINDS, COLOUR_KINDS), references.maps(pixels), strict=True):
        assert [kind.name for kind in kinds] == list(expected)
        for name, size, _ in kinds:
            found = maps[first_map(name) :][:size]
            np.testing.assert_allclose(found, expected[name], atol=2e-4, err_msg=name)


@pytest.mark.kernel("describe")
@each_picture
def test_the_descriptor_and_its_halves_are_those_of_the_plain_maps(pixels):
    record, series_error = features_of(pixels, Settings()), 0.0035
    found, expected = descriptors_of(record["descriptors"])[0], references.descriptor(pixels)
    np.testing.assert_allclose(found, expected, atol=series_error + 0.5 / 512)
    tolerance = 2 * series_error + 0.5 * record["halves"]["scale"][0]
    np.testing.assert_allclose(
        halves_of(record["halves"]), references.halves(pixels), atol=tolerance
    )


@pytest.mark.kernel("summarise")
@each_picture
def test_the_miniature_and_its_code_are_the_plain_ones_rounded(pixels):
    record, (y, *chromas) = features_of(pixels, Settings()), ycbcr(pixels)
    luma, tint = references.miniature(y, 32), [references.miniature(it, 8) for it in chromas]
    np.testing.assert_allclose(record["miniatures"]["luma"][0], luma, atol=0.501)
    np.testing.assert_allclose(record["miniatures"]["tint"][0], tint, atol=0.501)
    np.testing.assert_allclose(record["codes"]["code"][0], references.copy_code(luma), atol=0.6)


@pytest.mark.kernel("project")
@pytest.mark.parametrize("entries", [ENTRIES, LUMA_ENTRIES])
@pytest.mark.parametrize("count", [1, 37])
def test_signatures_are_the_plain_projection_rounded(entries, count):
    random, rows = np.random.default_rng(0), empty_columns(Settings(), count)["descriptors"]
    rows["descriptor"] = random.integers(-2000, 2000, (count, ENTRIES))
    mean = random.normal(size=entries).astype(np.float32)
    axes = random.normal(0, 0.002, (entries, 127)).astype(np.float16)
    found = Projection(mean, np.pad(axes, ((0, 0), (0, 1)))).signatures(rows)
    expected = references.signatures(rows["descriptor"] / 512, mean, axes)
    np.testing.assert_allclose(found, expected, atol=0.501)


def test_it_is_the_logarithm_of_the_maps_covariance_and_twice_their_means():
    pixels = texture(4) // 2 + np.linspace(0, 120, 128).astype(np.uint8)[:, None, None]
    entries, (rows, columns) = descriptor(pixels)[LUMA_ENTRIES:], np.triu_indices(COLOUR_MAPS)
    logarithm = np.zeros((COLOUR_MAPS, COLOUR_MAPS))
    upper = entries[: len(rows)] / np.where(rows == columns, 1, np.sqrt(2))
    logarithm[rows, columns] = logarithm[columns, rows] = upper
    y, cb, cr = (plane.reshape(32, 4, 32, 4).mean(axis=(1, 3)).ravel() for plane in ycbcr(pixels))
    maps = np.stack([y / 32, cb / 32, cr / 32, 6 * cb / (y + 16), 6 * cr / (y + 16)])
    expected = np.cov(maps, bias=True) + 0.003 * np.eye(5)
    np.testing.assert_allclose(expm(logarithm)[:5, :5], expected, rtol=0.01, atol=1e-3)
    np.testing.assert_allclose(entries[len(rows) :][:5], 2 * maps.mean(axis=1), atol=2e-3)


def test_the_halves_tell_top_from_bottom_and_left_from_right():
    stacked = np.vstack([texture(0)[:64], texture(1)[:64]])
    for pixels, differing in ((stacked, 0), (stacked.swapaxes(0, 1), 1)):
        lengths = np.linalg.norm(halves_of(features_of(pixels, Settings())["halves"]), axis=1)
        assert lengths[differing] > 2 * lengths[1 - differing]


@pytest.mark.parametrize(
    ("directions", "change"),
    [
        (symmetry.QUARTER_TURN, np.rot90),
        (symmetry.MIRROR, np.fliplr),
        (symmetry.TRANSPOSE, lambda pixels: pixels.swapaxes(0, 1)),
    ],
)
def test_turning_a_picture_reorders_its_descriptor(directions, change):
    pixels = texture(1)
    plain, turned = descriptor(pixels), descriptor(change(pixels))
    reordered = plain[symmetry.reordering(directions)]
    assert np.linalg.norm(reordered - turned) < 0.4 * np.linalg.norm(plain - turned)


def test_the_front_of_the_descriptor_does_not_see_colour():
    pixels = texture(6)
    grey = ycbcr(pixels)[0].round().astype(np.uint8)
    gaps = np.abs(descriptor(pixels) - descriptor(grey))
    assert gaps[:LUMA_ENTRIES].max() < 0.1 < 1 < gaps[LUMA_ENTRIES:].max()


@pytest.mark.kernel("summarise")
def test_the_moments_are_those_of_the_red_green_and_blue_bands():
    pixels = texture(2)
    bands = [real_bands(pixels[..., colour].astype(float), 2) for colour in range(3)]
    expected = [
        [[(np.abs(band).mean(), band.std()) for band in colour[level]] for colour in bands]
        for level in range(2)
    ]
    moments = features_of(pixels, Settings())["moments"]["moments"][0]
    np.testing.assert_allclose(moments, expected, rtol=1e-3)


def test_the_shipped_starting_fit_is_what_the_code_would_fit_now():
    nothing = empty_columns(Settings(), 0)
    rows = np.concatenate([features_of(texture(it), Settings())["descriptors"] for it in range(8)])
    fits = starting_fit(), fit(nothing["descriptors"], nothing["halves"])
    for space in SPACES:
        shipped, fresh = (unit_vectors(it[space].signatures(rows)) for it in fits)
        np.testing.assert_allclose(shipped @ shipped.T, fresh @ fresh.T, atol=0.03)


@pytest.mark.parametrize("rank", [0, 1, 30, 400])
def test_the_leading_axes_are_those_that_lapack_finds(rank):
    random = np.random.default_rng(rank)
    spread = random.standard_normal((rank, 500)) * 1000 / np.arange(1, rank + 1)[:, None]
    noise = random.standard_normal((2000, 500)) * np.linspace(0.1, 3, 500)
    variation, nuisance = spread.T @ spread, noise.T @ noise / 2000
    axes = leading_axes(variation.astype("f4"), nuisance.astype("f4"), 60, rounds=6)
    np.testing.assert_allclose(axes.T @ nuisance @ axes, np.eye(60), atol=1e-3)
    expected = eigh(variation, nuisance, eigvals_only=True)[:-61:-1]
    found = np.diag(axes.T @ variation @ axes)
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-6 * expected[0])
