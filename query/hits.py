"""What searches and comparisons return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from steerdex.store.records import Box

Match = Literal["copy", "same", "close", "loose"]
MATCHES: tuple[Match, ...] = ("copy", "same", "close", "loose")
Outline = tuple[tuple[int, int], ...]  # four corners as x and y
CHANNELS = ("Y", "Cb", "Cr")


@dataclass(frozen=True)
class Hit:
    path: Path
    distance: float
    match: Match
    divergence: float | None  # D(query || hit), where the search computed it
    box: Box | None  # None for the whole picture
    offline: bool
    id: str  # of the file's content, so copies of a file share it
    width: int
    height: int
    outline: Outline | None = None  # of what it shares with the query, if it is a copy or the same
    page: int | None = None  # from 1, where its root has all pages indexed and it has several


@dataclass(frozen=True)
class MapBox:
    """A hit's box in the coordinates of its GeoTIFF."""

    crs: str  # a code such as "EPSG:32633", or WKT where it has none
    bounds: tuple[float, float, float, float]  # left, bottom, right and top
    corners: tuple[tuple[float, float], ...]  # of the box, in the order of an outline's


@dataclass(frozen=True)
class Comparison:
    """D(A || B)."""

    bands: np.ndarray  # of shape (level, channel, orientation), with CHANNELS in order

    @property
    def total(self) -> float:
        return float(self.bands.sum())
