import typer

from steerdex import Index
from steerdex.cli import options
from steerdex.cli.options import choice, flag, integer, option
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import shell_words
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.summaries import show_scan
from steerdex.store.readings import PAGE_CHOICES

_REMEMBERED = "Remembered for each PATH"
_CLEARED = "Repeatable. '' clears the list."


def _parse_bands(text: str) -> list[int]:
    try:
        return [int(it) for it in text.split(",")] if text else []
    except ValueError:
        message = f"{text!r} is not one or three numbers, such as 4,3,2"
        raise typer.BadParameter(message, param_hint="'--bands'") from None


def run(
    context: typer.Context,
    paths: list[str] = options.PATHS,
    jobs: int | None = options.JOBS,
    scheduler: str | None = option("URL", "Describe the pictures on this Dask cluster."),
    include: list[str] | None = option(
        "GLOB", f"Only files that match, in any case. {_CLEARED}", _REMEMBERED
    ),
    exclude: list[str] | None = option(
        "GLOB", f"No files or folders that match. {_CLEARED}", _REMEMBERED
    ),
    crops: bool | None = flag(
        "--crops/--no-crops",
        "Also index overlapping windows, so that a close-up finds its source.",
        _REMEMBERED,
        default=None,
    ),
    tile: int | None = integer(
        "PX", "Also index large pictures as tiles of this side. 0 turns it off.", _REMEMBERED
    ),
    bands: str | None = option(
        "R,G,B",
        "The bands for red, green and blue, or one for grey, from 1. '' clears the choice.",
        _REMEMBERED,
    ),
    pages: str | None = choice(PAGE_CHOICES, "Which pages of a TIFF to index.", _REMEMBERED),
    index: str | None = options.INDEX,
    as_json: bool = options.JSON,
) -> None:
    """Index folders or pictures, or bring them up to date.

    Example: idx add ./materials --include '*color*'
    """
    keywords = options.keywords(context, Index.add)
    if bands is not None:
        keywords["bands"] = _parse_bands(bands)
    target = Index(index)
    is_first = not target.exists or not next(target.list(limit=1), None)
    with progress_bar() as progress:
        report = target.add(paths, progress=progress, **keywords)
    show_scan(report, as_json)
    if (include or exclude) and not report.added + report.updated + report.moved + report.unchanged:
        terminal.message("No picture matches the patterns; `idx status` shows them.", "yellow")
    if is_first:
        terminal.message(f"The index is in {target.path}")
        if first := next(target.list(limit=1), None):
            words = shell_words(["--index", str(target.path), str(first.path)])
            terminal.message(f"Try: idx search {words or 'PICTURE'}")
