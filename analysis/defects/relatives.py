"""Which good frames may show the same piece, so that one is no fair test of the other."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from steerdex.indexer.cells import BRIGHTNESS, Grids, resized
from steerdex.native.threads import in_parallel

_NEIGHBOURS = 1 / 25  # of all frames, on each side in their order, as from one roll or one video
_LARGEST_PIECE = 1 / 8  # of all frames: more than that, if all match each other, are a kind
_SHADING = 5  # cells

_LAYOUT = 32, 32  # cells
_TWIN_CORRELATION = 0.45

_MOST_CELLS = 64 * 64
_OVERLAP_PEAK = 6  # standard deviations. The best shift of unrelated frames reaches about 4.
_MOST_OVERLAPS = 3 / 4  # of all frames, so that some are left to try a frame against
_KIND_AGREEMENT = 0.8  # the share of their matches that frames of a kind have in common


def relatives_of(frames: Sequence[Grids]) -> np.ndarray:
    """A square table: each row marks the frame, its neighbours, its twins and its overlaps."""
    places = np.arange(len(frames))
    neighbours = np.abs(places - places[:, None]) <= _NEIGHBOURS * len(frames)
    known = neighbours | _twins(frames)
    return known | _overlaps(frames, known)


def _twins(frames: Sequence[Grids]) -> np.ndarray:
    """They differ from the average frame in the same places."""
    marks = _marks([grids[1] for grids in frames], _LAYOUT).reshape(len(frames), -1)
    # Signs, so that the frames' strong borders do not decide.
    signs = np.sign(marks - marks.mean(axis=0))
    correlations = np.sin(np.pi / 2 * (signs @ signs.T) / signs.shape[1])
    return (correlations > _TWIN_CORRELATION) & _are_highest(correlations, _LARGEST_PIECE)


def _overlaps(frames: Sequence[Grids], known: np.ndarray) -> np.ndarray:
    """They match at some shift, as overlapping cuts of one surface do.

    So do all frames of one print or outline, and a new frame will too. But those all match the
    same others, while each cut has its own. The `known` relatives count towards the most.
    """
    peaks = _correlation_peaks([grids[0] for grids in frames])
    matches = (peaks > _OVERLAP_PEAK).astype(np.float32)
    counts, common = matches.sum(axis=1), matches @ matches.T
    agreement = common / np.maximum(counts[:, None] + counts - common, 1)
    is_kind = (counts > _LARGEST_PIECE * len(frames)) & (
        np.vecdot(agreement, matches) > _KIND_AGREEMENT * counts
    )
    has_room = _are_highest(np.where(known, np.inf, peaks), _MOST_OVERLAPS)
    return (matches > 0) & ~is_kind[:, None] & has_room


def _correlation_peaks(grids: Sequence[np.ndarray]) -> np.ndarray:
    """For each pair, over all shifts, in standard deviations."""
    sides = np.median([it.shape[1:] for it in grids], axis=0)
    sides *= min(1, np.sqrt(_MOST_CELLS / sides.prod()))
    shape = tuple(fft.next_fast_len(max(int(it), 1), real=True) for it in sides)
    spectra = fft.rfft2(np.sign(_marks(grids, shape)))
    # What is strong in all the frames, such as a weave, says nothing of a pair.
    spectra /= np.sqrt(np.square(np.abs(spectra)).mean(axis=0)) + 1e-6
    peaks = np.zeros((len(grids), len(grids)), np.float32)

    def measure(at: int) -> None:
        peaks[at, at:] = fft.irfft2(spectra[at].conj() * spectra[at:], shape).max(axis=(1, 2))

    in_parallel(measure, range(len(grids)))
    return np.maximum(peaks, peaks.T) * np.sqrt(np.prod(shape))


def _marks(grids: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    planes = np.array([resized(it[BRIGHTNESS], shape) for it in grids])
    return planes - ndimage.uniform_filter(planes, _SHADING, axes=(1, 2))


def _are_highest(table: np.ndarray, share: float) -> np.ndarray:
    """Each row's highest, and as many more as a share of the row. One is always left."""
    ranks = np.argsort(np.argsort(-table, axis=1, kind="stable"), axis=1)
    return ranks <= min(share * len(table), len(table) - 2)
