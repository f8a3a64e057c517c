"""Heat maps: a frame, tinted where it differs from the good ones."""

import os
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from steerdex import Box, UsageError
from steerdex.analysis.defects.frames import Frame, opened
from steerdex.analysis.defects.verdicts import Verdict
from steerdex.cli.visual.outlines import corners_of, placed
from steerdex.cli.visual.sheets import write_sheet
from steerdex.collection.drawings import is_drawing
from steerdex.indexer.cells import resized

# The tint at each heat, as RGBA. It is the same for all frames, and leaps at the threshold of 1.
_TINTS = {
    0.5: (40, 110, 255, 0),
    0.99: (40, 110, 255, 110),
    1.0: (255, 214, 10, 100),
    3.0: (255, 30, 30, 110),
    20.0: (200, 0, 255, 120),
}
_UNUSUAL_LINE, _USUAL_LINE, _RIM = "#ff1e1e", "#286eff", "white"
_LINE_SHARE = 1 / 300  # of the picture's longer side
_LONGEST_SIDE = 2048  # pixels: a larger frame is drawn smaller
_LONGEST_STEM = 200  # bytes: file systems allow 255 for the whole name


def draw_heat(picture: Image.Image, verdict: Verdict) -> Image.Image:
    """A picture of the whole frame, of any size, with its heat and its box."""
    heat = resized(verdict.heat, picture.size[::-1])
    channels = [np.interp(heat, list(_TINTS), it) for it in zip(*_TINTS.values(), strict=True)]
    tint = Image.fromarray(np.dstack([it.astype(np.uint8) for it in channels]))
    drawn = Image.composite(tint.convert("RGB"), picture.convert("RGB"), tint)
    corners = placed(corners_of(verdict.box), Box(0, 0, *verdict.size), picture.size)
    width = max(1, round(_LINE_SHARE * max(picture.size)))
    # The line lies outside the box where it can, so as not to hide a small defect.
    for colour, gap in (
        (_RIM, 2 * width),
        (_UNUSUAL_LINE if verdict.unusual else _USUAL_LINE, width),
    ):
        edges = np.clip([corners[0] - gap, corners[2] + gap], 0, np.subtract(picture.size, 1))
        ImageDraw.Draw(drawn).rectangle(edges.round().ravel().tolist(), outline=colour, width=width)
    return drawn


class Heatmaps:
    """A folder that is being filled. Making one refuses a folder that must not or cannot be it."""

    def __init__(self, folder: str | Path, good: str | Path) -> None:
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self._taken: set[str] = set()
        if problem := self._problem(Path(good).expanduser()):
            raise UsageError(
                f"cannot write heat maps to {folder}: {problem}; choose another folder"
            )

    def write(self, verdict: Verdict, frame: Frame | None = None) -> Path:
        """`frame` is needed if the verdict has no path."""
        source = verdict.path if frame is None else frame
        if source is None:
            raise UsageError("a verdict without a path needs its frame to be drawn")
        with opened(source, verdict.bands, _LONGEST_SIDE // 2) as picture:
            image = picture.image.copy()
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self._free_file(verdict.path.stem if verdict.path else "frame")
        write_sheet(draw_heat(image, verdict), file)
        return file

    def _problem(self, good: Path) -> str | None:
        if self.folder.resolve().is_relative_to(good.resolve()):
            return "it lies among the good frames"
        nearest = next(it for it in (self.folder, *self.folder.parents) if os.path.lexists(it))
        if not os.path.isdir(nearest):
            return f"{nearest} is not a folder"
        return None if os.access(nearest, os.W_OK) else f"{nearest} is read-only"

    def _free_file(self, stem: str) -> Path:
        """One that this run has not written, and that is missing or was drawn by an earlier run."""
        while len(os.fsencode(stem)) > _LONGEST_STEM:
            stem = stem[:-1]
        names = (f"{stem}-heat{f'-{at}' if at > 1 else ''}.png" for at in count(1))
        # Some file systems ignore case.
        files = (self.folder / it for it in names if it.casefold() not in self._taken)
        file = next(it for it in files if not os.path.lexists(it) or is_drawing(it))
        self._taken.add(file.name.casefold())
        return file
