"""The ways in: `decode` for one picture, and `open_document` for the pages and tiles of a file."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from steerdex.indexer.decoding import in_memory, windows
from steerdex.indexer.decoding.bands import Bands, can_choose, with_bands
from steerdex.indexer.decoding.budget import Budget
from steerdex.indexer.decoding.canvas import Canvas, Overview, Picture
from steerdex.indexer.decoding.formats import identify
from steerdex.indexer.decoding.header import Header
from steerdex.indexer.decoding.heap import return_freed_memory
from steerdex.indexer.decoding.orientation import upright
from steerdex.indexer.decoding.refusals import refusing
from steerdex.indexer.decoding.samples import Samples
from steerdex.indexer.decoding.sources import Source, head_of, is_tiff, open_file, read_all
from steerdex.store.errors import PictureError, RegionError, UsageError
from steerdex.store.records import Box

# Three 4K float pictures or twenty 12-megapixel photos at once, which an 8 GB laptop can spare.
PIXEL_MEMORY = 2**30
_HELPER_MEMORY = 48 << 20  # enough for a camera's JPEG, which is decoded smaller
SMALLEST_PART = 16  # pixels: anything narrower has no texture left to describe
MOST_PIECEWISE_PIXELS = 2**35  # 185,000 pixels a side

# A picture that takes long enough for a sweep of the heap to go unnoticed.
_LARGE_SHARE = 2**27
# Windows and an overview, and the records of the tiles that are made from them.
_PIECEWISE_SHARE = PIXEL_MEMORY // 2

TileReader = Callable[[Canvas, list[Box]], None]


class _ThisThread(threading.local):
    open_pictures = 0


_pixel_budget = Budget(PIXEL_MEMORY)
_this_thread = _ThisThread()


def _forget_other_threads() -> None:
    """A forked child lacks them, so what they held would never be given back."""
    global _pixel_budget
    _pixel_budget, in_memory.file_access = Budget(PIXEL_MEMORY), threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_other_threads)


def leave_large_pictures() -> None:
    """For a helper process. They raise `OverBudget`, and so fall to the parent's one budget."""
    global _pixel_budget
    _pixel_budget = Budget(_HELPER_MEMORY, is_strict=True)


class Document(NamedTuple):
    page_count: int
    page: Callable[[int], "Page"]  # from 1


@contextmanager
def decode(
    source: Source,
    shortest_side: int | None = None,
    *,
    bands: Bands = (),
    page: int = 1,
    region: Box | None = None,
) -> Iterator[Picture]:
    """Decode a file, a Pillow image or an array; raise `PictureError` if it cannot be.

    With `shortest_side`, a format that can be decoded smaller at less cost is, as long as both
    sides keep that length. A `region` is read as if it had been cut to a file, and a file that
    lacks the `bands` as usual. The picture counts against `PIXEL_MEMORY` until the block ends.
    """
    with open_document(source, None if region else shortest_side, bands) as document:
        if not 1 <= page <= document.page_count:
            raise UsageError(f"there is no page {page}; the last is {document.page_count}")
        with document.page(page).read(shortest_side, region) as picture:
            yield picture


@contextmanager
def open_document(source: Source, shortest_side: int | None, bands: Bands) -> Iterator[Document]:
    """Nothing is decoded yet. Tiles and regions can be read only without `shortest_side`."""
    with ExitStack() as stack:
        with refusing(source):
            source = in_memory.unread_file(source) or source
            if isinstance(source, bytes | Path) and is_tiff(head_of(source)):
                from steerdex.indexer.decoding.tiff import Tiff

                tiff = Tiff(stack.enter_context(open_file(source)))
            else:
                tiff = None

        def page(number: int) -> Page:
            with refusing(source):
                if tiff is None:
                    return Page(source, _read_header(source, shortest_side), bands)
                header = tiff.header(number, shortest_side, bands)
                return Page(source, header, () if header.samples else bands)

        yield Document(tiff.page_count if tiff else 1, page)


