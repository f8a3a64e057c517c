from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from steerdex import Index, Sample, Suspect
from steerdex.cli import options
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.records import fields_of, page_cell, print_records
from steerdex.cli.visual.limits import MAX_ROWS

if TYPE_CHECKING:
    from steerdex.cli.visual.cards import Card

_FIELDS = ("path", "label", "suggested", "confidence", "page")


def run(
    folder: str = typer.Argument(metavar="DIR"),
    index: str | None = options.INDEX,
    sheet: str | None = options.sheet_option(f"{MAX_ROWS} suspects, with a few neighbours"),
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """List the files that seem to lie in the wrong subfolder. No file is moved.

    DIR has a subfolder for each label.

    Example: idx audit sorted --sheet suspects.png
    """
    options.check_one_format(as_json, as_csv)
    library, contact_sheet = Index(index), None
    if sheet is not None:
        from steerdex.cli.visual.sheets import Sheet

        contact_sheet = Sheet(sheet, library)
    with progress_bar("picture") as progress:
        suspects = library.audit(folder, progress=progress)
    if contact_sheet:
        for it in suspects:
            contact_sheet.add_row(_cards(library, it))
        contact_sheet.save()
    if as_json or as_csv:
        print_records((fields_of(it, _FIELDS) for it in suspects), _FIELDS, as_csv)
    elif suspects:
        rows = [
            (f"{it.confidence:.2f}", it.label, it.suggested, it.path, page_cell(it.page))
            for it in suspects
        ]
        terminal.table(rows, ("confidence", "label", "suggested", "path", ""), right=(0,))
        terminal.message(f"{plural(len(suspects), 'suspect')}.")
    else:
        terminal.message("No file seems to be mislabelled.")


def _cards(index: Index, suspect: Suspect) -> Iterator["Card"]:
    from steerdex.cli.visual.samples import sample_card, with_nearest

    sample = Sample(suspect.path, suspect.id, None, suspect.page)
    first = sample_card(index, sample, f"{suspect.suggested}?", f"{suspect.confidence:.2f}")
    yield from with_nearest(index, first, suspect.nearest)
