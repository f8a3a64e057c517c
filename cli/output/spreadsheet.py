"""CSV for spreadsheets: accents stay intact, and no text becomes a formula."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain

from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import escape

BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")  # "100,200,300,400" reads as a number

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads the system's old code page
_NO_CHARACTERS = re.compile("[\ud800-\udfff]")
# Where the list separator is a semicolon, a spreadsheet starts cells inside our quotes too.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])""")


def box_cells(box: Sequence[int] | None) -> Sequence[int | None]:
    return box or [None] * len(BOX_COLUMNS)


def write(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes. A cell is a number, a truth value, None, a path or text."""
    rows = iter(rows)
    first = next(rows, None)  # a failure before the first row prints nothing
    lines = map(_line, chain([header], [] if first is None else [first], rows))
    if terminal.is_terminal():
        for line in lines:
            terminal.line(escape(line.removesuffix("\r\n")))
        return
    try:
        for line in chain([_BYTE_ORDER_MARK], lines):
            sys.stdout.buffer.write(line.encode())
    except BrokenPipeError:
        raise terminal.PipeClosedError from None


def _line(row: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, row))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, int | float):
        return value
    return _FORMULA_START.sub("'", escape(value, _NO_CHARACTERS))
