"""What comparing two records takes, whether one is a query or both are stored."""

import numpy as np

from steerdex.query.shortlist import FULL_SCORE
from steerdex.store.records import ZOOMS

# A pair of zooms counts half by itself, and half by all pairs that are as far apart.
_SHIFTS = np.subtract.outer(range(ZOOMS), range(ZOOMS)).ravel()
_ALIKE = np.equal.outer(_SHIFTS, _SHIFTS)
_PARTS = 24  # With whole weights the products are exact, in whatever order they are summed.
_ZOOM_MIX = np.rint(_PARTS / 2 * (np.eye(ZOOMS**2) + _ALIKE / _ALIKE.sum(axis=0))).astype("f4")

_BLANK_DETAIL = 0.01
_GREY_TINT = 1  # level of chroma that rounding can leave in a grey picture
_GREY_IMBALANCE = 0.02  # between the detail in R, G and B


def grain_gaps(products: np.ndarray) -> np.ndarray:
    """d² at the zooms that agree best, from the dot products (..., ZOOMS²) of two records."""
    best = (_ZOOM_MIX.T @ products.swapaxes(-1, -2)).max(axis=-2)  # far faster than along the last
    return np.maximum(2 - 2 * (best / (_PARTS * FULL_SCORE)), 0)


def are_grey(moments: np.ndarray, tints: np.ndarray) -> np.ndarray:
    """For rows of the "moments" column, and their miniatures' tints."""
    detail = moments["moments"].sum(axis=(1, 3, 4))
    is_balanced = np.ptp(detail, axis=1) <= _GREY_IMBALANCE * detail.max(axis=1)
    is_untinted = ((tints >= -_GREY_TINT) & (tints <= _GREY_TINT)).all(axis=(1, 2, 3))
    # A blank picture has nothing but its colour to be matched by.
    return is_untinted & is_balanced & (detail.max(axis=1) > _BLANK_DETAIL)
