"""Learn what good frames look like, then judge others."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from steerdex.analysis.defects.frames import Bands, Frame, opened, path_of
from steerdex.analysis.defects.verdicts import Verdict, verdict_of
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Progress, Skipped
from steerdex.collection.search.queries import pictures_in
from steerdex.store.errors import PictureError, UsageError

_SIDE, _CELL, _KEPT = 256, 8, 4096


class Inspector:
    """Knows a product from its good frames."""

    def __init__(
        self,
        good: PathLike | Sequence[Frame],
        bands: Bands = None,
        progress: Progress | None = None,
    ) -> None:
        frames = pictures_in(good) if isinstance(good, str | os.PathLike) else good
        self._bands = bands
        self.skipped: list[Skipped] = []
        self.suspects: list[Path] = []
        grids = []
        for done, frame in enumerate(frames, 1):
            try:
                grids.append(self._cells(frame)[0])
            except PictureError as error:
                self.skipped.append(_skipped(frame, error))
            if progress:
                progress(done, len(frames))
        if len(grids) < 2:
            raise UsageError(f"at least 2 good frames are needed, not {len(grids)}; add more")
        cells = np.concatenate([it.reshape(-1, it.shape[2]) for it in grids])
        kept = np.random.default_rng(0).permutation(len(cells))[:_KEPT]
        self._spread = cells.std(axis=0) + 0.01
        self._bank, owners = cells[kept] / self._spread, kept // (_SIDE // _CELL) ** 2
        scores = [self._heat(it, owners != at).max() for at, it in enumerate(grids)]
        self._threshold = max(np.quantile(scores, 0.95), 1e-3)

    def judge(self, frame: Frame) -> Verdict:
        try:
            return self._judge(frame)
        except PictureError as error:
            raise type(error)(f"cannot use {path_of(frame) or 'the frame'}: {error}") from error

    def judge_all(
        self, frames: Sequence[Frame], progress: Progress | None = None
    ) -> Iterator[Verdict | Skipped]:
        for done, frame in enumerate(frames, 1):
            try:
                yield self._judge(frame)
            except PictureError as error:
                yield _skipped(frame, error)
            if progress:
                progress(done, len(frames))

    def _judge(self, frame: Frame) -> Verdict:
        cells, size = self._cells(frame)
        return verdict_of(self._heat(cells, slice(None)) / self._threshold, size, path_of(frame))

    def _cells(self, frame: Frame) -> tuple[np.ndarray, tuple[int, int]]:
        with opened(frame, self._bands) as picture:
            luma = np.asarray(picture.image.convert("L").resize((_SIDE, _SIDE)), np.float32)
        orders = (0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)
        maps = np.abs([ndimage.gaussian_filter(luma, s, it) for s in (1, 2) for it in orders])
        cells = maps.reshape(len(maps), -1, _CELL, _SIDE // _CELL, _CELL).mean(axis=(2, 4))
        return np.log(cells + 0.5).transpose(1, 2, 0), picture.size

    def _heat(self, grid: np.ndarray, usable: np.ndarray | slice) -> np.ndarray:
        cells, bank = grid / self._spread, self._bank[usable]
        squares = (np.square(bank).sum(1) - 2 * cells @ bank.T).min(2) + np.square(cells).sum(2)
        return ndimage.uniform_filter(np.sqrt(squares.clip(0)), 3)


def _skipped(frame: Frame, error: PictureError) -> Skipped:
    if (path := path_of(frame)) is None:
        raise error
    return Skipped(path, str(error))
