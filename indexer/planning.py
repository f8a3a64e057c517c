"""Which pages of a file, and which boxes of each, get a record."""

import math
from collections.abc import Sequence

import numpy as np

from steerdex.indexer.decoding import MAX_PIXELS, MOST_PAGES, SMALLEST_PART, Document, Page
from steerdex.indexer.decoding.header import TOO_LARGE
from steerdex.store.errors import PictureError, ResourceError
from steerdex.store.layouts import CROPS, WHOLE, tile_side
from steerdex.store.readings import Reading
from steerdex.store.records import Box
from steerdex.store.roots import SMALLEST_TILE

# A window's share of each side, and how many of them fit along it, overlapping.
WINDOWS = ((0.7, 2), (0.5, 3))
WINDOW_COUNT = 1 + sum(count**2 for _, count in WINDOWS)
MOST_TILES = 20_000  # or windows, of one file, whose records are all in memory at once


def boxes_of(layout: str, width: int, height: int) -> list[Box]:
    if layout == WHOLE:
        return [Box(0, 0, width, height)]
    if layout == CROPS:
        boxes = []
        for share, count in WINDOWS:
            w, h = round(share * width), round(share * height)
            xs, ys = (
                np.linspace(0, room, count).round().tolist() for room in (width - w, height - h)
            )
            boxes += [Box(int(x), int(y), w, h) for y in ys for x in xs]
        # The middle of a turned picture is what a turned query shows.
        w, h = boxes[0][2:]
        boxes.append(Box((width - w) // 2, (height - h) // 2, w, h))
        return [box for box in boxes if min(box[2:]) >= SMALLEST_PART]
    tile = tile_side(layout)
    w, h = min(tile, width), min(tile, height)
    # The last tile of a row or column is moved back to end at the edge.
    xs, ys = [*range(0, width - w, w), width - w], [*range(0, height - h, h), height - h]
    return [Box(x, y, w, h) for y in ys for x in xs] if (w, h) != (width, height) else []


def _box_count(layout: str, size: tuple[int, int]) -> int:
    tile = tile_side(layout)
    return _tile_count(tile, size) if tile else len(boxes_of(layout, *size))


def _tile_count(tile: int, size: tuple[int, int]) -> int:
    count = math.prod(-(-length // tile) for length in size)
    return count if count > 1 else 0


class Plan:
    """The pages and layouts of a file that are within the limits, by their headers."""

    def __init__(self, document: Document, layouts: Sequence[str], reading: Reading) -> None:
        self._failures: list[str] = []
        self._lost: dict[int, str] = {}
        count = document.page_count if reading.pages == "all" else 1
        if count > MOST_PAGES:
            self._failures.append(f"all but its first page: it has more than {MOST_PAGES:,}")
            count = 1
        self.is_paged = count > 1
        self.pages: dict[int, Page] = {}
        for number in range(1, count + 1):
            try:
                self.pages[number] = document.page(number)
            except PictureError as error:
                self.lose_page(number, error)
        self.layouts = [it for it in layouts if self._count(it) <= MOST_TILES]
        for layout in layouts:
            if layout not in self.layouts:
                kind, advice = (
                    ("tiles", f"; {self._advice()}") if tile_side(layout) else ("crops", "")
                )
                self._failures.append(
                    f"its {kind}: there would be more than {MOST_TILES:,}{advice}"
                )
        # Reduced to one record, a slide would be found by nothing that it shows.
        if WHOLE in layouts and not any(map(tile_side, self.layouts)):
            for number, page in list(self.pages.items()):
                if page.has_pieces and math.prod(page.size) > MAX_PIXELS:
                    self.lose_page(number, PictureError(f"{TOO_LARGE}; {self._advice()}"))
                    del self.pages[number]

    def rows_of(self, layout: str) -> int:
        return self._count(layout) if layout in self.layouts else 0

    def lose_page(self, number: int, error: PictureError) -> None:
        """A later page costs only itself, unless another try may read it."""
        if number == 1 or isinstance(error, ResourceError):
            raise error
        self._lost[number] = str(error)

    def failures(self) -> tuple[str, ...]:
        if not self._lost:
            return tuple(self._failures)
        first, others = min(self._lost), len(self._lost) - 1
        more = f" and {others:,} more" if others else ""
        return *self._failures, f"its page {first}{more}: {self._lost[first]}"

    def _count(self, layout: str) -> int:
        return sum(_box_count(layout, page.size) for page in self.pages.values())

    def _advice(self) -> str:
        tile = SMALLEST_TILE
        while sum(_tile_count(tile, it.size) for it in self.pages.values()) > MOST_TILES:
            tile *= 2
        return f"use --tile {tile} or larger"
