"""From a file to its records. This is all that a remote worker runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from steerdex.indexer.decoding import (
    BandUse,
    Canvas,
    File,
    Page,
    Picture,
    open_document,
)
from steerdex.indexer.decoding.sources import head_of, is_tiff, open_file
from steerdex.indexer.features import fill_record
from steerdex.indexer.planning import WINDOWS, Plan, boxes_of
from steerdex.indexer.resizing import SHORTEST_DECODE, pixels_of
from steerdex.indexer.thumbnails import thumbnail_of
from steerdex.native.threads import in_parallel
from steerdex.store.errors import PictureError
from steerdex.store.layouts import CROPS, tile_side
from steerdex.store.readings import AS_IT_IS, Reading
from steerdex.store.records import SIDE, Box, Column, empty_columns
from steerdex.store.segments import Records
from steerdex.store.settings import Settings

_HASHED_AT_ONCE = 1 << 20


class Omissions(NamedTuple):
    """What a file holds that its records do not show."""

    band_use: BandUse | None = None  # where it has more bands than the usual, and none were chosen
    has_more_pages: bool = False  # than the first, which alone was asked for
    failures: tuple[str, ...] = ()  # the layouts and pages that could not be made, and why


class Extraction(NamedTuple):
    records: list[Records]  # for each layout. One that cannot be made has no rows.
    omissions: Omissions


def content_of(file: File, reading: Reading = AS_IT_IS) -> bytes:
    """A file's hash. It is seeded with the reading, where that may make another picture of it."""
    choices = repr(reading.bands) if reading.bands else ""
    if reading.pages == "all" and is_tiff(head_of(file)):
        choices += reading.pages
    seed = xxhash.xxh3_64_intdigest(choices.encode()) if choices else 0
    if isinstance(file, bytes):
        return xxhash.xxh3_128_digest(file, seed)
    with open_file(file) as stream:
        digest = xxhash.xxh3_128(seed=seed)
        while data := stream.read(_HASHED_AT_ONCE):
            digest.update(data)
    return digest.digest()


def extract(
    file: File,
    content: bytes,
    layouts: Sequence[str],
    reading: Reading = AS_IT_IS,
    *,
    settings: Settings,
    spread: bool = False,
) -> Extraction:
    """Decode once, and describe each layout. With `spread`, tiles use every core."""
    with open_document(file, shortest_side(layouts, settings), reading.bands) as document:
        plan = Plan(document, layouts, reading)
        runs = {it: _Run(content, plan.rows_of(it), settings) for it in layouts}
        made, band_use = {it: runs[it] for it in plan.layouts}, None
        for number, page in plan.pages.items() if made else ():
            for run in made.values():
                run.begin_page(number if plan.is_paged else 0, page.size)
            try:
                used = _describe_page(page, made, settings, spread)
                band_use = band_use or used
            except PictureError as error:
                plan.lose_page(number, error)
                for run in made.values():
                    run.drop_page()
    has_more_pages = document.page_count > 1 and reading.pages == "first"
    records = [run.records(layout, plan.pages[1].size) for layout, run in runs.items()]
    return Extraction(records, Omissions(band_use, has_more_pages, plan.failures()))


def check_limits(file: File, layouts: Sequence[str], reading: Reading) -> None:
    """Refuse from its header alone a file that `extract` would refuse for its size."""
    with open_document(file, None, reading.bands) as document:
        Plan(document, layouts, reading)


def shortest_side(layouts: Sequence[str], settings: Settings) -> int | None:
    """How far a decoder may reduce a picture that is described by these layouts."""
    if any(map(tile_side, layouts)):
        return None
    smallest_share = WINDOWS[-1][0] if CROPS in layouts else 1
    return round(SHORTEST_DECODE * max(SIDE, settings.size) / smallest_share)


class _Run:
    """The records of one layout, as they are made."""

    def __init__(self, content: bytes, most_rows: int, settings: Settings) -> None:
        self._content, self._settings = content, settings
        self._columns = empty_columns(settings, most_rows)
        self._thumbnails: list[bytes] = []

    def begin_page(self, number: int, size: tuple[int, int]) -> None:
        self._page, self._size, self._page_start = number, size, len(self._thumbnails)

    def drop_page(self) -> None:
        for column in self._columns.values():
            column[self._page_start :] = 0
        del self._thumbnails[self._page_start :]

    def add(
        self,
        boxes: list[Box],
        pixels_in: Callable[[Box], np.ndarray],
        *,
        landmarks: bool = True,
        spread: bool = False,
    ) -> None:
        columns, first = self._columns, len(self._thumbnails)
        rows = range(first, first + len(boxes))
        keys = columns[Column.KEYS][first : rows.stop]
        keys["content"], keys["size"] = np.frombuffer(self._content, np.uint8), self._size
        columns[Column.PAGES]["page"][first : rows.stop] = self._page

        def describe(row: int) -> bytes:
            keys["box"][row - first] = box = boxes[row - first]
            pixels, size = pixels_in(box), box[2:]
            square = fill_record(columns, row, pixels, size, self._settings, landmarks=landmarks)
            return thumbnail_of(square, size)

        self._thumbnails += in_parallel(describe, rows) if spread else map(describe, rows)

    def records(self, layout: str, size: tuple[int, int]) -> Records:
        return Records(self._content, layout, size, self._columns, self._thumbnails)


def _describe_page(
    page: Page, runs: dict[str, _Run], settings: Settings, spread: bool
) -> BandUse | None:
    side = max(SIDE, settings.size)
    tiled = next(filter(tile_side, runs), None)
    others = [it for it in runs if it != tiled]

    def pixels_in(picture: Picture) -> np.ndarray:
        return pixels_of(picture, Box(0, 0, *picture.size), side)

    def describe_tiles(canvas: Canvas, tiles: list[Box]) -> None:
        assert tiled
        shown = [it for it in tiles if not canvas.is_void(it)]
        runs[tiled].add(shown, lambda box: pixels_in(canvas.picture(box)), spread=spread)

    tiles = boxes_of(tiled, *page.size) if tiled else []
    with page.read(shortest_side(others, settings), None, tiles, describe_tiles) as picture:
        for layout in others:
            boxes = boxes_of(layout, *page.size)
            # A window's landmarks are its picture's too.
            runs[layout].add(
                boxes, lambda box: pixels_of(picture, box, side), landmarks=layout != CROPS
            )
        return picture.band_use
