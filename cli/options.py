"""Options that several commands share."""

from fractions import Fraction
from typing import Annotated, Literal

import typer

PAPERS = "The papers' options"

IndexOption = Annotated[
    str | None,
    typer.Option(
        "--index",
        metavar="DIR",
        help="The index. Otherwise $IDX_INDEX, or the nearest .idx here or above.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Files read at once. Otherwise one per core.")
]
PathsOption = Annotated[bool, typer.Option("--paths", help="Print the paths alone.")]
NullOption = Annotated[
    bool,
    typer.Option("-0", "--null", help="Print the paths alone, each ended by NUL, for xargs -0."),
]
UnderOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Only pictures in this folder.")
]
SheetOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="Also draw a contact sheet: .png, .jpg or .pdf.")
]
IgnoreColorOption = Annotated[
    bool, typer.Option("--ignore-color", help="Match by structure alone.")
]

PresetOption = Annotated[
    Literal["default", "paper"],
    typer.Option(
        help="paper keeps 1/32 of the neighborhoods, with k = 10.", rich_help_panel=PAPERS
    ),
]


def _paper_option(metavar: str, text: str, name: str | None = None) -> object:
    return typer.Option(*filter(None, [name]), metavar=metavar, help=text, rich_help_panel=PAPERS)


SizeOption = Annotated[
    int | None,
    _paper_option("N", "The side that pictures are squashed to: 128. Powers of 2 are fastest."),
]
LevelsOption = Annotated[int | None, _paper_option("N", "Levels of the pyramid: 2.")]
OrientationsOption = Annotated[int | None, _paper_option("N", "Orientations of the pyramid: 4.")]
FractionOption = Annotated[
    str | None, _paper_option("F", "The share of neighborhoods kept, as 1/32 or 0.03.")
]
KOption = Annotated[
    int | None, _paper_option("N", "Which nearest neighbour is measured to.", "--k")
]


def as_fraction(text: str | None) -> float | None:
    try:
        return None if text is None else float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is not like 1/32 or 0.03.", param_hint="--fraction"
        ) from None
