"""Read the good frames, or as many of them as are worth learning from."""

import math
import os
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerdex.analysis.defects.frames import Bands, Frame, Pixels, path_of, read_or_skip
from steerdex.analysis.defects.framing import Framing
from steerdex.collection.drawings import is_drawing
from steerdex.collection.paths import PathLike
from steerdex.collection.reports import Skipped
from steerdex.collection.search.queries import pictures_in
from steerdex.indexer.cells import Grids, cell_grids
from steerdex.native.threads import stream
from steerdex.store.errors import UsageError

FEWEST_FRAMES = 2  # one to try, and one to try it against
_MOST_FRAMES = 400
_MOST_PIXELS = 50_000_000  # at the working size. Learning holds about 10 bytes for each.
_MEASURED = 15  # frames, whose sizes set the framing


class GoodFrame(NamedTuple):
    position: int  # among all that were given
    path: Path | None
    digest: bytes
    grids: Grids


class GoodFrames:
    """A seeded sample of the frames. Making one looks at a few, and `read` reads them all."""

    def __init__(self, good: PathLike | Sequence[Frame], bands: Bands) -> None:
        self._frames, self._bands = _listed(good), bands
        self._where = f"in {os.fspath(good)}" if isinstance(good, str | os.PathLike) else "given"
        self._order = np.random.default_rng(0).permutation(len(self._frames)).tolist()
        self._skipped: dict[int, Skipped] = {}
        sizes = stream(lambda at: (it := self._pixels(at)) and it.size, self._order)
        measured = list(islice(filter(None, sizes), _MEASURED))
        self._check_count(len(measured))
        self.framing = Framing(measured)
        area = np.mean([math.prod(self.framing.shapes(it)[0]) for it in measured])
        self.count = min(len(self._frames), _MOST_FRAMES, int(_MOST_PIXELS / area))

    @property
    def skipped(self) -> list[Skipped]:
        return [self._skipped[at] for at in sorted(self._skipped)]

    def read(self, step: Callable[[], None]) -> list[GoodFrame]:
        """Up to `count` different frames, in their given order. `step` is called for each."""
        found: dict[bytes, GoodFrame] = {}
        for frame in stream(self._described, self._order):
            if frame and frame.digest not in found:
                found[frame.digest] = frame
                step()
                if len(found) == self.count:
                    break
        self._check_count(len(found))
        return sorted(found.values(), key=lambda it: it.position)

    def _pixels(self, at: int) -> Pixels | None:
        if (path := path_of(self._frames[at])) and is_drawing(path):
            return None
        found = read_or_skip(self._frames[at], self._bands)
        if isinstance(found, Skipped):
            self._skipped[at] = found
            return None
        return found

    def _described(self, at: int) -> GoodFrame | None:
        if not (pixels := self._pixels(at)):
            return None
        grids = cell_grids(pixels.values, self.framing.shapes(pixels.size)[0], self.framing.levels)
        return GoodFrame(at, path_of(self._frames[at]), pixels.digest(), grids)

    def _check_count(self, count: int) -> None:
        if count < FEWEST_FRAMES:
            unread = "".join(f" ({it.path.name}: {it.reason})" for it in self.skipped[:1])
            raise UsageError(
                f"at least {FEWEST_FRAMES} different, readable good frames are needed, "
                f"not the {count} {self._where}{unread}; 20 or more work best"
            )


def _listed(good: PathLike | Sequence[Frame]) -> Sequence[Frame]:
    if not isinstance(good, str | os.PathLike):
        return list(good)
    if not os.path.isdir(folder := os.path.expanduser(good)):
        raise UsageError(f"{os.fspath(good)} is not a folder; name the folder of good frames")
    return pictures_in(folder)
