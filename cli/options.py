"""The parameters that several commands share, and the ways to declare one.

A path is a `str`, as typed: the library says what is wrong with one, in the user's own spelling.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from inspect import signature
from typing import Any

import typer

from steerdex import UsageError

# Sections of a command's help.
GENERAL, OUTPUT, PAPERS = "Options", "Output", "The papers' options"


def option(
    metavar: str, help: str, section: str = GENERAL, default: Any = None, **details: Any
) -> Any:
    """An option with a value, named after its parameter."""
    details["show_default"] = isinstance(default, int)
    return typer.Option(default, metavar=metavar, help=help, rich_help_panel=section, **details)


def flag(name: str, help: str, section: str = GENERAL, default: bool | None = False) -> Any:
    return typer.Option(default, name, help=help, rich_help_panel=section)


def keywords(context: typer.Context, function: Callable[..., Any]) -> dict[str, Any]:
    """The options that have a value and are named like an optional parameter of `function`."""
    parameters = signature(function).parameters.values()
    names = (it.name for it in parameters if it.default is not it.empty)
    return {it: context.params[it] for it in names if context.params.get(it) not in (None, (), [])}


# Whatever is neither text nor a flag needs a parser: see `conversion`.
def integer(metavar: str, help: str, section: str = GENERAL, **details: Any) -> Any:
    def parse(text: str) -> int:
        try:
            value = int(text)
        except ValueError:
            raise typer.BadParameter(f"{text!r} is not a valid integer") from None
        if "max" in details and not details["min"] <= value <= details["max"]:
            raise typer.BadParameter(
                f"{value} is not in the range {details['min']}<=x<={details['max']}"
            )
        return value

    return option(metavar, help, section, parser=parse, **details)


def choice(names: Sequence[str], help: str, section: str = GENERAL, **details: Any) -> Any:
    def parse(text: str) -> str:
        if text not in names:
            raise typer.BadParameter(f"{text!r} is not one of {', '.join(map(repr, names))}")
        return text

    metavar = f"[{'|'.join(names)}]"
    return option(metavar, help, section, parser=parse, autocompletion=lambda: names, **details)


def sheet_option(capacity: str) -> Any:
    return option("FILE", f"Draw up to {capacity} each, in a .png, .jpg or .webp.", OUTPUT)


def check_one_format(as_json: bool, as_csv: bool, paths_only: bool = False) -> None:
    if as_csv and (as_json or paths_only):
        other = "--json" if as_json else "--paths or -0"
        raise UsageError(f"--csv cannot go with {other}; drop one")


def _parse_fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise typer.BadParameter(f"{text!r} is not like 1/32 or 0.03") from None


PATHS = typer.Argument(metavar="PATH...")
INDEX = option("DIR", "The index. Otherwise $IDX_INDEX, or the nearest .idx here or above.")
IGNORED_INDEX = typer.Option(None, hidden=True)  # every command takes --index
JOBS = integer("N", "How many files are read at once. Otherwise one per core.")
UNDER = option("DIR", "Only pictures in this folder.")
IGNORE_COLOR = flag("--ignore-color", "Match by structure alone.")

JSON = flag("--json", "Print JSON, one object a line.", OUTPUT)
CSV = flag("--csv", "Print CSV, for a spreadsheet.", OUTPUT)
PATHS_ONLY = flag("--paths", "Print the paths alone.", OUTPUT)
NULL = flag("-0", "Print the paths alone, for xargs -0.", OUTPUT)

PRESET = choice(
    ["default", "paper"],
    "paper keeps 1/32 of the neighborhoods with k = 10; default 1/128 with k = 1.",
    PAPERS,
    default="default",
)
SIZE = integer("N", "The side that pictures are squashed to. Otherwise 128.", PAPERS)
LEVELS = integer("N", "Levels of the pyramid. Otherwise 2.", PAPERS)
ORIENTATIONS = integer("N", "Orientations of the pyramid. Otherwise 4.", PAPERS)
FRACTION = option("F", "The share of neighborhoods kept.", PAPERS, parser=_parse_fraction)
K = integer("N", "Measure to the k-th nearest neighbour.", PAPERS)
