from steerdex import DuplicateGroup, Index
from steerdex.cli import options, terminal
from steerdex.cli.copies import kind_of, spare_bytes
from steerdex.cli.sheet_limits import MOST_HITS, MOST_ROWS
from steerdex.cli.terminal import Styled


@options.command("duplicates")
@options.index
@options.option(
    "--sheet",
    "sheet_file",
    type=options.PATH,
    metavar="FILE",
    help=f"Draw up to {MOST_ROWS} groups, of {MOST_HITS + 1} files each, in a .png, .jpg or .webp.",
    section=options.OUTPUT,
)
@options.json
def run(index: str | None, sheet_file: str | None, as_json: bool) -> None:
    """List groups of exact and near copies, the best copy first. No file is deleted.

    Example: idx duplicates --sheet duplicates.png
    """
    library = Index(index)
    groups = library.duplicates() if sheet_file is None else _drawn_groups(library, sheet_file)
    if as_json:
        for group in groups:
            terminal.json_line(
                {"paths": group.paths, "exact": group.is_exact, "files": group.files}
            )
    else:
        _show(groups)


def _drawn_groups(index: Index, file: str) -> list[DuplicateGroup]:
    from steerdex.cli.cards import copy_card
    from steerdex.cli.sheets import Sheet

    sheet = Sheet(file, index)
    groups = index.duplicates()
    for group in groups:
        sheet.add_row(copy_card(index, entry, kind_of(entry, group)) for entry in group.files)
    sheet.save()
    return groups


def _show(groups: list[DuplicateGroup]) -> None:
    rows: list[tuple[terminal.Cell, ...]] = []
    for number, group in enumerate(groups, 1):
        for entry in group.files:
            kind = kind_of(entry, group)
            styled = Styled(kind, "green" if kind == "best" else "")
            pixels = f"{entry.width} x {entry.height}"
            rows.append((str(number), styled, pixels, terminal.size(entry.size), entry.path))
    if rows:
        terminal.table(rows, ("group", "copy", "pixels", "size", "path"), right=(0, 2, 3))
    spare = terminal.size(spare_bytes(groups))
    summary = f"{terminal.count(len(groups), 'group')}; the lesser copies take {spare}."
    terminal.message(summary if groups else "No duplicates.")
