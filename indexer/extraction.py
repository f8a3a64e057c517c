"""From the bytes of a file to its records. This is all that a remote worker runs."""

from collections.abc import Sequence

import numpy as np
import xxhash

from steerdex.indexer.decoding import SMALLEST_PART, File, Picture, decode
from steerdex.indexer.decoding.sources import head_of, is_tiff, open_file
from steerdex.indexer.features import fill_record
from steerdex.indexer.resizing import SHORTEST_DECODE, pixels_of
from steerdex.indexer.thumbnails import thumbnail_of
from steerdex.native.threads import in_parallel
from steerdex.store.errors import PictureError
from steerdex.store.layouts import CROPS, WHOLE, tile_side
from steerdex.store.readings import AS_IT_IS, Reading
from steerdex.store.records import SIDE, Box, Column, empty_columns
from steerdex.store.segments import Records
from steerdex.store.settings import Settings

# A window's share of each side, and how many of them fit along it, overlapping.
WINDOWS = ((0.7, 2), (0.5, 3))
WINDOW_COUNT = 1 + sum(count**2 for _, count in WINDOWS)
MOST_TILES = 20_000  # of one picture, whose records are all in memory at once

_HASHED_AT_ONCE = 1 << 20
_MOST_FILE_BYTES = 4 << 30  # the largest picture that can be decoded, as uncompressed floats


def check_file_size(size: int) -> None:
    if size > _MOST_FILE_BYTES:
        raise PictureError(f"larger than {_MOST_FILE_BYTES >> 30} GiB")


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
    data: bytes, content: bytes, layouts: Sequence[str], settings: Settings, spread: bool = False
) -> list[Records]:
    """Decode once, and describe each layout. With `spread`, tiles use every core."""
    with decode(data, shortest_side(layouts, settings)) as picture:
        return [_describe(picture, content, layout, settings, spread) for layout in layouts]


def shortest_side(layouts: Sequence[str], settings: Settings) -> int | None:
    """How far a decoder may reduce a picture that is described by these layouts."""
    if any(map(tile_side, layouts)):
        return None
    smallest_share = WINDOWS[-1][0] if CROPS in layouts else 1
    return round(SHORTEST_DECODE * max(SIDE, settings.size) / smallest_share)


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
    if len(xs) * len(ys) > MOST_TILES:
        raise PictureError(f"would have more than {MOST_TILES:,} tiles; use a larger --tile")
    return [Box(x, y, w, h) for y in ys for x in xs] if (w, h) != (width, height) else []


def _describe(
    picture: Picture, content: bytes, layout: str, settings: Settings, spread: bool
) -> Records:
    boxes = boxes_of(layout, *picture.size)
    columns = empty_columns(settings, len(boxes))
    keys = columns[Column.KEYS]
    keys["content"], keys["size"] = np.frombuffer(content, np.uint8), picture.size

    def describe(row: int) -> np.ndarray:
        keys["box"][row] = box = boxes[row]
        pixels = pixels_of(picture, box, max(SIDE, settings.size))
        # A window's landmarks are its picture's too.
        square = fill_record(columns, row, pixels, box[2:], settings, landmarks=layout != CROPS)
        return np.frombuffer(thumbnail_of(square, box[2:]), np.uint8)

    rows = range(len(boxes))
    is_many = spread and tile_side(layout)
    thumbnails = in_parallel(describe, rows) if is_many else [describe(row) for row in rows]
    return Records(content, layout, picture.size, columns, thumbnails)
