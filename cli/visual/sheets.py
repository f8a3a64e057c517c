"""Contact sheets: a row per query, with its first picture set apart."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path

from PIL import ExifTags, Image, ImageDraw

from steerdex import Index, SteerdexError, UsageError
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import short_path
from steerdex.cli.output.targets import place_problem, replacing
from steerdex.cli.visual import captions
from steerdex.cli.visual.cards import SIDE, Card, paste_centred
from steerdex.cli.visual.limits import MAX_HITS, MAX_ROWS, MAX_SCENES
from steerdex.cli.visual.scenes import SCENE_SIDE, MarkedScene
from steerdex.collection.drawings import SOFTWARE_TAG, SUFFIXES, is_drawing

_QUALITY = 92  # of JPEG and WebP: small letters stay sharp

# In pixels.
MARGIN, _GAP, _LINE = 20, 12, 17
_COLUMN, _ROW = SIDE + _GAP, SIDE + 3 * _LINE + 2 * _GAP + 4
_SET_APART = 2 * _GAP

_INK, _FAINT, _RULE, _MAT, _OFFLINE = "#1c1d21", "#686b75", "#dcdde2", "#f0f0f3", "#a14b00"
_COPY, _SAME, _GOOD = "#0b6a9c", "#7b36c4", "#17753c"
_LABEL_COLORS = {"copy": _COPY, "exact": _COPY, "same": _SAME, "close": _GOOD, "best": _GOOD}


class Sheet:
    """A sheet that is being filled. Making one refuses a file that must not or cannot be it."""

    def __init__(self, file: str, index: Index, inputs: Iterable[str] = ()) -> None:
        self._file = checked_target(file, index, inputs)
        self._rows: list[list[Card]] = []
        self._rows_offered = self._longest_row = 0
        self._scenes: list[MarkedScene] = []

    def add_row(self, cards: Iterable[Card]) -> None:
        """Only the cards that there is room for are asked for, and one to tell if that was all."""
        self._rows_offered += 1
        if len(self._rows) < MAX_ROWS:
            row = list(islice(cards, MAX_HITS + 2))
            self._longest_row = max(self._longest_row, len(row))
            self._rows.append(row[: MAX_HITS + 1])

    def add_scenes(self, scenes: Iterable[MarkedScene]) -> None:
        """They go below all the rows."""
        self._scenes += islice(scenes, MAX_SCENES + 1 - len(self._scenes))

    def save(self) -> None:
        if not self._rows:
            terminal.message("There is nothing to show, so no sheet was written.")
            return
        limits = []
        if self._rows_offered > MAX_ROWS:
            limits.append(f"the first {MAX_ROWS} of {self._rows_offered:,} rows")
        if self._longest_row > MAX_HITS + 1:
            limits.append(f"the first {MAX_HITS + 1} pictures of a row")
        if len(self._scenes) > MAX_SCENES:
            limits.append(f"the first {MAX_SCENES} scenes")
        note = f"It shows {' and '.join(limits)}." if limits else ""
        sheet = _draw(self._rows, note)
        write_sheet(_with_scenes(sheet, self._scenes[:MAX_SCENES]), self._file)
        terminal.message(f"Wrote {short_path(self._file)}. {note}".strip())


def checked_target(file: str | Path, index: Index, inputs: Iterable[str] = ()) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(file)))
    if problem := _target_problem(path, index, inputs):
        raise UsageError(f"cannot write the sheet to {file}: {problem}")
    return path


def write_sheet(sheet: Image.Image, file: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = SOFTWARE_TAG
    with replacing(file) as draft:
        sheet.save(draft, exif=exif, quality=_QUALITY)


def _target_problem(file: Path, index: Index, inputs: Iterable[str]) -> str | None:
    if (problem := place_problem(file, SUFFIXES)) or not file.exists():
        return problem
    if any(file.resolve().is_relative_to(Path(it).expanduser().resolve()) for it in inputs):
        return "it is one of the queries; choose another name"
    with suppress(SteerdexError):  # which is how the index says that it has nothing there
        if index.count(under=file):
            return "it is an indexed picture; choose another name"
    if file.stat().st_size and not is_drawing(file):
        return "it exists and is not an earlier sheet; delete it, or choose another name"
    return None


def cell_origin(row: int, column: int) -> tuple[int, int]:
    """Where a picture's square starts."""
    return MARGIN + column * _COLUMN + _SET_APART * (column > 0), MARGIN + row * _ROW


def _draw(rows: list[list[Card]], note: str) -> Image.Image:
    right, bottom = cell_origin(len(rows), max(2, *map(len, rows)))
    right -= _GAP
    sheet = Image.new("RGB", (right + MARGIN, bottom + (MARGIN if note else -_GAP)), "white")
    draw = ImageDraw.Draw(sheet)
    for number, row in enumerate(rows):
        left, top = cell_origin(number, 1)
        if number:
            draw.line((MARGIN, top - _GAP, right, top - _GAP), _RULE)
        divide = left - (_GAP + _SET_APART) // 2
        draw.line((divide, top, divide, top + SIDE), _FAINT)
        if len(row) == 1:
            captions.draw_line(draw, (left, top + SIDE / 2), "No hits", _FAINT, SIDE)
        for column, card in enumerate(row):
            draw_card(sheet, card, *cell_origin(number, column))
    if note:
        captions.draw_line(draw, (MARGIN, bottom), note, _FAINT, right - MARGIN)
    return sheet


def _with_scenes(sheet: Image.Image, scenes: list[MarkedScene]) -> Image.Image:
    if not scenes:
        return sheet
    step = SCENE_SIDE + MARGIN
    across = max(1, (sheet.width - MARGIN) // step)
    rows = [scenes[at : at + across] for at in range(0, len(scenes), across)]
    heights = [max(it.picture.height for it in row) + _LINE + MARGIN for row in rows]
    whole = Image.new(
        "RGB", (max(sheet.width, step + MARGIN), sheet.height + sum(heights)), "white"
    )
    whole.paste(sheet)
    draw = ImageDraw.Draw(whole)
    for row, top in zip(rows, accumulate(heights, initial=sheet.height), strict=False):
        for left, scene in zip(range(MARGIN, whole.width, step), row, strict=False):
            captions.draw_line(draw, (left, top + _GAP), scene.caption, _INK, SCENE_SIDE)
            whole.paste(scene.picture, (left, top + _LINE))
    return whole


def draw_card(sheet: Image.Image, card: Card, left: int, top: int) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((left, top, left + SIDE - 1, top + SIDE - 1), _MAT)
    paste_centred(sheet, card, left, top)
    if card.offline:
        draw.rounded_rectangle((left + 4, top + 4, left + 60, top + 22), 4, _OFFLINE)
        captions.draw_line(draw, (left + 10, top + 18), "offline", "white", SIDE, captions.BOLD)
    first, second, third = (top + SIDE + _LINE * line for line in (1, 2, 3))
    color = _LABEL_COLORS.get(card.label, _FAINT)
    used = captions.draw_line(draw, (left, first), f"{card.label} ", color, SIDE, captions.BOLD)
    captions.draw_line(draw, (left + used, first), card.figures, _INK, SIDE + _GAP / 2 - used)
    name = card.path.name + (f", page {card.page}" if card.page else "")
    captions.draw_line(draw, (left, second), name, _INK, SIDE)
    if folder := card.folder or card.path.parent.name:
        captions.draw_line(draw, (left, third), f"in {folder}", _FAINT, SIDE)
