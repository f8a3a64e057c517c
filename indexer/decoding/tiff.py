"""TIFF: what the samples of a page mean, and which of its bands are read."""

import io
import math
import os
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from steerdex.indexer.decoding import raw
from steerdex.indexer.decoding.bands import Bands, can_choose, encoding_of, picked
from steerdex.indexer.decoding.header import (
    CUT_SHORT,
    MAX_PIXELS,
    RGB_BYTES,
    TOO_LARGE,
    Header,
    count_pixels,
)
from steerdex.indexer.decoding.orientation import ORIENTATION_TAG, upright, valid_orientation
from steerdex.indexer.decoding.samples import BandUse, Encoding, Samples, plain_encoding, render
from steerdex.indexer.decoding.sources import read_all
from steerdex.indexer.decoding.tiff_pages import Channels, levels_of, pages_of
from steerdex.indexer.decoding.tiff_planes import Plane
from steerdex.store.errors import PictureError
from steerdex.store.records import Box

# By photometric interpretation.
_MODES = {0: "L", 1: "L", 2: "RGB", 3: "RGB", 4: "L", 5: "CMYK", 6: "RGB", 8: "LAB", 9: "LAB"}
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
# Sony, Epson, Samsung twice, Nikon, Kodak, Pentax.
_CAMERA_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
# As much as the largest picture takes in 32-bit RGBA, for headers that claim countless channels.
_MOST_SAMPLE_BYTES = 16 * MAX_PIXELS
# A page with larger strips or tiles can only be read whole.
_MOST_PIECE_BYTES = 2**27
# How far to look below a preview for a camera's own data.
_MOST_PREVIEWS = 8
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read(data: bytes, shortest_side: int | None) -> Header:
    return Tiff(io.BytesIO(data)).header(1, shortest_side, ())


