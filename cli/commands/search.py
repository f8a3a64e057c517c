import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerdex import Answer, Box, Hit, Index, UsageError
from steerdex.cli import options, terminal
from steerdex.cli.sheet_limits import MOST_HITS, MOST_ROWS
from steerdex.cli.terminal import Styled
from steerdex.query.options import METHODS

if TYPE_CHECKING:
    from steerdex.cli.cards import Card

STANDARD_INPUT = "-"
_MATCH_STYLES = {"copy": "cyan", "close": "green", "loose": "dim"}
_JSON_FIELDS = ("path", "distance", "match", "divergence", "box", "offline")


def _region(text: str) -> Box:
    try:
        return Box(*map(int, text.split(",")))
    except (TypeError, ValueError):
        raise UsageError(f"{text!r} is not X,Y,W,H in whole pixels") from None


@options.command("search")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True, type=options.PATH)
@options.number("--top", default=10, show_default=True, help="How many hits.")
@options.option(
    "--only", type=click.Choice(["close", "copy"]), help="Only hits that match at least this well."
)
@options.under
@options.option(
    "--like",
    type=options.PATH,
    metavar="IMAGE",
    multiple=True,
    help="Another good example. Repeatable.",
)
@options.option(
    "--unlike", type=options.PATH, metavar="IMAGE", multiple=True, help="A bad example. Repeatable."
)
@options.option(
    "--region",
    type=_region,
    metavar="X,Y,W,H",
    help="Search with this part, in pixels from the top left.",
)
@options.flag("--any-rotation", help="Match whatever the angle or mirroring.")
@options.ignore_color
@options.option(
    "--sheet",
    "sheet_file",
    type=options.PATH,
    metavar="FILE",
    help=f"Draw up to {MOST_ROWS} queries, with {MOST_HITS} hits each, in a .png, .jpg or .webp.",
    section=options.OUTPUT,
)
@options.flag("--preview", help="Show the pictures in the terminal.", section=options.OUTPUT)
@options.paths
@options.null
@options.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    help="kl is the first paper's measure, and moments the second's.",
    section=options.PAPERS,
)
@options.number("--levels", help="Use only the finest so many levels.", section=options.PAPERS)
@options.k
@options.index
@options.json
def run(
    queries: tuple[str, ...],
    sheet_file: str | None,
    preview: bool,
    paths: bool,
    null: bool,
    index: str | None,
    as_json: bool,
    **wishes: Any,
) -> None:
    """Find the pictures that look like each query.

    A QUERY is a picture, a folder of them, or - for standard input.

    Example: idx search swatch.jpg --region 400,300,256,256 --any-rotation
    """
    if as_json and (paths or null):
        raise click.UsageError("--json goes with neither --paths nor -0")
    library = Index(index)
    answers: Iterable[tuple[Answer, Path | bytes]] = _answers(library, queries, **wishes)
    if sheet_file is not None:
        from steerdex.cli.sheets import Sheet

        sheet = Sheet(sheet_file, library, (*queries, *wishes["like"], *wishes["unlike"]))
        answers = list(answers)  # the sheet comes first, since a pipe's reader may leave early
        for answer, source in answers:
            if not answer.error:
                sheet.add_row(_cards(library, answer, source, wishes["region"]))
        sheet.save()
    if preview and (as_json or paths or null or not terminal.is_terminal()):
        terminal.message("No pictures: --preview goes only with the table on a terminal.", "dim")
        preview = False
    is_batch = len(queries) > 1 or os.path.isdir(queries[0])
    named, has_failed = {Path(query).absolute() for query in queries}, False
    for answer, source in answers:
        if answer.error:
            terminal.problem(answer.error)
            has_failed |= answer.query in named  # a bad file inside a folder is merely skipped
            continue
        if preview:
            from steerdex.cli.preview import show

            show(list(_cards(library, answer, source, wishes["region"])))
        if as_json:
            hits = [{name: getattr(hit, name) for name in _JSON_FIELDS} for hit in answer.hits]
            terminal.json_line({"query": answer.query, "hits": hits})
        elif paths or null:
            terminal.paths((hit.path for hit in answer.hits), null=null)
        else:
            _show(answer, is_batch, wishes["only"])
        terminal.flush()
    if has_failed:
        click.get_current_context().exit(1)


def _answers(
    index: Index, queries: tuple[str, ...], **wishes: Any
) -> Iterator[tuple[Answer, Path | bytes]]:
    """Each answer, and where its query's picture can be read again."""
    for query in queries:
        if query == STANDARD_INPUT:
            data = sys.stdin.buffer.read()
            yield Answer(Path(query), index.search(data, **wishes)), data
        else:
            yield from ((it, it.query) for it in index.search_each(query, **wishes))


def _cards(
    index: Index, answer: Answer, source: Path | bytes, region: Box | None
) -> Iterator["Card"]:
    from steerdex.cli.cards import hit_card, query_card

    yield query_card(index, answer.query, source, region)
    yield from (hit_card(index, hit) for hit in answer.hits)


def _show(answer: Answer, is_batch: bool, only: str | None) -> None:
    rows = [_row(rank, hit) for rank, hit in enumerate(answer.hits, 1)]
    if not terminal.is_terminal():
        terminal.table((*[answer.query] * is_batch, *row) for row in rows)
    else:
        if is_batch:
            terminal.line(terminal.short(answer.query), "bold")
        if rows:
            terminal.table(rows, ("#", "distance", "match", "path", "", ""), right=(0, 1))
    if not rows:
        verb = {"copy": "is a copy of", "close": "looks like"}.get(only or "")
        terminal.message(
            f"Nothing in the index {verb} {answer.query}."
            if verb
            else "There is no other picture to compare with; run `idx add FOLDER`."
        )


def _row(rank: int, hit: Hit) -> tuple[terminal.Cell, ...]:
    return (
        str(rank),
        f"{hit.distance:.3f}",
        Styled(hit.match, _MATCH_STYLES[hit.match]),
        hit.path,
        ",".join(map(str, hit.box or ())),
        Styled("offline" if hit.offline else "", "yellow"),
    )
