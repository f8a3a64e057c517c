from steerdex import Index
from steerdex.cli import options
from steerdex.cli.output import spreadsheet, terminal
from steerdex.cli.output.formatting import format_size

_FIELDS = ("path", "id", "width", "height", "size")


def run(
    under: str | None = options.UNDER,
    paths: bool = options.PATHS_ONLY,
    null: bool = options.NULL,
    index: str | None = options.INDEX,
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """List the searchable files.

    Example: idx list --under ./images/wood
    """
    options.check_one_format(as_json, as_csv, paths or null)
    entries = Index(index).list(under)
    if as_json:
        for it in entries:
            terminal.json_line({name: getattr(it, name) for name in _FIELDS})
    elif as_csv:
        spreadsheet.write(_FIELDS, ([getattr(it, name) for name in _FIELDS] for it in entries))
    elif paths or null or not terminal.is_terminal():
        terminal.paths((entry.path for entry in entries), null=null)
    else:
        rows = ((f"{it.width} x {it.height}", format_size(it.size), it.path) for it in entries)
        terminal.table(rows, ("pixels", "size", "path"), right=(0, 1))
