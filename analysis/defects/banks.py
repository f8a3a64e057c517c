"""The good cells of one size, and the distance from any cell to the nearest of them."""

from collections.abc import Sequence

import numpy as np

from steerdex.indexer.kernels import library

_BLOCK = 64  # the kernel takes cells in such runs
_PAIRS = 16_000_000  # of a frame's cell and a bank's: this sets the time that a frame takes
_ROUGH_SIZE, _SMALLEST_SIZE, _LARGEST_SIZE = 512, 1024, 6144
_CANDIDATES = 40_000  # good cells, from which a bank is chosen
# Whitening trusts the covariance this much less, since neighbouring directions nearly repeat.
_SHRINKAGE = 0.2
_LEAST_SPREAD = 0.03  # about a quarter of a grey level, for what never varies in good frames
_ROUNDS = 4  # of adding the cells that are farthest from the bank so far
_JITTER = 0.5  # keeps one round's cells from all being alike


class Bank:
    """Half is a random sample. The other half covers rare cells, as PatchCore's coreset does."""

    def __init__(self, grids: Sequence[np.ndarray], *, rough: bool = False) -> None:
        """A `rough` bank is small and all random, so it seldom holds any cell of a defect."""
        affordable = int(_PAIRS / np.mean([it[0].size for it in grids]))
        size = _ROUGH_SIZE if rough else min(max(affordable, _SMALLEST_SIZE), _LARGEST_SIZE)
        random = np.random.default_rng(0)
        cells, owners = _sample(grids, random)
        self._mean = cells.mean(axis=1, keepdims=True)
        self._axes = _whitening(cells)
        points = (self._axes @ (cells - self._mean)).T
        rows = np.column_stack([-2 * points, np.square(points).sum(axis=1)])
        kept = np.arange(min(size, len(rows)))
        if not rough and len(rows) > size:
            kept = added = kept[: size // 2]
            gaps = np.full(len(rows), np.inf)
            for _ in range(_ROUNDS):
                gaps = np.minimum(gaps, self._nearest(cells, rows[added]))
                order = np.argsort(-gaps * random.uniform(1 - _JITTER, 1, len(gaps)))
                added = order[: size // 2 // _ROUNDS]
                kept = np.concatenate([kept, added])
        self._rows, self._owners = rows[kept], owners[kept]

    def distances(self, grid: np.ndarray, without: np.ndarray | None = None) -> np.ndarray:
        """For each cell of a grid, leaving out the cells of the frames that `without` marks."""
        rows = self._rows if without is None else self._rows[~without[self._owners]]
        return self._nearest(grid.reshape(len(grid), -1), rows).reshape(grid.shape[1:])

    def _nearest(self, cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
        length, count = cells.shape
        centred = np.zeros((length, count + -count % _BLOCK), np.float32)
        np.subtract(cells, self._mean, out=centred[:, :count])
        out = np.empty(centred.shape[1], np.float32)
        library.nearest_cells(centred, len(out), length, self._axes, rows, len(rows), out)
        return out[:count]


def _sample(
    grids: Sequence[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cells as columns, and their frames' numbers. Each frame has a like share of any first few."""
    parts, owners, ranks = [], [], []
    for owner, grid in enumerate(grids):
        cells = grid.reshape(len(grid), -1)
        count = min(cells.shape[1], _CANDIDATES // len(grids))
        parts.append(cells[:, random.choice(cells.shape[1], count, replace=False)])
        owners.append(np.full(count, owner))
        ranks.append(np.arange(count) / count)
    order = np.argsort(np.concatenate(ranks), kind="stable")
    return np.concatenate(parts, axis=1)[:, order], np.concatenate(owners)[order]


def _whitening(cells: np.ndarray) -> np.ndarray:
    covariance = np.cov(cells)
    diagonal = np.diag(_SHRINKAGE * covariance.diagonal() + _LEAST_SPREAD**2)
    variances, axes = np.linalg.eigh((1 - _SHRINKAGE) * covariance + diagonal)
    return np.ascontiguousarray((axes / np.sqrt(variances)).T, np.float32)
