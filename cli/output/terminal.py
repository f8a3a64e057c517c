"""Everything that is printed. Results go to stdout, and messages to stderr."""

import errno
import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import IO, Any, NamedTuple

from steerdex.cli.output.formatting import UNSAFE_IN_A_PIPE, escape, short_path

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


class PipeClosedError(Exception):
    """The program at the other end of the pipe has had enough."""


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Path | Styled


def fill_closed_streams() -> None:
    """Or the next file to be opened would take a stream's number, and get what is printed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            mode = "w" if number else "r"
            setattr(sys, name, open(number, mode, errors="replace", closefd=False))  # noqa: SIM115


def is_terminal() -> bool:
    return sys.stdout.isatty()


def has_color(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _paint(text: str, style: str, stream: IO[str]) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and has_color(stream) else text


def _write(text: str) -> None:
    try:
        if is_terminal():
            encoding = sys.stdout.encoding
            sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        else:  # a name's own bytes, so that it can be opened
            sys.stdout.buffer.write(os.fsencode(text))
    except OSError as error:
        if is_closed_pipe(error):
            raise PipeClosedError from None
        raise


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        if is_closed_pipe(error):
            raise PipeClosedError from None
        raise


def is_closed_pipe(error: Exception) -> bool:
    """For an error in printing. Windows calls a closed pipe an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (is_invalid and os.name == "nt")


def line(text: str = "", style: str = "") -> None:
    _write(_paint(text, style, sys.stdout) + "\n")


def json_line(value: Any) -> None:
    _write(json.dumps(value, default=_json_value) + "\n")


def _json_value(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else public_fields(value)


def public_fields(result: Any) -> dict[str, Any]:
    """Those of a dataclass that its `repr` shows."""
    return {it.name: getattr(result, it.name) for it in fields(result) if it.repr}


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
        return escape(text, UNSAFE_IN_A_PIPE)
    return short_path(text) if isinstance(text, Path) else escape(text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    marks = sum(map(bool, map(unicodedata.combining, text)))
    return len(text) - marks + sum(unicodedata.east_asian_width(it) in "WF" for it in text)


def message(text: str, style: str = "") -> None:
    flush()
    _tell(_paint(escape(text), style, sys.stderr))


def error(text: str) -> None:
    _tell(_paint("idx:", "red", sys.stderr) + " " + escape(text))


def _tell(text: str) -> None:
    with suppress(OSError):  # the work goes on though nobody listens
        print(text, file=sys.stderr)
