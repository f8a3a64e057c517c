from collections.abc import Iterator
from typing import TYPE_CHECKING

from steerdex import Cluster, Index
from steerdex.cli import options
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural
from steerdex.cli.output.progress import progress_bar
from steerdex.cli.output.records import fields_of, page_cell, print_records
from steerdex.cli.visual.limits import MAX_HITS, MAX_ROWS

if TYPE_CHECKING:
    from steerdex.cli.visual.cards import Card

_FIELDS = ("path", "box", "page")
_SHOWN = 3  # of a cluster's members, on a terminal


def run(
    under: str | None = options.UNDER,
    count: int | None = options.integer("N", "How many clusters. Otherwise as many as fit best."),
    tiles: bool = options.flag("--tiles", "Group the tiles that `add --tile` made."),
    index: str | None = options.INDEX,
    sheet: str | None = options.sheet_option(f"{MAX_ROWS} clusters, with {MAX_HITS + 1} pictures"),
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """Group the pictures by kind, with the largest group and its most typical picture first.

    Example: idx clusters --under unsorted --sheet kinds.png
    """
    options.check_one_format(as_json, as_csv)
    library, contact_sheet, noun = Index(index), None, "tile" if tiles else "picture"
    if sheet is not None:
        from steerdex.cli.visual.sheets import Sheet

        contact_sheet = Sheet(sheet, library)
    with progress_bar(noun) as progress:
        found = library.clusters(under=under, count=count, tiles=tiles, progress=progress)
    numbered = list(enumerate(found, 1))
    if contact_sheet:
        for number, cluster in numbered:
            contact_sheet.add_row(_cards(library, number, cluster, noun))
        contact_sheet.save()
    if as_json:
        for number, (members,) in numbered:
            paths, _, boxes, pages, _ = zip(*members, strict=True)
            terminal.json_line({"cluster": number, "paths": paths, "boxes": boxes, "pages": pages})
    elif as_csv:
        rows = (
            {"cluster": n} | fields_of(it, _FIELDS) for n, each in numbered for it in each.members
        )
        print_records(rows, ("cluster", *_FIELDS), as_csv)
    elif found:
        _show(found, noun)
    else:
        terminal.message("There is nothing to group; run `idx add FOLDER`.")


def _show(found: list[Cluster], noun: str) -> None:
    shown = _SHOWN if terminal.is_terminal() else None
    rows = (
        (str(n), str(len(members)), it.path, ",".join(map(str, it.box or ())), page_cell(it.page))
        for n, (members,) in enumerate(found, 1)
        for it in members[:shown]
    )
    terminal.table(rows, ("cluster", "size", "most typical", "", ""), right=(0, 1))
    total = plural(sum(len(it.members) for it in found), noun)
    rest = " --csv and --json list them all." if shown and len(found[0].members) > shown else ""
    terminal.message(f"{total} in {plural(len(found), 'cluster')}.{rest}")


def _cards(index: Index, number: int, cluster: Cluster, noun: str) -> Iterator["Card"]:
    from steerdex.cli.visual.samples import sample_card

    first, *others = cluster.members
    yield sample_card(index, first, f"cluster {number}", plural(len(cluster.members), noun))
    yield from (sample_card(index, it) for it in others)
