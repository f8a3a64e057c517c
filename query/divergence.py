"""The kNN estimate of the Kullback-Leibler divergence between two pictures' neighborhoods.

Anthoine, Debreuve, Piro and Barlaud (2008), equation 10, with its misprint put right: the cross
term averages over the first sample, and seeks neighbours in the second.

    D(1||2) = log(N2 / (N1 - 1)) + d * mean_1(log rho_k in 2) - d * mean_1(log rho_k in 1)

Distances are floored at the first tree's quantisation step, and each band is clamped at 0.
"""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from steerdex.native.threads import in_parallel
from steerdex.query.kernels import library
from steerdex.store.files import as_bytes
from steerdex.store.records import DIMENSIONS, points_per_band
from steerdex.store.settings import Settings

_POINT_PAIRS_PER_TASK = 20_000_000  # about a millisecond, which is worth a thread


@dataclass(frozen=True)
class Divergence:
    """Compares rows of the "trees" column. Results have shape (n, level, channel, orientation)."""

    settings: Settings
    k: int
    levels: int  # the finest so many are used
    luma_only: bool = False

    def between(self, first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """D(first[i] || second[j]) for each (i, j) in `pairs`. Unused bands are 0."""
        used, inverse = np.unique(pairs[:, 0], return_inverse=True)
        own = self._mean_logs(first, first, np.stack([used, used], axis=1), own=True)[inverse]
        cross = self._mean_logs(first, second, pairs, own=False)
        counts = points_per_band(self.settings)[:, None, None]
        estimate = np.log(counts / (counts - 1)) + DIMENSIONS * (cross - own)
        # Two flat bands, or two equal ones, give the same terms, and must not add the constant.
        return np.where(cross == own, 0, np.maximum(estimate, 0))

    def totals(self, variants: np.ndarray, chosen: np.ndarray, others: np.ndarray) -> np.ndarray:
        """D(variants[chosen[i]] || others[i]), summed over the bands."""
        pairs = np.stack([chosen, np.arange(len(others))], axis=1)
        return self.between(variants, others, pairs).sum(axis=(1, 2, 3))

    def both_ways(
        self, variants: np.ndarray, chosen: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `totals`, and their means with those of the other direction."""
        pairs = np.stack([np.arange(len(others)), chosen], axis=1)
        ways = (
            partial(self.between, others, variants, pairs),
            partial(self.totals, variants, chosen, others),
        )
        backward, forward = in_parallel(call, ways)
        return forward, (forward + backward.sum(axis=(1, 2, 3))) / 2

    @property
    def band_count(self) -> int:
        return int((self._counts() > 0).sum())

    def _counts(self) -> np.ndarray:
        counts = np.empty((self.settings.levels, 3, self.settings.orientations), np.int32)
        counts[:] = points_per_band(self.settings)[:, None, None]
        counts[self.levels :] *= -1
        if self.luma_only:
            counts[: self.levels, 1:] *= -1
        return counts

    def _mean_logs(
        self, first: np.ndarray, second: np.ndarray, pairs: np.ndarray, *, own: bool
    ) -> np.ndarray:
        counts, pairs = self._counts(), np.ascontiguousarray(pairs, np.int32)
        out = np.empty((len(pairs), *counts.shape), np.float32)
        views = [as_bytes(rows).view(kind) for rows in (first, second) for kind in ("i1", "f4")]
        k = min(self.k, int(np.abs(counts).max()))
        share = max(1, _POINT_PAIRS_PER_TASK // int(np.square(counts, dtype=np.int64).sum()))

        def measure(start: int) -> None:
            some = pairs[start : start + share]
            library.mean_log_distances(
                *views, first.itemsize, some, len(some), counts, counts.size, k, own, out[start:]
            )

        in_parallel(measure, range(0, len(pairs), share))
        return out
