"""Learn what good frames look like, then judge others."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from steerdex.analysis.defects.frames import (
    Bands,
    Frame,
    Pixels,
    path_of,
    read_or_skip,
    read_pixels,
)
from steerdex.analysis.defects.good import GoodFrames
from steerdex.analysis.defects.model import Model
from steerdex.analysis.defects.relatives import relatives_of
from steerdex.analysis.defects.thresholds import suspects_among, threshold_of
from steerdex.analysis.defects.verdicts import Verdict, verdict_of
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Progress, Skipped
from steerdex.indexer.cells import cell_grids
from steerdex.native.threads import stream
from steerdex.store.errors import PictureError

_PASSES = 3  # over the good frames: to read them, to find suspects, and to learn from the rest


class Inspector:
    """Knows one product from its good frames. Several threads may judge with it at once.

    `skipped` lists the good files that could not be read, and `suspects` those that were left
    out because they look bad themselves.
    """

    def __init__(
        self,
        good: PathLike | Sequence[Frame],
        bands: Bands = None,
        progress: Progress | None = None,
    ) -> None:
        """`good` is a folder, or frames: paths, bytes, Pillow images or arrays."""
        source, steps = GoodFrames(good, bands), count(1)
        report, total = progress or (lambda done, total: None), _PASSES * source.count

        def step() -> None:
            report(next(steps), total)

        frames = source.read(step)
        # Frames of a rare kind may vouch for each other here, so only the frame itself sits out.
        alone = np.eye(len(frames), dtype=bool)
        suspects = suspects_among(
            Model([it.grids for it in frames], alone, step, rough=True).scores
        )
        self.suspects = [path for at in suspects if (path := frames[at].path)]
        self.skipped = source.skipped
        frames = [it for at, it in enumerate(frames) if at not in suspects]
        grids = [it.grids for it in frames]
        self._bands, self._framing = bands, source.framing
        self._model = Model(grids, relatives_of(grids), step)
        self._threshold = threshold_of(self._model.scores)
        self._good_heats = dict(zip((it.digest for it in frames), self._model.heats, strict=True))
        report(total, total)

    def judge(self, frame: Frame) -> Verdict:
        """One of the good frames is judged by the others. Raises `PictureError` if unreadable."""
        try:
            pixels = read_pixels(frame, self._bands)
        except PictureError as error:
            raise type(error)(f"cannot use {path_of(frame) or 'the frame'}: {error}") from error
        return self._verdict(pixels, frame)

    def judge_all(
        self, frames: Sequence[Frame], progress: Progress | None = None
    ) -> Iterator[Verdict | Skipped]:
        """In the frames' order, on every core. A file that cannot be read gives a `Skipped`."""

        def judge(frame: Frame) -> Verdict | Skipped:
            found = read_or_skip(frame, self._bands)
            return found if isinstance(found, Skipped) else self._verdict(found, frame)

        return stream(judge, frames, progress)

    def _verdict(self, pixels: Pixels, frame: Frame) -> Verdict:
        heat = self._good_heats.get(pixels.digest())
        if heat is None:
            shapes, levels = self._framing.shapes(pixels.size), self._framing.levels
            heats = [self._model.heat(cell_grids(pixels.values, it, levels)) for it in shapes]
            # The right scale suits the whole frame. The lowest peak might only have lost a defect.
            heat = min(heats, key=lambda it: float(it.mean()))
        return verdict_of(heat / self._threshold, pixels.size, path_of(frame), self._bands)
