"""The kernels behind `outliers --good`, against plain numpy and SciPy."""

import numpy as np
import pytest
from local_references import responses
from pictures import texture
from scipy.spatial import cKDTree

from steerdex.analysis.defects.banks import Bank
from steerdex.indexer.cells import ENERGIES, cell_grids
from steerdex.indexer.kernels import library


@pytest.mark.kernel("cell_energies")
@pytest.mark.parametrize("shape", [(8, 8), (12, 64), (40, 100)])
def test_the_energies_are_those_of_steered_derivatives(shape):
    height, width = shape
    padded = np.random.default_rng(0).normal(size=(height, width + -width % 16)).astype(np.float32)
    found = np.empty((ENERGIES, height // 4, 32 if width > 64 else 16), np.float32)
    library.cell_energies(padded, height, width, found)
    gradient, laplacian, saddle = responses(padded[:, :width].astype(float), 0.8)
    expected = []
    for turn in np.exp(-1j * np.pi * np.arange(4) / 4):
        bend = (laplacian + (saddle * turn**2).real) / 2
        expected += [(gradient * turn).real, bend.clip(min=0), bend.clip(max=0)]
    expected = np.square(expected).reshape(ENERGIES, height // 4, 4, width // 4, 4).mean((2, 4))
    np.testing.assert_allclose(found[..., : width // 4], expected, atol=1e-5)


@pytest.mark.kernel("nearest_cells")
@pytest.mark.parametrize(("count", "length", "size"), [(64, 1, 1), (64, 15, 2), (192, 15, 301)])
def test_the_nearest_point_is_that_of_a_kd_tree(count, length, size):
    random = np.random.default_rng(size)
    cells, axes, points = (
        random.normal(size=it).astype(np.float32)
        for it in ((length, count), (length, length), (size, length))
    )
    rows, found = np.c_[-2 * points, np.square(points).sum(1)], np.empty(count, np.float32)
    library.nearest_cells(cells, count, length, axes, rows, size, found)
    np.testing.assert_allclose(found, cKDTree(points).query((axes @ cells).T)[0], atol=2e-3)


@pytest.mark.kernel("cell_energies")
@pytest.mark.parametrize("size", [(16, 16), (301, 17), (90, 131)])
def test_the_grids_of_any_frame_are_finite(size):
    grids = cell_grids(texture(0, size=size), size[::-1], 3)
    assert len(grids) == 4
    assert all(np.isfinite(it).all() for it in grids)


def test_a_bank_keeps_rare_cells_but_not_for_the_frame_that_is_left_out():
    grids = list(np.random.default_rng(0).normal(size=(4, 3, 100, 100)).astype(np.float32))
    grids[2][:, 50, 50] = 20
    bank = Bank(grids)
    assert bank.distances(grids[2])[50, 50] < 0.1
    assert bank.distances(grids[2], np.arange(4) == 2)[50, 50] > 20
