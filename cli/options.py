"""Options that several commands share, and help that is set out in sections."""

from collections import defaultdict
from fractions import Fraction
from functools import partial
from typing import Any

import click

from steerdex.store.errors import UsageError

PAPERS = "The papers' options"
OUTPUT = "Output"
PATH = click.Path(readable=False)  # the library says what is wrong with one; this completes it


class Option(click.Option):
    def __init__(self, *names: Any, section: str = "Options", **details: Any) -> None:
        super().__init__(*names, **details)
        self.section = section


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", "Options")].append(record)
        for name, records in sections.items():
            with formatter.section(name):
                formatter.write_dl(records)


command = partial(click.command, cls=Command)
option = partial(click.option, cls=Option)
flag = partial(option, is_flag=True)
number = partial(option, type=int, metavar="N")


def _fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise UsageError(f"{text!r} is not like 1/32 or 0.03") from None


index = option(
    "--index",
    type=PATH,
    metavar="DIR",
    help="The index. Otherwise $IDX_INDEX, or the nearest .idx here or above.",
)
jobs = number("--jobs", help="How many files are read at once. Otherwise one per core.")
under = option("--under", type=PATH, metavar="DIR", help="Only pictures in this folder.")
ignore_color = flag("--ignore-color", help="Match by structure alone.")

json = flag("--json", "as_json", help="Print JSON, one object a line.", section=OUTPUT)
paths = flag("--paths", help="Print the paths alone.", section=OUTPUT)
null = flag("-0", "null", help="Print the paths alone, for xargs -0.", section=OUTPUT)

preset = option(
    "--preset",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper keeps 1/32 of the neighborhoods with k = 10; default 1/128 with k = 1.",
    section=PAPERS,
)
k = number("--k", help="Measure to the k-th nearest neighbour.", section=PAPERS)


def settings(function: Any) -> Any:
    """The options that make a `Settings`."""
    paper = partial(number, section=PAPERS)
    decorators = [
        preset,
        paper("--size", help="The side that pictures are squashed to. Otherwise 128."),
        paper("--levels", help="Levels of the pyramid. Otherwise 2."),
        paper("--orientations", help="Orientations of the pyramid. Otherwise 4."),
        paper("--fraction", type=_fraction, metavar="F", help="The share of neighborhoods kept."),
        k,
    ]
    for decorate in reversed(decorators):
        function = decorate(function)
    return function
