"""Decoded pixels, from which parts are cut as if each were a file of its own."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from steerdex.indexer.decoding.fourth_band import settled
from steerdex.indexer.decoding.levels import blocks, has_data
from steerdex.indexer.decoding.samples import BandUse, Samples, render
from steerdex.store.records import Box


@dataclass(frozen=True)
class Picture:
    """Upright 8-bit sRGB pixels in mode "RGB" or "L", and the size of the upright original."""

    image: Image.Image
    size: tuple[int, int]
    band_use: BandUse | None = None


@dataclass(frozen=True)
class Canvas:
    """The upright pixels of a box of a page. Only the whole of a reduced one can be asked for."""

    pixels: Image.Image | Samples
    box: Box

    def picture(self, box: Box) -> Picture:
        """Deep samples get the levels of that part alone."""
        size = box.width, box.height
        if isinstance(self.pixels, Samples):
            part = settled(self.pixels._replace(values=self._values_in(box)))
            return Picture(render(part.values, part.encoding), size, part.band_use)
        if box == self.box:
            return Picture(self.pixels, size)
        x, y = box.x - self.box.x, box.y - self.box.y
        # A camera whose pixels are not square develops to another size than its header's.
        across, down = self.pixels.width / self.box.width, self.pixels.height / self.box.height
        left, top = int(x * across), int(y * down)
        right, bottom = int((x + box.width) * across), int((y + box.height) * down)
        edges, own_size = (left, top, right, bottom), (right - left, bottom - top)
        # `crop` would apply Pillow's limit on pixels in place of ours.
        return Picture(self.pixels.resize(own_size, Image.Resampling.NEAREST, edges), size)

    def is_void(self, box: Box) -> bool:
        """Whether that part is all holes."""
        if not isinstance(self.pixels, Samples):
            return False
        values, encoding = np.atleast_3d(self._values_in(box)), self.pixels.encoding
        colour = values[..., : len(encoding.mode)]
        parts = blocks(*colour.shape[:2])
        return not any(has_data(colour[it], encoding.no_data).any() for it in parts)

    def _values_in(self, box: Box) -> np.ndarray:
        assert isinstance(self.pixels, Samples)
        if box == self.box:
            return self.pixels.values
        x, y = box.x - self.box.x, box.y - self.box.y
        return self.pixels.values[y : y + box.height, x : x + box.width]


class Overview:
    """The means of blocks of a box, gathered from windows that cover it. Holes count in none."""

    def __init__(self, box: Box, factor: int) -> None:
        self._box, self._factor = box, factor
        self._shape = math.ceil(box.height / factor), math.ceil(box.width / factor)
        self._kind: Samples | None = None

    def add(self, window: Box, samples: Samples) -> None:
        values, factor, no_data = _signed(samples), self._factor, samples.encoding.no_data
        if self._kind is None:
            self._kind = samples._replace(values=samples.values[:0, :0].copy())
            self._sums = np.zeros((*self._shape, values.shape[2]), np.float64)
            self._counts = np.zeros(self._sums.shape, np.float32)
        top, left = window.y - self._box.y, window.x - self._box.x
        starts = np.arange(-(left % factor), window.width, factor).clip(0)
        columns = slice(left // factor, left // factor + len(starts))
        widths = np.diff(starts, append=window.width)[:, None]
        total = np.uint32 if values.dtype == np.uint8 else np.float64
        for y in range(-(top % factor), window.height, factor):
            rows, place = values[max(0, y) : y + factor], ((top + y) // factor, columns)
            if no_data is None and values.dtype.kind != "f":
                self._counts[place] += len(rows) * widths
            else:
                is_data = has_data(rows, no_data)
                rows = np.where(is_data, rows, 0)
                self._counts[place] += np.add.reduceat(is_data.sum(axis=0), starts)
            self._sums[place] += np.add.reduceat(rows.sum(axis=0, dtype=total), starts, dtype=float)

    def canvas(self) -> Canvas:
        assert self._kind is not None
        dtype, encoding = self._kind.values.dtype, self._kind.encoding
        means = np.full_like(self._sums, np.nan if dtype.kind == "f" else encoding.no_data or 0)
        np.divide(self._sums, self._counts, out=means, where=self._counts > 0, dtype=float)
        if dtype.kind != "f":
            if dtype.kind == "b" or (encoding.full_scale or 255) < 255:  # Their means are shades.
                means *= 255 / (encoding.full_scale or 1)
                dtype, encoding = np.dtype(np.uint8), encoding._replace(full_scale=None)
            means = np.rint(means, out=means).astype(np.int64)
        return Canvas(self._kind._replace(values=means.astype(dtype), encoding=encoding), self._box)


def _signed(samples: Samples) -> np.ndarray:
    """Lab keeps its signed a and b in an unsigned type, where they cannot be added up."""
    values = samples.values
    if samples.encoding.mode != "LAB" or values.dtype.kind != "u":
        return values
    return np.dstack([values[..., 0], values[..., 1:].view(f"i{values.itemsize}")])