class Tiff:
    """An open file, for one thread at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._length = stream, stream.seek(0, os.SEEK_END)
        stream.seek(0)
        # An OME file may name others, which are no part of its content.
        self._file = tifffile.TiffFile(stream, _multifile=False)
        if not self._file.pages:
            raise PictureError(CUT_SHORT)
        self._is_raw = _holds_sensor_data(self._file.pages.first)
        self._pages = [] if self._is_raw else pages_of(self._file)
        self.page_count = len(self._pages) or 1

    def header(self, page: int, shortest_side: int | None, bands: Bands) -> Header:
        """Of a page, from 1. Its `samples` and `pieces` have the `bands` already."""
        if self._is_raw:
            return raw.read(read_all(self._stream), shortest_side)
        return self._header_of(self._pages[page - 1], bands)

    def _header_of(self, channels: Channels, bands: Bands) -> Header:
        tags = channels[0].tags
        size = tags.imagewidth, tags.imagelength
        is_whole = not any(_is_cut_short(it, self._length) for it in channels)
        is_for_libtiff = tags.compression not in tifffile.TIFF.DECOMPRESSORS or _needs_libtiff(tags)
        piece_bytes = channels[0].piece_bytes
        has_pieces = is_whole and not is_for_libtiff and piece_bytes <= _MOST_PIECE_BYTES
        if not has_pieces or not min(size):
            count_pixels(size)
            if max(tags.nbytes, piece_bytes) > _MOST_SAMPLE_BYTES:
                raise PictureError(TOO_LARGE)
        if not is_whole:
            raise PictureError(CUT_SHORT)
        orientation = valid_orientation(tags.tags.valueof(ORIENTATION_TAG))
        profile = tags.iccprofile if isinstance(tags.iccprofile, bytes) else None
        if is_for_libtiff:
            directory = channels[0].directory.aspage()
            load = partial(_load_by_libtiff, self._stream, directory, profile, orientation)
            return Header(size, 2 * RGB_BYTES, load, orientation)
        reader = _Reader(channels, bands, profile)
        return Header.of_samples(
            size,
            reader.pixel_bytes,
            partial(reader.read, Box(0, 0, *size)),
            orientation=orientation,
            fixed_bytes=2 * piece_bytes,  # A piece is decoded apart.
            pieces=reader.read if has_pieces else None,
            levels=lambda: (self._header_of(it, bands) for it in levels_of(channels)),
        )


class _Reader:
    """Reads those bands of a page that make its picture, and no others."""

    def __init__(self, channels: Channels, bands: Bands, profile: bytes | None) -> None:
        tags = channels[0].tags
        if tags.dtype.kind not in "biuf":
            raise ValueError("complex samples")
        self._channels, self._tags, self._bands = channels, tags, bands
        self._is_palette = tags.photometric == PHOTOMETRIC.PALETTE and len(channels) == 1
        count, extras = len(channels) * tags.samplesperpixel, tags.extrasamples
        mode = _MODES[tags.photometric]
        if tags.samplesperpixel < len(mode):  # Lab may hold lightness alone.
            mode = "L"
        alphas = [at for at, it in enumerate(extras, count - len(extras) + 1) if it in _ALPHAS]
        alpha = [it for it in alphas if it > len(mode)][:1]
        bits, dtype = tags.bitspersample, tags.dtype
        is_packed = dtype.kind == "u" and isinstance(bits, int) and bits < 8 * dtype.itemsize
        encoding = Encoding(
            mode,
            full_scale=2**bits - 1 if is_packed else None,
            profile=profile,
            is_linear=dtype.kind == "f",
            is_premultiplied=bool(alpha) and EXTRASAMPLE.ASSOCALPHA in extras,
            is_inverted=tags.photometric == PHOTOMETRIC.MINISWHITE,
            no_data=channels[0].no_data,
            are_bands=mode == "L",
            are_exposed_apart=len(channels) > 1,
        )
        self._band_use = None
        if can_choose(bands, count) and not self._is_palette:
            used, alpha, encoding = bands, [], encoding_of(bands, encoding)
        else:
            colours = [it for it in range(1, count + 1) if it not in alpha]
            used = tuple(colours[: len(mode)])
            if mode == "L" and not self._is_palette and (len(colours) >= 3 or len(channels) == 2):
                # Two channels are shown in magenta and green, as microscopists do.
                used = tuple((colours * 2)[:3])
                encoding = encoding._replace(mode="RGB", profile=None)
            if len(colours) > len(mode):
                self._band_use = BandUse(used, count)
        self._picked, self._encoding = [it - 1 for it in (*used, *alpha)], encoding
        self._is_alpha_in_doubt = (
            bool(alpha) and encoding.mode == "RGB" and not encoding.is_premultiplied
        )
        self.pixel_bytes = len(self._picked) * dtype.itemsize + RGB_BYTES * self._is_palette

    def read(self, box: Box) -> Samples:
        if len(self._channels) == 1:
            values = self._channels[0].read(box, self._picked)
        else:
            values = np.dstack([self._channels[it].read(box, [0]) for it in self._picked])
        if self._is_palette:
            return picked(self._looked_up(values[..., 0]), self._bands)
        if self._tags.photometric == PHOTOMETRIC.ICCLAB and self._encoding.mode == "LAB":
            values[..., 1:3] ^= 1 << 8 * values.itemsize - 1
        return Samples(values, self._encoding, self._band_use, self._is_alpha_in_doubt)

    def _looked_up(self, indices: np.ndarray) -> Samples:
        colormap = self._tags.colormap
        # The entries should be 16-bit, but some writers store 8-bit ones.
        colours = (colormap >> 8 if colormap.max() > 255 else colormap).T.astype(np.uint8)
        if (no_data := self._encoding.no_data) is not None:
            colours[np.arange(len(colours)) == no_data] = 0
        indices = indices.view(np.uint8) if indices.dtype == bool else indices
        return Samples(colours[indices], Encoding("RGB", profile=self._encoding.profile))


def _holds_sensor_data(first: Any) -> bool:
    """Whether this is camera RAW, whose first page is only a preview."""
    pages = [first]
    with suppress(Exception):  # A damaged page below does not cost the first.
        pages += islice(first.pages or (), _MOST_PREVIEWS)
    return first.is_dng or any(
        page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
        or page.compression in _CAMERA_COMPRESSIONS
        for page in pages
    )


def _is_cut_short(plane: Plane, length: int) -> bool:
    """Decoders fill in for missing strips without a word."""
    page, starts, counts = plane.tags, plane.directory.dataoffsets, plane.directory.databytecounts
    if page.is_final:
        return starts[0] + (plane.skipped + 1) * page.nbytes > length
    if page.compression in (COMPRESSION.NONE, COMPRESSION.OJPEG) and len(starts) == 1:
        # Old writers overstate a lone strip.
        packed_bytes = page.size * np.min(page.bitspersample) // 8
        is_packed = page.compression == COMPRESSION.NONE
        counts = (min(counts[0], int(packed_bytes)) if is_packed else 1,)
    if page.compression != COMPRESSION.OJPEG and len(starts) < math.prod(page.chunked):
        return True
    return any(start + count > length for start, count in zip(starts, counts, strict=False))


def _needs_libtiff(page: Any) -> bool:
    is_converted_by_jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == 1
    # tifffile's fax decoder leaves the rest of some valid pages blank.
    return page.compression in (COMPRESSION.OJPEG, *_FAX) or (
        page.photometric == PHOTOMETRIC.YCBCR and not is_converted_by_jpeg
    )


def _load_by_libtiff(
    stream: BinaryIO, page: Any, profile: bytes | None, orientation: int
) -> Image.Image:
    """Fax, old-style JPEG, subsampled YCbCr and LogLuv."""
    values = imagecodecs.tiff_decode(read_all(stream), index=page.index, asrgb=True)
    if page.samplesperpixel == 1 and page.photometric != PHOTOMETRIC.PALETTE:
        values = values[..., 0]
    image = render(values, plain_encoding(values, profile)._replace(is_premultiplied=True))
    # libtiff has mirrored as the tag says, taking 5 to 8 for 1 to 4. This undoes it.
    return upright(image, (orientation - 1) % 4 + 1)
