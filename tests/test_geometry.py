"""The landmark tree, the matching of landmarks, and the comparison of pixels."""

from contextlib import suppress
from itertools import pairwise
from unittest import mock

import local_references as references
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import scene
from scipy import ndimage
from scipy.spatial import ConvexHull

from steerdex import DamagedIndexError
from steerdex.indexer.landmarks import tree_of
from steerdex.query import outlines
from steerdex.query.alignment import agreement_of, compare_blocks
from steerdex.query.kernels import library
from steerdex.query.overlaps import match_landmarks
from steerdex.query.scene import Probes, Scene
from steerdex.query.votes import Forest, count_votes, row_bits
from steerdex.store.landmark_tree import PADDING
from steerdex.store.records import LANDMARKS, LEAF_SEED, Column

K, FAR = 8, 200


def random_landmarks(random, rows):
    landmarks = np.zeros(rows, Column.LANDMARKS.fields)
    landmarks["codes"] = random.integers(-(2**63), 2**63, (rows, LANDMARKS))
    landmarks["places"] = random.integers(1, 256, (rows, LANDMARKS, 4))
    return landmarks


def search(tree, rows, codes, sure, doubts, probes, excluded=()):
    mask = row_bits(1000 + rows, 1000 + np.array(excluded, int))
    asked, forest = Probes(codes, sure, doubts, None, None), Forest([(tree, 1000, rows, "a file")])
    with suppress(DamagedIndexError), mock.patch("steerdex.query.votes._FARTHEST", FAR):
        return forest.nearest(asked, np.array([probes]), mask)
    return None


@pytest.mark.kernel("fill_leaves")
@pytest.mark.parametrize("rows", [0, 1, 30])
def test_each_leaf_has_the_landmarks_that_end_in_its_number_and_their_checksum(rows):
    landmarks = random_landmarks(np.random.default_rng(rows), rows)
    landmarks["places"][::2, 100:, 3] = 0
    leaves, points = tree_of([landmarks[:7], landmarks[7:]])
    row, slot = np.nonzero(landmarks["places"][..., 3])
    codes, owners = landmarks["codes"][row, slot], row << 8 | landmarks["places"][row, slot, 2]
    assert (leaves[0, 0], leaves[-1, 0]) == (0, len(codes))
    for leaf, ((start, checksum), (stop, _)) in enumerate(pairwise(leaves.tolist())):
        is_own = codes % (len(leaves) - 1) == leaf
        assert points[start:stop].tolist() == list(zip(codes[is_own], owners[is_own], strict=True))
        words = points[start:stop].view("<u4").tolist()
        assert checksum == (sum(words) + start + stop + LEAF_SEED) % 2**32


@pytest.mark.kernel("search_trees")
@pytest.mark.parametrize(
    ("rows", "probes", "crossed"), [(1, 32, 5), (30, 1, 0), (30, 2, 1), (30, 32, 5)]
)
def test_the_tree_gives_the_nearest_in_the_leaves_across_the_least_sure_splits(
    rows, probes, crossed
):
    random = np.random.default_rng(rows)
    landmarks = random_landmarks(random, rows)
    landmarks["places"][0, 100:, 3] = 0
    tree = tree_of([landmarks[:7], landmarks[7:]])
    codes, sure = random.integers(-(2**63), 2**63, (2, 50))
    doubts = random.permuted(np.tile(np.arange(24, dtype=np.uint8), (50, 1)), axis=1)
    found = search(tree, rows, codes, sure, doubts, probes, excluded=[3])

    row, slot = np.nonzero(landmarks["places"][..., 3])
    stored, angles = landmarks["codes"][row, slot], landmarks["places"][row, slot, 2]
    entries = (
        references.code_distances(codes, sure, stored).astype(int) << 48
        | (1000 + row) << 8
        | angles
    )
    for code, bits, own, nearest in zip(codes, doubts, entries, found, strict=True):
        kept = sum(1 << int(bit) for bit in bits[bits < tree.depth][crossed:])
        reached = own[((stored ^ code) & kept == 0) & (row != 3)]
        assert nearest.tolist() == [*sorted(reached), *[FAR << 48] * K][:K]


