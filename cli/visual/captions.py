"""File names in any script, drawn to a width."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import ImageDraw, ImageFont

from steerdex.cli.output.formatting import escape

_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
REGULAR, BOLD = str(_FONTS / "DejaVuSans.ttf"), str(_FONTS / "DejaVuSans-Bold.ttf")
_SIZE = 12  # pixels
_MAX_CHARACTERS = 80  # more never fit, and measuring each shorter try takes time


def draw_line(
    draw: ImageDraw.ImageDraw,
    at: tuple[float, float],
    text: str,
    color: str,
    width: float,
    face: str = REGULAR,
) -> float:
    """Draw one line from its baseline, without its middle if it is too wide. Returns its width."""
    text, face = choose_font(text, face)
    font, shown = _font(face), text
    kept = min(len(text), _MAX_CHARACTERS) // 2
    while kept > 1 and font.getlength(shown) > width:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    draw.text(at, shown, color, font, anchor="ls")
    return font.getlength(shown)


def draw_tag(
    draw: ImageDraw.ImageDraw, at: tuple[float, float], text: str, color: str, room: tuple[int, int]
) -> None:
    """A word on a patch of colour, from its top left, moved so as to stay within `room`."""
    width, height = _font(BOLD).getlength(text) + 4, _SIZE + 2
    left, top = min(at[0], room[0] - width), min(at[1], room[1] - height)
    draw.rectangle((left, top, left + width, top + height), color)
    draw.text((left + 2, top + _SIZE - 1), text, "black", _font(BOLD), anchor="ls")


def choose_font(text: str, face: str = REGULAR) -> tuple[str, str]:
    """A text and a font that has all of it. What no installed font has is spelled out."""
    text = unicodedata.normalize("NFC", escape(text))
    for candidate in _faces(face):
        if _characters(candidate).issuperset(map(ord, text)):
            return text, candidate
    return "".join(it if ord(it) in _characters(face) else ascii(it)[1:-1] for it in text), face


def _faces(first: str) -> Iterator[str]:
    yield first
    yield from _installed_faces()


@cache
def _installed_faces() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    # A "last resort" font claims every character, and draws a box for each.
    return sorted(it for it in findSystemFonts() if "lastresort" not in it.lower())


@cache
def _characters(face: str) -> frozenset[int]:
    try:
        _font(face)  # one of bitmaps does not come in this size
        return frozenset(FT2Font(face).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _font(face: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face, _SIZE)
