"""Pictures with their captions, as contact sheets and the terminal show them."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from steerdex import Box, Duplicate, Hit, Index, PictureError, UnknownPictureError
from steerdex.cli.output.formatting import format_size
from steerdex.cli.visual.outlines import Corners, corners_of, is_centred_in, outlined

SIDE = 160  # pixels: room for a name, and as far as a stored thumbnail can be enlarged
_SMALLEST_OUTLINED = 0.4  # of a picture's side; in a thumbnail, a smaller part cannot be made out
_INSET_SIDE = SIDE // 3


class Card(NamedTuple):
    picture: Image.Image | None  # None if it went away after the search
    path: Path
    label: str  # "query", a match, or a kind of copy
    figures: str
    box: Box | None = None
    offline: bool = False
    folder: str | None = None  # where its own name would not tell it from the others
    page: int | None = None


def query_card(index: Index, path: Path, source: Path | bytes, region: Box | None) -> Card:
    try:
        whole, (width, height) = index.preview(source, 2 * SIDE)
        part = _fit(index.preview(source, 2 * SIDE, region)[0] if region else whole, SIDE)
    except PictureError:
        return Card(None, path, "query", "")
    if region:
        part = _with_region(whole, part, corners_of(region), (width, height))
    return Card(part, path, "query", f"{width} x {height}", region)


def hit_card(index: Index, hit: Hit) -> Card:
    picture, figures = _hit_picture(index, hit), f"{hit.distance:.3f}"
    return Card(picture, hit.path, hit.match, figures, hit.box, hit.offline, page=hit.page)


def _hit_picture(index: Index, hit: Hit) -> Image.Image | None:
    """An outline says more exactly than a box where the query is, so it takes its place."""
    whole, size = _thumbnail(index, hit.id, page=hit.page), (hit.width, hit.height)
    corners, frame = hit.outline or (hit.box and corners_of(hit.box)), Box(0, 0, *size)
    if not whole or not corners:
        return whole
    # Only `auto` moves the box to where the outline is.
    is_in_box = hit.box and is_centred_in(corners, hit.box)
    if hit.box and is_in_box and (part := _thumbnail(index, hit.id, hit.box, hit.page)):
        return _with_region(whole, outlined(part, corners, hit.box), corners, size)
    return outlined(whole, corners, frame)


def copy_card(index: Index, file: Duplicate, folder: str) -> Card:
    figures, picture = (
        f"{file.width}x{file.height}, {format_size(file.size)}",
        _thumbnail(index, file.id),
    )
    return Card(picture, file.path, file.kind, figures, offline=file.offline, folder=folder)


def _thumbnail(
    index: Index, id: str, box: Box | None = None, page: int | None = None
) -> Image.Image | None:
    try:
        return _fit(Image.open(io.BytesIO(index.thumbnail(id, box, page))).convert("RGB"), SIDE)
    except UnknownPictureError:
        return None


def _with_region(
    whole: Image.Image, part: Image.Image, corners: Corners, size: tuple[int, int]
) -> Image.Image:
    """The whole with a large part outlined, or a small part with the whole in its corner."""
    frame = Box(0, 0, *size)
    if not _is_small(corners, size):
        return outlined(_fit(whole, SIDE), corners, frame)
    inset = ImageOps.expand(outlined(_fit(whole, _INSET_SIDE), corners, frame), 1, "white")
    picture = ImageOps.pad(part, (SIDE, SIDE))
    picture.paste(inset, (SIDE - inset.width, SIDE - inset.height))
    return picture


def _is_small(corners: Corners, size: tuple[int, int]) -> bool:
    return bool((np.ptp(corners, axis=0) / size).min() < _SMALLEST_OUTLINED)


def _fit(picture: Image.Image, side: int) -> Image.Image:
    return picture.resize(_fitted_size(picture.size, side), Image.Resampling.LANCZOS)


def _fitted_size(size: tuple[int, ...], side: int) -> tuple[int, int]:
    width, height = (max(1, round(length * side / max(size))) for length in size)
    return width, height


def paste_centred(canvas: Image.Image, card: Card, left: int, top: int) -> None:
    """Put a card's picture in the square of `SIDE` pixels that starts there."""
    if card.picture:
        width, height = card.picture.size
        canvas.paste(card.picture, (left + (SIDE - width) // 2, top + (SIDE - height) // 2))