class Page:
    """One picture of a file, which can be read once."""

    def __init__(self, source: Source, header: Header, bands: Bands) -> None:
        self._source, self._header, self._bands = source, header, bands
        self.size = windows.upright_size(header)
        self.has_pieces = header.pieces is not None
        if self.has_pieces and math.prod(self.size) > MOST_PIECEWISE_PIXELS:
            raise PictureError(f"larger than {MOST_PIECEWISE_PIXELS // 10**9} gigapixels")

    @contextmanager
    def read(
        self,
        shortest_side: int | None,
        region: Box | None = None,
        tiles: Sequence[Box] = (),
        read_tiles: TileReader = lambda canvas, tiles: None,
    ) -> Iterator[Picture]:
        """The page or a region. On the way, `read_tiles` gets a grid of `tiles`, some at a time."""
        if region:
            check_region(region, *self.size)
        box = region or Box(0, 0, *self.size)
        header = self._header if region is None else _narrowed(self._header, box)
        is_piecewise = shortest_side is not None and self._is_large(box)
        with refusing(self._source):
            share = _PIECEWISE_SHARE if is_piecewise else header.memory()
        share += len(self._source) if isinstance(self._source, bytes) else 0
        with _holding(share):
            if is_piecewise and shortest_side is not None:
                canvas = self._gather(box, shortest_side, tiles, read_tiles)
            else:
                with refusing(self._source, share):
                    canvas = self._load(header, box)
                if tiles:
                    read_tiles(canvas, list(tiles))
            del header, self._header  # They keep the decoder's buffers alive.
            with refusing(self._source, share):
                picture = canvas.picture(box)
            del canvas
            yield picture

    def _is_large(self, box: Box) -> bool:
        return self.has_pieces and box.width * box.height > 2 * windows.window_pixels(self._header)

    def _load(self, header: Header, box: Box) -> Canvas:
        if header.channels and can_choose(self._bands, 4):
            header = header._replace(samples=header.channels)
        covered = box if self.has_pieces else Box(0, 0, *self.size)
        return Canvas(with_bands(_load(header), self._bands), covered)

    def _gather(
        self, box: Box, shortest_side: int, tiles: Sequence[Box], read_tiles: TileReader
    ) -> Canvas:
        """A reduced canvas of a large box."""
        factor = windows.reduction_of(box, shortest_side)
        if not tiles:
            return self._stored_level(box, factor, shortest_side) or self._reduce(box, factor)
        overview = Overview(box, factor)
        for window, batch in windows.batches_of(tiles, windows.window_pixels(self._header)):
            if self._is_large(window):  # a single tile
                own = windows.reduction_of(window, shortest_side)
                read_tiles(self._reduce(window, own, (overview,)), batch)
            else:
                read_tiles(Canvas(self._window(window, (overview,)), window), batch)
        return overview.canvas()

    def _stored_level(self, box: Box, factor: int, shortest_side: int) -> Canvas | None:
        """From the smallest level of the file's pyramid that is fine enough, if one is sound."""
        with suppress(PictureError), refusing(self._source):
            width = self._header.size[0]
            fine = [
                it for it in self._header.levels() if it.pieces and it.size[0] * factor >= width
            ]
            if level := min(fine, key=lambda it: it.size, default=None):
                level = level._replace(orientation=self._header.orientation)
                page = Page(self._source, level, ())
                across, down = (own / full for own, full in zip(page.size, self.size, strict=True))
                part = Box(*(int(a * b) for a, b in zip(box, (across, down) * 2, strict=True)))
                reduced = page._reduce(part, windows.reduction_of(part, shortest_side))
                return Canvas(reduced.pixels, box)
        return None

    def _reduce(self, box: Box, factor: int, others: tuple[Overview, ...] = ()) -> Canvas:
        overview = Overview(box, factor)
        for window in windows.windows_over(box, windows.window_pixels(self._header)):
            self._window(window, (overview, *others))
        return overview.canvas()

    def _window(self, window: Box, overviews: tuple[Overview, ...]) -> Samples:
        with refusing(self._source, windows.WINDOW_BYTES):
            samples = windows.read_window(self._header, window)
            for overview in overviews:
                overview.add(window, samples)
        return samples


def check_region(region: Box, width: int, height: int) -> None:
    x, y, w, h = region
    text, picture = f"the region {x},{y},{w},{h}", f"the {width} x {height} picture"
    # The tiles of a ribbon are as narrow as it is.
    if w < min(width, SMALLEST_PART) or h < min(height, SMALLEST_PART):
        limit = f"at least {SMALLEST_PART} x {SMALLEST_PART} pixels"
        raise RegionError(f"{text} of {picture} is too small to describe; take {limit}")
    if x < 0 or y < 0 or x + w > width or y + h > height:
        limit = f"X+W must be at most {width} and Y+H at most {height}, counting from 0"
        raise RegionError(f"{text} lies outside {picture}; {limit}")


def _narrowed(header: Header, box: Box) -> Header:
    """The header of a box alone, if that can be read without the rest."""
    if header.pieces is None:
        return header
    return Header.of_samples(
        box[2:],
        header.pixel_bytes,
        lambda: windows.read_window(header, box),
        fixed_bytes=header.fixed_bytes,
    )


@contextmanager
def _holding(share: int) -> Iterator[None]:
    # A thread that waited while it held another picture could be waiting for itself.
    with _pixel_budget.hold(share, wait=not _this_thread.open_pictures):
        if share >= _LARGE_SHARE:
            return_freed_memory()
        _this_thread.open_pictures += 1
        try:
            yield
        finally:
            _this_thread.open_pictures -= 1


def _read_header(source: Source, shortest_side: int | None) -> Header:
    if isinstance(source, Path):
        with open_file(source) as stream:
            source = read_all(stream)
    if not isinstance(source, bytes):
        return in_memory.read(source)
    known = identify(source)
    if known is None:
        raise PictureError("not a picture in a known format" if source else "empty file")
    return known.read(source, shortest_side)


def _load(header: Header) -> Image.Image | Samples:
    if header.samples:
        return windows.upright_samples(header.samples(), header.orientation)
    image = upright(header.load(), header.orientation)
    image.info = {}  # The tag and the profile are spent; nothing may apply them again.
    return image
