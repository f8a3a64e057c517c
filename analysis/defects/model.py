"""What is learned from the good frames' cells, and the heat that it gives another frame's."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from steerdex.analysis.defects.banks import Bank
from steerdex.analysis.defects.places import Places
from steerdex.indexer.cells import Grids, resized
from steerdex.native.threads import in_parallel, stream

_SMEAR = 3  # of the largest cells, on each side of a defect
_TINY = 1e-9


class Model:
    """A bank and its places for each size of cell. Heat is on the finest grid."""

    def __init__(
        self,
        good: Sequence[Grids],
        relatives: np.ndarray,
        step: Callable[[], None],
        *,
        rough: bool = False,
    ) -> None:
        """Each good frame is tried without its relatives, which gives `heats` and `scores`.

        `step` is called after each. A `rough` model learns little from a few bad frames.
        """
        self._banks = in_parallel(lambda it: Bank(it, rough=rough), list(zip(*good, strict=True)))

        def try_out(frame: int) -> list[np.ndarray]:
            pairs = zip(self._banks, good[frame], strict=True)
            return [bank.distances(grid, relatives[frame]) for bank, grid in pairs]

        distances = []
        for found in stream(try_out, range(len(good))):
            distances.append(found)
            step()
        by_size = list(zip(*distances, strict=True))
        self._places = in_parallel(lambda it: Places(it, relatives, rough=rough), by_size)
        by_frame = list(zip(*(it.good_excesses for it in self._places), strict=True))
        self.heats = in_parallel(_joined, by_frame)
        self.scores = np.array([it.max() for it in self.heats])

    def heat(self, grids: Grids) -> np.ndarray:
        parts = zip(self._banks, self._places, grids, strict=True)
        return _joined([places.excess(bank.distances(grid)) for bank, places, grid in parts])


def _joined(excesses: Sequence[np.ndarray]) -> np.ndarray:
    """All sizes of cell say how odd a place is, since noise seldom shows in several at once.

    Large cells smear a small defect, so the small ones say where within the smear it is.
    """
    shape = excesses[0].shape
    squares = np.square([resized(it, shape) for it in excesses])
    fineness = np.array([len(it) / shape[0] for it in excesses], np.float32)[:, None, None]
    heat, fine = np.sqrt(squares.sum(axis=0)), np.sqrt((squares * fineness**2).sum(axis=0))
    nearby = ndimage.maximum_filter(fine, 2 * round(_SMEAR / fineness.min()) + 1)
    sharp = heat * fine / (nearby + _TINY)
    return sharp * (heat.max() / (sharp.max() + _TINY))
