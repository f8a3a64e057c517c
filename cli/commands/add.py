import os
import shlex
import subprocess
from typing import Any

import click

from steerdex import Index
from steerdex.cli import options, terminal
from steerdex.cli.summaries import show_scan

_REMEMBERED = "Remembered for each PATH"


@options.command("add")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.jobs
@options.option("--scheduler", metavar="URL", help="Describe the pictures on this Dask cluster.")
@options.option(
    "--include",
    metavar="GLOB",
    multiple=True,
    help="Only files that match, in any case. Repeatable. '' clears the list.",
    section=_REMEMBERED,
)
@options.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="No files or folders that match. Repeatable. '' clears the list.",
    section=_REMEMBERED,
)
@options.option(
    "--crops/--no-crops",
    default=None,
    help="Also index overlapping windows, so that a close-up finds its source.",
    section=_REMEMBERED,
)
@options.number(
    "--tile",
    metavar="PX",
    help="Also index large pictures as tiles of this side. 0 turns it off.",
    section=_REMEMBERED,
)
@options.index
@options.json
def run(
    paths: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    index: str | None,
    as_json: bool,
    **wishes: Any,
) -> None:
    """Index folders or pictures, or bring them up to date.

    Example: idx add ./materials --include '*color*'
    """
    target = Index(index)
    is_first = not target.exists or not next(target.list(limit=1), None)
    with terminal.progress_bar() as progress:
        report = target.add(
            paths, include=include or None, exclude=exclude or None, progress=progress, **wishes
        )
    show_scan(report, as_json)
    if (include or exclude) and not report.added + report.updated + report.moved + report.unchanged:
        terminal.message("No picture matches the patterns; `idx status` shows them.", "yellow")
    if is_first:
        terminal.message(f"The index is in {target.path}")
        if first := next(target.list(limit=1), None):
            quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
            command = quote(["idx", "search", "--index", str(target.path), str(first.path)])
            terminal.message(f"Try: {command}")
