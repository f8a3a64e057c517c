from typing import Annotated

import typer

from steerdex import Index
from steerdex.cli import terminal
from steerdex.cli.options import IndexOption, JobsOption, JsonOption
from steerdex.cli.summaries import show_scan


def run(
    rehash: Annotated[
        bool, typer.Option("--rehash", help="Read every file, whatever its size and times say.")
    ] = False,
    jobs: JobsOption = None,
    index: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """Scan every root for new, edited, moved and deleted pictures.

    Example: idx update
    """
    with terminal.progress_bar() as progress:
        report = Index(index).update(rehash=rehash, jobs=jobs, progress=progress)
    show_scan(report, as_json)
