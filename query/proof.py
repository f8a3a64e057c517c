"""Prove from the samples that nothing is lost by keeping only one of two files.

A file holds another if the other is what resizing and saving it would give. So the allowance for
noise is that of the lesser file's own format, and a lossless file has next to none.
"""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from steerdex.indexer.decoding.contents import Contents, Frame, Loss
from steerdex.query import residuals
from steerdex.query.blocks import is_saved_again, worst_block
from steerdex.query.lineage import original_of
from steerdex.query.resizers import resized_like

VERSION = 2  # of these rules. Raising it drops the verdicts that were cached.

# The most noise that is put down to a format which states none, as `residuals.noise_of` gives it.
_MOST_NOISE = np.array([[14.0, 2.5, 1.0], [8.0, 2.5, 1.5]])
_OF_MEASURED = np.array(
    [1.5, 0.9, 0.9]
)  # By scale. At the finest, codecs drop a speck here and there.
_ALIKE_IN_BYTES = 1.15  # Such files of one format and size are two exposures, not two qualities.
_ROUNDING, _MEAN_ROUNDING = 2, 0.5  # levels, by which decoders differ


class Verdict(NamedTuple):
    keeps_first: bool
    distance: float  # from 0 for the same samples to 1 at the limit
    is_tie: bool  # Either may be kept: they have the same samples, saved in the same way.


def compare(first: Contents, second: Contents) -> Verdict | None:
    """Which of the two to keep, or None if each may have something that the other lacks."""
    if first.profile == second.profile:
        return _compare(first.unconverted(), second.unconverted())
    verdict = _compare(first, second)
    if verdict or (first.profile and second.profile):
        return verdict
    # Many programs drop a profile without converting the colours. Only the other has it still.
    verdict = _compare(first.unconverted(), second.unconverted())
    if verdict and (verdict.is_tie or verdict.keeps_first == bool(first.profile)):
        return Verdict(bool(first.profile), verdict.distance, is_tie=False)
    return None


def _compare(first: Contents, second: Contents) -> Verdict | None:
    able = [it for it, other in ((first, second), (second, first)) if _has_room_for(it, other)]
    if not able:
        return None
    if first.size == second.size and _have_the_same_steps(first, second):
        # Saving again moves few coefficients to another step. A new exposure moves many.
        orders = (first, second), (second, first)
        if not any(is_saved_again(a.first.image, b.first.image, b) for a, b in orders):
            return None
    best = able[0] if len(able) == 1 else original_of(first, second)
    lesser = second if best is first else first
    # A file with more in it may still be the smaller, or an export of the other.
    may_be_source = best.size != lesser.size or lesser.loss in (Loss.JPEG, Loss.UNSTATED)
    if len(able) == 1 and may_be_source and original_of(best, lesser) is not best:
        return None
    worst = 0.0
    frames = (chain([it.first], it.later_frames()) for it in (best, lesser))
    for own, other in zip(*frames, strict=False):
        worst = max(worst, _frame_distance(own, other, best, lesser))
        if worst > 1:
            return None
    is_tie = len(able) == 2 and not worst and best.size == lesser.size and best.loss is lesser.loss
    return Verdict(best is first, worst, is_tie)


def _has_room_for(best: Contents, lesser: Contents) -> bool:
    return (
        best.frame_count == lesser.frame_count
        and lesser.unseen in (None, best.unseen)
        and lesser.tags in (None, best.tags)
        and (lesser.first.alpha is None or best.first.alpha is not None)
    )


def _frame_distance(own: Frame, other: Frame, best: Contents, lesser: Contents) -> float:
    distance = _distance(own.image, other.image, best, lesser)
    if other.alpha is None or distance > 1:
        return distance
    if own.alpha is None:
        return math.inf
    return max(distance, _distance(own.alpha, other.alpha, best, lesser))


def _distance(source: Image.Image, target: Image.Image, best: Contents, lesser: Contents) -> float:
    fitted = None
    if source.size != target.size:
        if (resized := resized_like(source, target, lesser)) is None:
            return math.inf
        source = resized
        fitted = residuals.fit_filter(*map(residuals.luma_of, (source, target)))
        if not fitted.is_plausible:
            return math.inf
    elif (rounded := _rounding_distance(source, target)) <= 1:
        return rounded / 100
    elif lesser.loss is Loss.NONE or _are_saved_alike(best, lesser):
        return math.inf
    if lesser.loss is Loss.JPEG and worst_block(source, target, lesser) > 1:
        return math.inf
    found = residuals.residuals(source, target, fitted)
    ratios = residuals.excess(found, _noise(found, lesser), lesser.loss is Loss.UNSTATED)
    # The luma overall tells best which of several files that hold it a copy was made from.
    return math.inf if ratios.max() > 1 else float(ratios[0, 1].mean())


def _rounding_distance(source: Image.Image, target: Image.Image) -> float:
    if source.mode != target.mode:
        source, target = source.convert("RGB"), target.convert("RGB")
    counts = np.reshape(ImageChops.difference(source, target).histogram(), (-1, 256)).sum(axis=0)
    mean = counts @ np.arange(256) / counts.sum()
    return float(max(np.flatnonzero(counts)[-1] / _ROUNDING, mean / _MEAN_ROUNDING))


def _have_the_same_steps(best: Contents, lesser: Contents) -> bool:
    if best.steps is None or lesser.steps is None or best.orientation != lesser.orientation:
        return False
    return np.array_equal(best.steps[0], lesser.steps[0])


def _are_saved_alike(best: Contents, lesser: Contents) -> bool:
    """Whether nothing suggests that one was compressed from the other."""
    smaller, larger = sorted((best.file_size, lesser.file_size))
    is_one_format = (best.format, best.loss) == (lesser.format, lesser.loss)
    return is_one_format and lesser.steps is None and larger <= _ALIKE_IN_BYTES * smaller


def _noise(found: list[residuals.Residual], lesser: Contents) -> np.ndarray:
    if lesser.steps is not None:
        return residuals.noise_of(lesser.steps)
    if lesser.loss is Loss.NONE:
        return np.zeros_like(_MOST_NOISE)
    share = 1 if lesser.loss is Loss.PALETTE else _OF_MEASURED
    return np.minimum(share * residuals.measured_noise(found), _MOST_NOISE)
