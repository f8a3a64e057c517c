"""A query as geometry sees it: its luma at many sizes, and landmarks on each.

A stored picture has landmarks at three sizes only, so it is the query that tries every distance.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steerdex.indexer.ladder import Ladder, rung_shapes
from steerdex.indexer.landmarks import find_landmarks, pack_bits
from steerdex.indexer.local import CODE_BITS
from steerdex.store.lazy import lazy_property

LARGEST_SIDE = 362
_RUNGS_PER_OCTAVE, _MOST_RUNGS = 3, 12
_QUOTA = 10  # times the root of a rung's side
_SPLITS = 24  # No tree is deeper.
_MIRRORED_BITS = int("01" * (CODE_BITS // 2), 2)


class Probes(NamedTuple):
    """Landmarks in the form that the kernels take."""

    codes: np.ndarray
    sure: np.ndarray  # the bits whose coordinates are far from zero
    doubts: np.ndarray  # (n, _SPLITS): the numbers of the first bits, from the least sure on
    angles: np.ndarray  # in turns
    places: np.ndarray  # x and y from the centre, the angle's cosine and sine, the rung's side

    def pick(self, which: slice | np.ndarray) -> "Probes":
        return Probes(*(np.ascontiguousarray(it[which]) for it in self))

    def mirrored(self) -> "Probes":
        places = self.places * np.array([-1, 1, -1, 1, 1], np.float32)
        codes = self.codes ^ ~_MIRRORED_BITS
        return self._replace(codes=codes, angles=(0.5 - self.angles) % 1, places=places)


class Scene:
    def __init__(
        self, pixels: np.ndarray | Callable[[], np.ndarray], size: tuple[int, int]
    ) -> None:
        """For uint8 pixels that show something of this size, or a way to get them if need be."""
        self.stretch = math.sqrt(size[0] / size[1])
        self._pixels, self.size = pixels, size

    @lazy_property
    def pixels(self) -> np.ndarray:
        return self._pixels() if callable(self._pixels) else self._pixels

    @lazy_property
    def ladder(self) -> Ladder:
        rungs = LARGEST_SIDE, _RUNGS_PER_OCTAVE, _MOST_RUNGS
        return Ladder(self.pixels, rung_shapes(self.pixels.shape[:2], self.size, *rungs))

    @lazy_property
    def probes(self) -> tuple[Probes, Probes]:
        """As it is, and mirrored."""
        quotas = (_QUOTA * np.sqrt(self.ladder.sides)).astype(int).tolist()
        places, coordinates = find_landmarks(self.ladder, quotas)
        x, y, angles, sides = places.T
        x, y, radians = (x - 0.5) * self.stretch, (y - 0.5) / self.stretch, 2 * np.pi * angles
        margins = np.abs(coordinates)
        plain = Probes(
            pack_bits(coordinates > 0),
            pack_bits(margins > 0.75 * margins.mean(axis=1, keepdims=True)),
            np.argsort(margins[:, :_SPLITS], axis=1).astype(np.uint8),
            angles,
            np.stack([x, y, np.cos(radians), np.sin(radians), sides], axis=1),
        )
        return plain, plain.mirrored()
