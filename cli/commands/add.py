import os
import shlex
import subprocess
from typing import Annotated

import typer

from steerdex import Index
from steerdex.cli import terminal
from steerdex.cli.options import IndexOption, JobsOption, JsonOption
from steerdex.cli.summaries import show_scan

_REMEMBERED = "Remembered for each PATH"


def run(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Folders or pictures.")],
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="Only files that match, in any case. Repeatable. '' clears the list.",
            rich_help_panel=_REMEMBERED,
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="No files or folders that match. Repeatable. '' clears the list.",
            rich_help_panel=_REMEMBERED,
        ),
    ] = None,
    crops: Annotated[
        bool | None,
        typer.Option(
            help="Also index overlapping windows, so that a close-up finds its source.",
            rich_help_panel=_REMEMBERED,
        ),
    ] = None,
    tile: Annotated[
        int | None,
        typer.Option(
            metavar="PX",
            help="Also index large pictures as tiles of this side. 0 turns it off.",
            rich_help_panel=_REMEMBERED,
        ),
    ] = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="Describe the pictures on this Dask cluster.")
    ] = None,
    index: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index folders or pictures, or bring them up to date.

    Example: idx add ./materials --include '*color*'
    """
    target = Index(index)
    is_first = not target.exists or not next(target.list(limit=1), None)
    with terminal.progress_bar() as progress:
        report = target.add(
            paths,
            include=include,
            exclude=exclude,
            crops=crops,
            tile=tile,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    show_scan(report, as_json)
    if is_first:
        terminal.message(f"The index is in {target.path}")
        if first := next(target.list(limit=1), None):
            quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
            command = quote(["idx", "search", "--index", str(target.path), str(first.path)])
            terminal.message(f"Try: {command}")
