"""A TIFF's pages as its users count them: no previews, pyramid levels, masks or channels."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from steerdex.indexer.decoding.header import MOST_PAGES
from steerdex.indexer.decoding.tiff_planes import Plane

# Of one page: usually a single plane, which holds all its samples; none if it is damaged.
Channels = list[Plane]

# How far to look below a directory for the picture itself, or for its smaller versions.
_MOST_BELOW = 16
# Formats whose own metadata says what each directory is.
_DESCRIBED = ("ome", "imagej", "lsm", "svs", "ndpi", "qpi", "scn", "bif", "philips", "fluoview")
_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview", "map")  # beside a slide
_SHAPE_SLACK = 2  # pixels by which a level may be rounded


def pages_of(file: Any) -> list[Channels]:
    """At least one, and at most one more than `MOST_PAGES`."""
    first = file.pages.first
    with suppress(Exception):  # Unsound metadata leaves the directories as they are.
        is_stack = first.is_shaped and any(
            it in first.shaped_description for it in ('"axes"', '"truncated"')
        )
        if is_stack or any(getattr(first, f"is_{it}") for it in _DESCRIBED):
            pages = (page for series in file.series for page in _pages_in(series))
            if found := list(islice(pages, MOST_PAGES + 1)):
                return found
    return list(islice(_listed(file), MOST_PAGES + 1)) or [[Plane(first)]]


def levels_of(channels: Channels) -> Iterator[Channels]:
    """The smaller versions of a page that the file holds."""
    tags = channels[0].tags
    if tags.subifds:
        below = (islice(it.directory.aspage().pages, _MOST_BELOW) for it in channels)
        levels = [list(map(Plane, it)) for it in zip(*below, strict=False)]
    elif len(channels) == 1 and len(pages_of(tags.parent)) == 1:
        levels = [
            [Plane(it)] for it in islice(_directories(tags.parent), _MOST_BELOW) if it is not None
        ]
    else:
        levels = []
    return (it for it in levels if _is_smaller_version(it[0].tags, tags))


def _pages_in(series: Any) -> Iterator[Channels]:
    tags = series.keyframe
    if tags.is_reduced or tags.is_mask:
        return
    if series.kind not in ("ome", "shaped") and series.name.lower() in _SIDE_PICTURES:
        return
    count = series.size // tags.size
    # The leading axes count the planes. The others lie within one.
    leading = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == count)
    numbers, axes = np.arange(count).reshape(series.shape[:leading]), series.axes[:leading]
    if "C" in axes and tags.samplesperpixel == 1:
        numbers = np.moveaxis(numbers, axes.index("C"), -1)
    else:
        numbers = numbers[..., None]
    for channels in numbers.reshape(-1, numbers.shape[-1]):
        if series.is_truncated:
            yield [Plane(tags, int(it)) for it in channels]
        elif held := [Plane(series[it]) for it in channels.tolist() if series[it] is not None]:
            yield held  # The others are in other files.


def _listed(file: Any) -> Iterator[Channels]:
    last = None
    for directory in _directories(file):
        if directory is None:
            yield []
            continue
        if directory.is_reduced and last is None:
            with suppress(Exception):  # The picture itself may lie below its preview.
                below = islice(directory.pages or (), _MOST_BELOW)
                directory = next((it for it in below if not it.is_reduced), directory)
        # Some writers leave the levels of a tiled pyramid unmarked.
        is_level = last is not None and last.is_tiled and _is_smaller_version(directory, last)
        if not (directory.is_reduced or directory.is_mask or is_level):
            yield [Plane(last := directory)]


def _directories(file: Any) -> Iterator[Any]:
    """As far as they can be followed, with None for one that cannot be read."""
    for number in range(len(file.pages)):
        try:
            yield file.pages.get(number)
        except (ValueError, TypeError, LookupError, struct.error):
            yield None


def _is_smaller_version(small: Any, large: Any) -> bool:
    scale = max(small.imagewidth, small.imagelength) / max(large.imagewidth, large.imagelength)
    sides = (small.imagewidth, large.imagewidth), (small.imagelength, large.imagelength)
    return (
        scale < 0.6
        and all(abs(own - scale * other) <= _SHAPE_SLACK for own, other in sides)
        and (small.dtype, small.samplesperpixel) == (large.dtype, large.samplesperpixel)
        and not small.is_mask
    )
