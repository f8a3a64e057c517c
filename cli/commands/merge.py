import click

from steerdex import Index
from steerdex.cli import options
from steerdex.cli.summaries import show_scan


@options.command("merge")
@click.argument("other", type=options.PATH)
@options.index
@options.json
def run(other: str, index: str | None, as_json: bool) -> None:
    """Take in an index that was built apart, without decoding anything.

    Example: idx merge /mnt/scanner/.idx
    """
    show_scan(Index(index).merge(other), as_json)
