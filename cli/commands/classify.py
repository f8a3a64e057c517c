from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from steerdex import Classification, Index, Sample
from steerdex.cli import options
from steerdex.cli.output import terminal
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.records import fields_of, print_records
from steerdex.cli.output.terminal import Styled
from steerdex.cli.queries import Queries
from steerdex.cli.visual.limits import MAX_ROWS

if TYPE_CHECKING:
    from steerdex.cli.visual.cards import Card

_FIELDS = ("path", "label", "confidence", "best")
_UNKNOWN = "(unknown)"


def run(
    queries: list[str] = typer.Argument(metavar="QUERY..."),
    labels: str = options.option("DIR", "A folder with a subfolder for each label.", default=...),
    index: str | None = options.INDEX,
    sheet: str | None = options.sheet_option(f"{MAX_ROWS} queries, with a few examples"),
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """Give each query the label of the examples that it resembles, or none.

    A QUERY is a picture, a folder of them, or - for standard input.

    Example: idx classify incoming --labels sorted
    """
    options.check_one_format(as_json, as_csv)
    library, given, contact_sheet = Index(index), Queries(queries), None
    if sheet is not None:
        from steerdex.cli.visual.sheets import Sheet

        contact_sheet = Sheet(sheet, library, queries)
    with progress_bar("picture") as progress:
        found = library.classify(given.sources, labels, progress=progress)
    found = given.answered(found)
    if contact_sheet:  # it comes first, since a pipe's reader may leave early
        for it in found:
            contact_sheet.add_row(_cards(library, it, given))
        contact_sheet.save()
    if as_json or as_csv:
        print_records((fields_of(it, _FIELDS) for it in found), _FIELDS, as_csv)
    elif found:
        terminal.table(map(_row, found), ("label", "confidence", "path"), right=(1,))
    given.finish()


def _row(answer: Classification) -> tuple[terminal.Cell, ...]:
    label = answer.label or Styled(_UNKNOWN, "yellow")
    return label, f"{answer.confidence:.2f}", answer.path or ""


def _cards(index: Index, answer: Classification, given: Queries) -> Iterator["Card"]:
    from steerdex.cli.visual.samples import sample_card, with_nearest

    assert answer.path
    caption = answer.label or _UNKNOWN, f"{answer.confidence:.2f}"
    first = sample_card(index, Sample(answer.path, None), *caption, given.source_of(answer.path))
    yield from with_nearest(index, first, answer.nearest)
