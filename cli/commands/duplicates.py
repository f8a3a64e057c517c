from steerdex import Index
from steerdex.cli import options, terminal
from steerdex.cli.terminal import Styled


@options.command("duplicates")
@options.index
@options.json
def run(index: str | None, as_json: bool) -> None:
    """List groups of exact and near copies, the best copy first. No file is deleted.

    Example: idx duplicates
    """
    groups = Index(index).duplicates()
    if as_json:
        for group in groups:
            terminal.json_line(
                {"paths": group.paths, "exact": group.is_exact, "files": group.files}
            )
        return
    rows: list[tuple[terminal.Cell, ...]] = []
    for number, group in enumerate(groups, 1):
        best = group.files[0]
        for entry in group.files:
            kind = (
                Styled("best", "green")
                if entry is best
                else "exact"
                if entry.id == best.id
                else "near"
            )
            pixels = f"{entry.width} x {entry.height}"
            rows.append((str(number), kind, pixels, terminal.size(entry.size), entry.path))
    if rows:
        terminal.table(rows, ("group", "copy", "pixels", "size", "path"), right=(0, 2, 3))
    spare = sum(entry.size for group in groups for entry in group.files[1:])
    summary = (
        f"{terminal.count(len(groups), 'group')}; the lesser copies take {terminal.size(spare)}."
    )
    terminal.message(summary if groups else "No duplicates.")
