from steerdex import Index
from steerdex.cli import terminal
from steerdex.cli.options import IndexOption, JsonOption, NullOption, PathsOption, UnderOption


def run(
    under: UnderOption = None,
    paths: PathsOption = False,
    null: NullOption = False,
    index: IndexOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the searchable files.

    Example: idx list --under ./images/wood
    """
    entries = Index(index).list(under)
    if as_json:
        for it in entries:
            fields = {"id": it.id, "width": it.width, "height": it.height, "size": it.size}
            terminal.json_line({"path": str(it.path), **fields})
    elif paths or null or not terminal.is_terminal():
        terminal.paths((entry.path for entry in entries), null=null)
    else:
        rows = ((f"{it.width} x {it.height}", terminal.size(it.size), it.path) for it in entries)
        terminal.table(rows, ("pixels", "size", "path"), right=(0, 1))
