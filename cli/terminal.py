"""Everything that is printed. Results go to stdout, and messages to stderr."""

import json
import logging
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

# What could move the cursor, start a line or reorder the text around it.
_UNSAFE = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE_IN_A_PIPE = re.compile(f"[{_UNSAFE}]")
_UNSAFE_ON_A_SCREEN = re.compile(f"[{_UNSAFE}\ud800-\udfff]")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


class ReaderLeft(Exception):
    """The program at the other end of the pipe has had enough."""


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Path | Styled


def is_terminal() -> bool:
    return sys.stdout.isatty()


def safe(text: object, unsafe: re.Pattern[str] = _UNSAFE_ON_A_SCREEN) -> str:
    """Text with control characters, and bytes that are no characters, spelled out."""
    return unsafe.sub(lambda found: ascii(found[0])[1:-1].replace("udc", "x"), str(text))


def _paint(text: str, style: str, stream: IO[str]) -> str:
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty()
    return text if is_plain or not style else f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def _write(text: str) -> None:
    try:
        if is_terminal():
            sys.stdout.write(
                text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
            )
        else:
            sys.stdout.buffer.write(
                os.fsencode(text)
            )  # a name's own bytes, so that it can be opened
    except BrokenPipeError:
        raise ReaderLeft from None


def flush() -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise ReaderLeft from None


def line(text: str = "", style: str = "") -> None:
    _write(_paint(text, style, sys.stdout) + "\n")


def json_line(value: Any) -> None:
    _write(json.dumps(value, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    return (
        asdict(value) if is_dataclass(value) and not isinstance(value, type) else os.fspath(value)
    )


def paths(found: Iterable[Path], *, null: bool = False) -> None:
    for path in found:
        _write(f"{path}\0" if null else _cell_text(path) + "\n")


def table(
    rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), right: Sequence[int] = ()
) -> None:
    """On a terminal aligned, with a header and the columns `right` flush right. In a pipe, tabs."""
    if not is_terminal():
        for row in rows:
            _write("\t".join(map(_cell_text, row)) + "\n")
        return
    lines = [[Styled(name, "dim") for name in header], *rows] if header else list(rows)
    texts = [list(map(_cell_text, row)) for row in lines]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    for row, cells in zip(lines, texts, strict=True):
        parts = []
        for at, (cell, text) in enumerate(zip(row, cells, strict=True)):
            gap = " " * (widths[at] - _width(text))
            text = _paint(text, cell.style if isinstance(cell, Styled) else "", sys.stdout)
            if widths[at]:
                parts.append(gap + text if at in right else text + gap)
        _write("  ".join(parts).rstrip() + "\n")


def _cell_text(cell: Cell) -> str:
    text = cell.text if isinstance(cell, Styled) else cell
    if not is_terminal():
        return safe(text, _UNSAFE_IN_A_PIPE)
    return short(text) if isinstance(text, Path) else safe(text)


def short(path: Path) -> str:
    """A path for people: from the current folder, if it lies below it."""
    here = os.path.join(os.getcwd(), "")
    return safe(str(path).removeprefix(here) if os.path.dirname(here[:-1]) else path)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    marks = sum(map(bool, map(unicodedata.combining, text)))
    return len(text) - marks + sum(unicodedata.east_asian_width(it) in "WF" for it in text)


def message(text: str, style: str = "") -> None:
    flush()
    print(_paint(safe(text), style, sys.stderr), file=sys.stderr)


def problem(text: str) -> None:
    print(_paint("idx:", "red", sys.stderr), safe(text), file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def size(byte_count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if byte_count < 1024 or unit == "GiB":
            break
        byte_count /= 1024
    return f"{byte_count:.{0 if unit == 'B' else 1}f} {unit}"


class _Notices(logging.Handler):
    """Shows each of the library's notices once."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._shown:
            self._shown.add(text)
            message(text, "dim")


@contextmanager
def showing_notices() -> Iterator[None]:
    logger, handler = logging.getLogger("steerdex"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(unit: str = "file") -> Iterator[Callable[[int, int], None] | None]:
    """A `progress` callback that shows the rate and the time left, if anyone is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    bar = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            bar = tqdm(total=total, unit=unit, leave=False, dynamic_ncols=True, smoothing=0.1)
        elif done < bar.n or total != bar.total:
            bar.reset(total)
        bar.update(done - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
