"""The leading solutions of a generalised eigenproblem, by matrix products alone.

LAPACK's own solver spends its time in steps that no second core speeds up, and importing it from
SciPy takes as long again.
"""

import numpy as np

_SPARE = 1.5  # times as many vectors as are wanted, so that the last of those converges too
_SHIFT = 0.4  # of the least eigenvalue that is kept
_FLOOR = 1e-5  # of the largest
_SMALLEST_BLOCK = 96


def leading_axes(
    variation: np.ndarray, nuisance: np.ndarray, count: int, rounds: int
) -> np.ndarray:
    """The axes along which `variation` is largest for a unit of `nuisance`, largest first.

    Both are symmetric, and `nuisance` is positive definite. This is subspace iteration.
    """
    whitener, shape = _whitener(nuisance), (len(nuisance), int(_SPARE * count))
    basis, shift = np.random.default_rng(0).standard_normal(shape, np.float32), 0.0
    for number in range(rounds):
        image = whitener @ (variation @ (whitener.T @ basis))
        if number > 1:  # Nearer to 0, the eigenvalues that are to fade do so faster.
            shift = _SHIFT * float(np.einsum("ij,ij->j", basis, image).min())
        # Blank pictures vary along few axes or none, and the other vectors must not vanish.
        floor = _FLOOR * (float(np.linalg.norm(image)) + 1)
        basis = _orthonormal(image + (floor - shift) * basis)
    axes = whitener.T @ basis
    _, turn = np.linalg.eigh(axes.T @ (variation @ axes))
    return axes @ turn[:, : -count - 1 : -1]


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    wide = vectors.astype(np.float64)
    products = wide.T @ wide
    products[np.diag_indices(len(products))] *= 1 + 1e-12  # so that rounding leaves it positive
    return (wide @ _whitener(products).T).astype(np.float32)


def _whitener(scatter: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor, by halves."""
    if len(scatter) <= _SMALLEST_BLOCK:
        return np.linalg.inv(np.linalg.cholesky(scatter))
    half, out = len(scatter) // 2, np.zeros_like(scatter)
    out[:half, :half] = first = _whitener(scatter[:half, :half])
    coupling = scatter[half:, :half] @ first.T
    out[half:, half:] = second = _whitener(scatter[half:, half:] - coupling @ coupling.T)
    out[half:, :half] = -(second @ (coupling @ first))
    return out