@pytest.mark.kernel()
def test_no_flipped_bit_or_zeroed_leaf_passes_a_search():
    random = np.random.default_rng(0)
    landmarks = random_landmarks(random, 2)
    tree, codes = tree_of([landmarks]), landmarks["codes"][0, :1].copy()
    everywhere = 2, codes, codes, np.arange(24, dtype=np.uint8)[None], 32
    assert tree.depth == 5
    assert search(tree, *everywhere) is not None
    assert search(tree._replace(leaves=np.zeros_like(tree.leaves)), *everywhere) is None
    for part in (tree.leaves.ravel()[:-1], tree.points[:-PADDING]):
        data = part.view(np.uint8)
        for bit in random.integers(0, 8 * len(data), 100).tolist():
            data[bit // 8] ^= 1 << bit % 8
            assert search(tree, *everywhere) is None
            data[bit // 8] ^= 1 << bit % 8


@pytest.mark.kernel("match_landmarks")
@pytest.mark.parametrize("planted", [0, 15, 200])
@pytest.mark.parametrize(("zoom", "angle", "tilt"), [(1, 0, 0), (2.5, 1, 0.05), (0.5, 4, 0.2)])
def test_a_planted_view_is_found_among_false_matches(planted, zoom, angle, tilt):
    random, stretch = np.random.default_rng(planted), 1.2
    [stored] = landmarks = random_landmarks(random, 1)
    stored["places"][:, 3] = 7 * 16
    cosine, sine = zoom * np.cos(angle), zoom * np.sin(angle)
    view = np.array([[cosine, -sine, 0.1], [sine, cosine, -0.2], [tilt, -tilt / 2, 1]])
    places = ((stored["places"][:, :2] + 0.5) / 256 - 0.5) * [stretch, 1 / stretch]
    seen = references.transformed(view, places)
    seen[planted:] = random.uniform(-zoom, zoom, (LANDMARKS - planted, 2))
    angles = 2 * np.pi * (stored["places"][:, 2] + 0.5) / 256 + angle
    angles[planted:] = random.uniform(0, 7, LANDMARKS - planted)
    table = np.c_[seen, np.cos(angles), np.sin(angles), np.full(LANDMARKS, 128 / zoom)]
    codes = stored["codes"] ^ 1 << random.integers(0, 60, LANDMARKS)
    probes = Probes(codes, None, None, None, table.astype(np.float32))
    [found], [inliers] = match_landmarks(probes, landmarks, np.array([stretch]))
    if planted:
        assert inliers == planted
        errors = references.transformed(found, places[:planted]) - seen[:planted]
        assert np.abs(errors).max() * 128 / zoom < 0.3  # pixels
    else:
        assert inliers < 5


@pytest.mark.kernel("compare_blocks")
@pytest.mark.parametrize("size", [(128, 96), (102, 128), (66, 30)])
@pytest.mark.parametrize("shift", [0, 20])
def test_blocks_are_judged_by_the_plain_formulas(size, shift):
    pixels = scene(2, size)[..., 0].copy()
    pixels[:, :24] = 90
    thumbnail = np.roll(pixels, shift, axis=1) // 2
    thumbnail[10:26, 40:60] = scene(3, (40, 40))[:16, :20, 0]
    thumbnail[-14:, shift : shift + 22] = 120
    query = Scene(pixels, size)
    view = np.array([[1, 0, -shift * query.stretch / size[0]], [0, 1, 0], [0, 0, 1]])
    warped = ndimage.shift(pixels.astype(float), (0, shift), order=0, cval=np.nan)
    expected = references.block_verdicts(warped, thumbnail, 0.5)
    assert set(expected.ravel()) >= {-2, -1, 0, 2}
    assert np.mean(compare_blocks(query, view, 1, thumbnail, query.stretch) != expected) < 0.003


@pytest.mark.kernel("share_polygon")
@given(st.floats(0.3, 3), st.floats(0, 7), st.floats(-0.4, 0.4), st.floats(0.6, 1.6))
def test_the_shared_polygon_holds_the_points_that_both_pictures_show(zoom, angle, shift, stretch):
    cosine, sine = zoom * np.cos(angle), zoom * np.sin(angle)
    view = np.array([[cosine, -sine, shift], [sine, cosine, 0], [0.1, 0, 1]])
    grid = (np.indices((200, 200)).reshape(2, -1).T + 0.5) / 200 - 0.5
    points = grid * [stretch, 1 / stretch]
    is_shown = (abs(references.transformed(view, points)) <= [0.55, 0.5 / 1.1]).all(axis=1)
    polygon, area, area_in_query = outlines.shared_part(view, stretch, 1.1)
    assert area == pytest.approx(ConvexHull(polygon).volume)
    assert area_in_query == pytest.approx(ConvexHull(references.transformed(view, polygon)).volume)
    assert area == pytest.approx(is_shown.mean(), abs=0.01)
    corners = outlines.four_corners(polygon)
    assert corners.shape == (4, 2)
    assert ConvexHull(corners).volume >= 0.63 * area


def random_verdicts(seed):
    random = np.random.default_rng(seed)
    blocks = random.choice(
        np.int8([-2, -1, 0, 2]), random.integers(1, 31, 2), p=random.dirichlet([1] * 4)
    )
    blocks[np.tri(*blocks.shape, random.integers(-30, 5), bool)] = -3
    return blocks


@pytest.mark.kernel("weigh_blocks")
@pytest.mark.parametrize("seed", range(20))
def test_verdicts_are_weighed_by_the_plain_formulas(seed):
    blocks = random_verdicts(seed)
    assert agreement_of(blocks) == pytest.approx(references.block_agreement(blocks), abs=1e-6)


@pytest.mark.kernel("mark_shared")
@pytest.mark.parametrize("seed", range(10))
def test_bars_and_runs_are_marked_as_shared(seed):
    blocks, random = random_verdicts(seed), np.random.default_rng(seed)
    luma = random.integers(0, 256, [4 * it + 6 for it in blocks.shape], np.uint8)
    luma[:7], luma[:, -14:] = random.integers(0, 5, luma.shape[1]), 3
    shared = np.empty(blocks.shape, np.uint8)
    count = library.mark_shared(blocks, *blocks.shape, luma, *luma.shape, shared)
    assert shared.tolist() == references.shared_blocks(blocks, luma).tolist()
    assert count == shared.sum()


@pytest.mark.kernel("count_votes")
@pytest.mark.parametrize(("probes", "rows"), [(1, 3), (300, 40), (1001, 10**7)])
def test_votes_are_counted_by_the_plain_formulas(probes, rows):
    random = np.random.default_rng(probes)
    owners = random.integers(rows, size=(probes, 8)) << 8 | random.integers(256, size=(probes, 8))
    nearest = np.sort(random.integers(5, 49, (probes, 8)) << 48 | owners)
    angles = random.random(probes, np.float32)
    totals = references.vote_totals(nearest, angles)
    found = [totals[row] for row in count_votes(nearest, angles, 30).tolist()]
    assert found == pytest.approx(sorted(totals.values(), reverse=True)[:30], rel=1e-4)
