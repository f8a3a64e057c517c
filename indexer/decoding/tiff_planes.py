"""Read a box of one of a TIFF's directories, from the strips or tiles that it touches."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from steerdex.store.records import Box

_READ_BYTES = 2**22  # of plain rows at a time


class Plane(NamedTuple):
    directory: Any  # tifffile's page or frame
    skipped: int = 0  # planes that lie before it, where one directory stands for a whole stack

    @property
    def tags(self) -> Any:
        """The page that says how this is stored."""
        return self.directory.keyframe

    @property
    def piece_bytes(self) -> int:
        """The most that is decoded for one pixel's sake. Plain rows are read as they lie."""
        tags = self.tags
        return 0 if tags.is_final else math.prod(tags.chunks) * tags.dtype.itemsize

    @property
    def no_data(self) -> float | None:
        """GDAL's mark for a hole, as the samples would hold it. tifffile gives 0 for none."""
        try:
            value = float(self.tags.tags.valueof("GDAL_NODATA").replace(",", "."))
        except (AttributeError, ValueError):
            return None
        dtype = self.tags.dtype
        if dtype.kind == "f":
            return float(dtype.type(value))
        limits = np.iinfo(dtype if dtype.kind in "iu" else np.uint8)
        return int(value) if value.is_integer() and limits.min <= value <= limits.max else None

    def read(self, box: Box, samples: Sequence[int]) -> np.ndarray:
        """Height x width x `samples`, which count from 0."""
        out = np.empty((box.height, box.width, len(samples)), self.tags.dtype)
        read = self._read_rows if self.tags.is_final else self._read_pieces
        separate, *_, together = self.tags.shaped
        if separate > 1:
            for at, sample in enumerate(samples):
                read(box, sample, slice(None), out[..., at : at + 1])
        else:
            read(box, 0, slice(None) if list(samples) == [*range(together)] else samples, out)
        return out

    def _read_rows(self, box: Box, part: int, picked: Any, out: np.ndarray) -> None:
        tags, file = self.tags, self.directory.parent.filehandle
        _, depth, height, width, together = tags.shaped
        stored = tags.dtype.newbyteorder(tags.parent.byteorder)
        pixel_bytes = together * stored.itemsize
        start = self.directory.dataoffsets[0] + self.skipped * tags.nbytes
        step = max(1, _READ_BYTES // (width * pixel_bytes)) if box.width == width else 1
        for y in range(0, box.height, step):
            rows = out[y : y + step]
            file.seek(start + ((part * depth * height + box.y + y) * width + box.x) * pixel_bytes)
            data = file.read(len(rows) * box.width * pixel_bytes)
            rows[:] = np.frombuffer(data, stored).reshape(*rows.shape[:2], together)[..., picked]

    def _read_pieces(self, box: Box, part: int, picked: Any, out: np.ndarray) -> None:
        tags, directory = self.tags, self.directory
        file = directory.parent.filehandle
        height = tags.tilelength if tags.is_tiled else tags.rowsperstrip
        width = tags.tilewidth if tags.is_tiled else tags.imagewidth
        across, first = -(-tags.imagewidth // width), part * math.prod(tags.chunked)
        first //= tags.shaped[0]
        tables = {"jpegtables": directory.jpegtables, "jpegheader": tags.jpegheader}
        for row, column in product(
            _touched(box.y, box.height, height), _touched(box.x, box.width, width)
        ):
            index = first + row * across + column
            top, left = row * height - box.y, column * width - box.x
            target = out[max(0, top) : top + height, max(0, left) : left + width]
            offset, count = directory.dataoffsets[index], directory.databytecounts[index]
            if not (offset and count):  # GDAL leaves empty pieces out of a sparse file.
                target[:] = self.no_data or 0
                continue
            file.seek(offset)
            data = file.read(count)  # first, since the making of the decoder may seek
            piece = tags.decode(data, index, **tables)[0][0]
            piece = piece[max(0, -top) :, max(0, -left) :]
            target[:] = piece[: target.shape[0], : target.shape[1], picked]


def _touched(start: int, length: int, step: int) -> range:
    return range(start // step, (start + length - 1) // step + 1)
