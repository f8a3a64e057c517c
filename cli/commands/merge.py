from typing import Annotated

import typer

from steerdex import Index
from steerdex.cli.options import IndexOption, JsonOption
from steerdex.cli.summaries import show_scan


def run(
    other: Annotated[str, typer.Argument(metavar="OTHER", help="The index to take in.")],
    index: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in an index that was built apart, without decoding anything.

    Example: idx merge /mnt/scanner/.idx
    """
    show_scan(Index(index).merge(other), as_json)
