"""Scenes with the places of a search drawn on them, numbered by rank."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

from steerdex import Answer, Box, Index, Stored, UnknownPictureError
from steerdex.cli.visual import captions
from steerdex.cli.visual.outlines import corners_of, placed

SCENE_SIDE = 640  # pixels

_PLACE, _REGION, _EDGE = "#ffd60a", "#00e5ff", "black"
_SMALLEST_MARK = 6  # pixels. One tile of a large map would be less than one.
_NUMBERED = 99  # places. The numbers of more would hide the scene.


class MarkedScene(NamedTuple):
    picture: Image.Image
    caption: str


def marked_scenes(index: Index, answer: Answer, region: Box | None) -> Iterator[MarkedScene]:
    """Each scene that has a tile among the hits, in the order of its best one."""
    scenes: dict[tuple[Path, Stored], list[tuple[int, Box]]] = {}
    for rank, hit in enumerate(answer.hits, 1):
        if hit.box:
            scenes.setdefault((hit.path, Stored(hit.id, page=hit.page)), []).append((rank, hit.box))
    for (path, stored), places in scenes.items():
        with suppress(UnknownPictureError):  # it went away after the search
            picture, size = index.preview(stored, SCENE_SIDE)
            scale = SCENE_SIDE / max(picture.size)
            picture = picture.resize([max(1, round(it * scale)) for it in picture.size])
            for rank, box in reversed(places):
                _mark(picture, size, box, str(rank) * (rank <= _NUMBERED), _PLACE)
            if region and path == answer.query and (stored.page or 1) == 1:
                _mark(picture, size, region, "query", _REGION)
            page = f", page {stored.page}" if stored.page else ""
            query = "" if path == answer.query else f", like {answer.query.name}"
            yield MarkedScene(picture, f"Places in {path.name}{page}{query}")


def _mark(picture: Image.Image, size: tuple[int, int], box: Box, text: str, color: str) -> None:
    (left, top), _, (right, bottom), _ = placed(corners_of(box), Box(0, 0, *size), picture.size)
    right, bottom = max(right - 1, left + _SMALLEST_MARK), max(bottom - 1, top + _SMALLEST_MARK)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((left, top, right, bottom), outline=_EDGE, width=3)
    draw.rectangle((left, top, right, bottom), outline=color, width=2)
    if text:
        captions.draw_tag(draw, (left, top), text, color, picture.size)
