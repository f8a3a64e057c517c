from typing import TYPE_CHECKING

import typer

from steerdex import Index, Outlier, UsageError
from steerdex.cli import options
from steerdex.cli.options import OUTPUT, option
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural, short_path
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.records import fields_of, page_cell, print_records
from steerdex.cli.output.terminal import Styled
from steerdex.cli.queries import Queries
from steerdex.cli.visual.limits import MAX_ROWS

if TYPE_CHECKING:
    from steerdex.cli.visual.heatmaps import Heatmaps

_FIELDS = ("path", "score", "unusual", "box", "page")
_FEWEST_SHOWN = 20  # of a collection's pictures, on a terminal


def run(
    queries: list[str] | None = typer.Argument(None, metavar="[QUERY...]"),
    good: str | None = option("DIR", "Good frames, which the queries are compared with."),
    under: str | None = options.UNDER,
    index: str | None = options.INDEX,
    heatmaps: str | None = option(
        "DIR", "Draw where each query differs, into this folder.", OUTPUT
    ),
    sheet: str | None = option(
        "FILE", f"Draw the {MAX_ROWS} oddest in a .png, .jpg or .webp.", OUTPUT
    ),
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """Rank pictures by how odd they are. A score above 1 is unusual.

    With --good, each QUERY is compared with the good frames, and a box says where it differs most.
    A QUERY is a picture, a folder of them, or - for standard input. Without any, the indexed
    pictures are compared with each other.

    Example: idx outliers incoming --good good --heatmaps heat
    """
    options.check_one_format(as_json, as_csv)
    _check_usage(queries, good, under, heatmaps)
    library, given, contact_sheet, drawer = Index(index), Queries(queries or []), None, None
    if sheet is not None:
        from steerdex.cli.visual.sheets import Sheet

        contact_sheet = Sheet(sheet, library, queries or [])
    if heatmaps is not None and good is not None:
        from steerdex.cli.visual.heatmaps import Heatmaps

        drawer = Heatmaps(heatmaps, good)
    with progress_bar("picture") as progress:
        found = library.outliers(given.sources or None, good, under=under, progress=progress)
    found = given.answered(found) if queries else found
    if drawer:  # the files come first, since a pipe's reader may leave early
        _draw(drawer, found, given)
    if contact_sheet:
        from steerdex.cli.visual.samples import outlier_cards

        for it in found:
            assert it.path
            contact_sheet.add_row(outlier_cards(library, it, it.path, given.source_of(it.path)))
        contact_sheet.save()
    if as_json or as_csv:
        print_records((fields_of(it, _FIELDS) for it in found), _FIELDS, as_csv)
    elif found:
        _show(found, is_cut=not queries and terminal.is_terminal())
    elif not queries:
        terminal.message("There is nothing to compare; run `idx add FOLDER`.")
    given.finish()


def _check_usage(
    queries: list[str] | None, good: str | None, under: str | None, heatmaps: str | None
) -> None:
    if queries and good is None:
        raise UsageError(
            "queries need --good DIR to be compared with; "
            "to compare a folder's indexed pictures with each other, give it as --under"
        )
    if good is not None and not queries:
        raise UsageError("--good needs queries; name the frames to judge, or their folder")
    if queries and under is not None:
        raise UsageError("--under cannot go with queries; drop one")
    if heatmaps is not None and good is None:
        raise UsageError("--heatmaps needs queries and --good; add them, or use --sheet")


def _draw(drawer: "Heatmaps", found: list[Outlier], given: Queries) -> None:
    # In the order of the paths, so that frames of one name keep their files from run to run.
    with progress_bar("heat map") as progress:
        for done, it in enumerate(sorted(found, key=lambda it: str(it.path)), 1):
            assert it.path and it.verdict
            drawer.write(it.verdict, given.source_of(it.path))
            if progress:
                progress(done, len(found))
    terminal.message(f"Wrote {plural(len(found), 'heat map')} to {short_path(drawer.folder)}.")


def _show(found: list[Outlier], is_cut: bool) -> None:
    unusual = sum(it.unusual for it in found)
    shown = found[: max(unusual, _FEWEST_SHOWN)] if is_cut else found
    rows = (
        (
            f"{it.score:.2f}",
            Styled("unusual", "yellow") if it.unusual else Styled("usual", "dim"),
            it.path or "",
            ",".join(map(str, it.box or ())),
            page_cell(it.page),
        )
        for it in shown
    )
    terminal.table(rows, ("score", "verdict", "path", "box" if found[0].box else "", ""), (0,))
    rest = " --csv and --json list them all." if len(shown) < len(found) else ""
    terminal.message(f"Unusual: {unusual:,} of {plural(len(found), 'picture')}.{rest}")
