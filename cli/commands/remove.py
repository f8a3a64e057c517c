from typing import Annotated

import typer

from steerdex import Index
from steerdex.cli import terminal
from steerdex.cli.options import IndexOption, JsonOption


def run(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Roots, folders or pictures.")
    ],
    index: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take pictures out of the index until they are added again. No file is deleted.

    Example: idx remove ./images/rejects
    """
    removed = Index(index).remove(paths)
    if as_json:
        terminal.json_line({"removed": removed})
    else:
        terminal.line(f"{removed:,} removed")
