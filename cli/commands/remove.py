import click

from steerdex import Index
from steerdex.cli import options, terminal


@options.command("remove")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.index
@options.json
def run(paths: tuple[str, ...], index: str | None, as_json: bool) -> None:
    """Take pictures out of the index until they are added again. No file is deleted.

    Example: idx remove ./images/rejects
    """
    removed = Index(index).remove(paths)
    if as_json:
        terminal.json_line({"removed": removed})
    else:
        terminal.line(f"{removed:,} removed")
