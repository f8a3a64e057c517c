"""TIFF: the first page that is not a preview."""

import io
import math
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from steerdex.indexer.decoding import raw
from steerdex.indexer.decoding.header import (
    CUT_SHORT,
    MAX_PIXELS,
    RGB_BYTES,
    TOO_LARGE,
    Header,
    count_pixels,
)
from steerdex.indexer.decoding.orientation import ORIENTATION_TAG, upright, valid_orientation
from steerdex.indexer.decoding.samples import Encoding, memory_to_render, plain_encoding, render
from steerdex.indexer.decoding.srgb import to_srgb
from steerdex.store.errors import PictureError

# Photometric interpretations.
_WHITE_IS_ZERO, _PALETTE, _YCBCR, _ICC_LAB = 0, 3, 6, 9
_MODES = {0: "L", 1: "L", 2: "RGB", 3: "RGB", 4: "L", 5: "CMYK", 6: "RGB", 8: "LAB", 9: "LAB"}
# Compressions.
_UNCOMPRESSED, _OLD_JPEG, _JPEG = 1, 6, 7
_FAX = (2, 3, 4)
# Kinds of extra sample.
_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA = 1, 2
_PROFILE_TAG = 34675
# As much as the largest picture takes in 32-bit RGBA, for headers that claim countless channels.
_MOST_SAMPLE_BYTES = 16 * MAX_PIXELS
# How far to look past previews for the picture itself.
_MOST_PREVIEWS = 8
# tifffile reads this much compressed data at a time; its default is 256 MB.
_READ_BYTES = 2**22


def read(data: bytes, shortest_side: int | None) -> Header:
    if raw.is_raw_tiff(data):
        return raw.read(data, shortest_side)
    import tifffile

    file = tifffile.TiffFile(io.BytesIO(data))
    if not file.pages:
        raise PictureError(CUT_SHORT)
    page = _main_page(file)
    size = page.imagewidth, page.imagelength
    pixels = count_pixels(size)
    segment_bytes = math.prod(page.chunks) * page.dtype.itemsize
    if max(page.nbytes, segment_bytes) > _MOST_SAMPLE_BYTES:
        raise PictureError(TOO_LARGE)
    if _is_cut_short(page, len(data)):
        raise PictureError(CUT_SHORT)
    orientation = valid_orientation(page.tags.valueof(ORIENTATION_TAG))
    profile = page.tags.valueof(_PROFILE_TAG)
    profile = profile if isinstance(profile, bytes) else None

    if page.compression not in tifffile.TIFF.DECOMPRESSORS or _needs_libtiff(page):
        memory = memory_to_render(pixels, 2 * RGB_BYTES)
        return Header(
            size, memory, lambda: _load_by_libtiff(data, page, profile, orientation), orientation
        )
    memory = memory_to_render(pixels, page.nbytes // pixels)
    if page.photometric == _PALETTE:
        memory += pixels * RGB_BYTES
    if not page.is_contiguous:  # A strip or tile, which may be the whole page, is decoded apart.
        memory += 2 * segment_bytes
    return Header(size, memory, lambda: _load(page, profile), orientation)


def _main_page(file: Any) -> Any:
    first = file.pages.first
    if not first.is_reduced:
        return first
    pages = [*islice(first.pages or (), _MOST_PREVIEWS), *islice(file.pages, _MOST_PREVIEWS)]
    return next((page for page in pages if not page.is_reduced), first)


def _is_cut_short(page: Any, length: int) -> bool:
    """Decoders fill in for missing strips without a word."""
    starts, counts = page.dataoffsets, page.databytecounts
    if page.compression in (_UNCOMPRESSED, _OLD_JPEG) and len(starts) == 1:
        # Old writers overstate a lone strip.
        packed_bytes = page.size * np.min(page.bitspersample) // 8
        is_packed = page.compression == _UNCOMPRESSED
        counts = (min(counts[0], int(packed_bytes)) if is_packed else 1,)
    if page.compression != _OLD_JPEG and len(starts) < math.prod(page.chunked):
        return True
    return any(start + count > length for start, count in zip(starts, counts, strict=False))


def _needs_libtiff(page: Any) -> bool:
    is_converted_by_jpeg = page.compression == _JPEG and page.planarconfig == 1
    # tifffile's fax decoder leaves the rest of some valid pages blank.
    return page.compression in (_OLD_JPEG, *_FAX) or (
        page.photometric == _YCBCR and not is_converted_by_jpeg
    )


def _load(page: Any, profile: bytes | None) -> Image.Image:
    planes = page.asarray(squeeze=False, maxworkers=1, buffersize=_READ_BYTES)[:, 0]
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    if values.dtype.kind not in "biuf":
        raise ValueError("complex samples")
    if page.photometric == _PALETTE:
        return _load_palette(values[..., 0], page.colormap, profile)
    mode = _MODES[page.photometric]
    if values.shape[2] < len(mode):  # Lab may hold lightness alone.
        mode = "L"
    extra = page.extrasamples[0] if page.extrasamples else None
    has_alpha = extra in (_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA)
    values = values[..., : len(mode) + has_alpha]
    if page.photometric == _ICC_LAB and mode == "LAB":
        values[..., 1:3] ^= 1 << 8 * values.itemsize - 1
    bits = page.bitspersample
    is_packed = values.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * values.itemsize
    encoding = Encoding(
        mode,
        full_scale=2**bits - 1 if is_packed else None,
        profile=profile,
        is_linear=values.dtype.kind == "f",
        is_premultiplied=extra == _PREMULTIPLIED_ALPHA,
        is_inverted=page.photometric == _WHITE_IS_ZERO,
    )
    return render(values, encoding)


def _load_palette(indices: np.ndarray, colormap: np.ndarray, profile: bytes | None) -> Image.Image:
    # The entries should be 16-bit, but some writers store 8-bit ones.
    colours = (colormap >> 8 if colormap.max() > 255 else colormap).T.astype(np.uint8)
    indices = indices.view(np.uint8) if indices.dtype == bool else indices
    return to_srgb(Image.fromarray(colours[indices]), profile)


def _load_by_libtiff(
    data: bytes, page: Any, profile: bytes | None, orientation: int
) -> Image.Image:
    """Fax, old-style JPEG, subsampled YCbCr and LogLuv."""
    import imagecodecs

    values = imagecodecs.tiff_decode(data, index=page.index, asrgb=True)
    if page.samplesperpixel == 1 and page.photometric != _PALETTE:
        values = values[..., 0]
    image = render(values, plain_encoding(values, profile)._replace(is_premultiplied=True))
    # libtiff has mirrored as the tag says, taking 5 to 8 for 1 to 4. This undoes it.
    return upright(image, (orientation - 1) % 4 + 1)
