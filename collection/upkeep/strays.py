"""Take the records of stray segments back into the index, without decoding anything."""

from collections.abc import Iterator
from pathlib import Path

from steerdex.collection.storing import commit, new_runs
from steerdex.indexer.planning import boxes_of
from steerdex.store.errors import DamagedCatalogError, DamagedIndexError
from steerdex.store.layouts import CROPS, WHOLE, tile_layout
from steerdex.store.records import Column
from steerdex.store.roots import SMALLEST_TILE
from steerdex.store.rows import Run
from steerdex.store.segments import Records, Segment
from steerdex.store.strays import open_stray, strays_in
from steerdex.store.writer import Writer


def adopt_strays(writer: Writer) -> int:
    """Returns how many. Each is written anew, since only its rows have checksums of their own."""
    for path in (strays := strays_in(writer.data)):
        commit(writer, _new_records(writer, path))
        path.unlink()
    return len(strays)


def _new_records(writer: Writer, path: Path) -> list[Records]:
    try:
        segment = open_stray(path, writer.settings)
        runs = segment.runs() or list(_runs_by_boxes(segment, writer))
    except DamagedCatalogError:
        raise
    except DamagedIndexError:
        return []
    return segment.read_sound(new_runs(writer, segment, runs))


def _runs_by_boxes(segment: Segment, writer: Writer) -> Iterator[Run]:
    """A segment of format 1 does not list its runs, but a layout shows in its boxes."""
    keys, row = segment.column(Column.KEYS), 0
    asked = {it for root in writer.catalog.roots() for it in writer.catalog.layouts(root)}
    while row < len(keys):
        content, size, step = keys["content"][row].tobytes(), keys["size"][row].tolist(), 1
        width, height = size
        side = max(SMALLEST_TILE, *keys["box"][row, 2:].tolist())
        for layout in (WHOLE, CROPS, tile_layout(side)) if min(size) > 0 else ():
            boxes = _boxes(layout, size)
            if boxes and keys["box"][row : row + len(boxes)].tolist() == boxes:
                yield Run(content, layout, width, height, 0, row, step := len(boxes))
                if layout == WHOLE:  # a picture too small for a layout has a run of no rows
                    empty = (it for it in sorted(asked) if _boxes(it, size) == [])
                    yield from (Run(content, it, width, height, 0, row + 1, 0) for it in empty)
                break
        row += step


def _boxes(layout: str, size: list[int]) -> list[list[int]]:
    return list(map(list, boxes_of(layout, *size)))
