import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from steerdex import Answer, Hit, Index
from steerdex.cli import options, terminal
from steerdex.cli.terminal import Styled

STANDARD_INPUT = "-"
_MATCH_STYLES = {"copy": "cyan", "close": "green", "loose": "dim"}
_JSON_FIELDS = ("path", "distance", "match", "divergence", "box", "offline")


def run(
    queries: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY...", help="Pictures, folders of them, or - for standard input."
        ),
    ],
    top: Annotated[int, typer.Option(metavar="N", help="How many hits.")] = 10,
    only: Annotated[
        Literal["close", "copy"] | None,
        typer.Option(help="Only hits that match at least this well."),
    ] = None,
    under: options.UnderOption = None,
    like: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="Another good example. Repeatable.")
    ] = None,
    unlike: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="A bad example. Repeatable.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Search with this part, in pixels.")
    ] = None,
    any_rotation: Annotated[
        bool, typer.Option("--any-rotation", help="Match whatever the angle or mirroring.")
    ] = False,
    ignore_color: options.IgnoreColorOption = False,
    method: Annotated[
        Literal["auto", "signature", "kl", "moments"],
        typer.Option(
            help="kl is the first paper, moments the second.", rich_help_panel=options.PAPERS
        ),
    ] = "auto",
    levels: options.LevelsOption = None,
    k: options.KOption = None,
    paths: options.PathsOption = False,
    null: options.NullOption = False,
    index: options.IndexOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find the pictures that look like each query.

    Example: idx search swatch.jpg --region 400,300,256,256 --any-rotation
    """
    source = Index(index)
    answers = _answers(
        source,
        queries,
        top=top,
        only=only,
        under=under,
        like=like or (),
        unlike=unlike or (),
        region=_parse_region(region),
        any_rotation=any_rotation,
        ignore_color=ignore_color,
        method=method,
        levels=levels,
        k=k,
    )
    is_batch = len(queries) > 1 or os.path.isdir(queries[0])
    named, has_failed = {Path(query).absolute() for query in queries}, False
    for answer in answers:
        if answer.error:
            terminal.problem(answer.error)
            has_failed |= answer.query in named  # a bad file inside a folder is merely skipped
        elif as_json:
            hits = [{name: getattr(hit, name) for name in _JSON_FIELDS} for hit in answer.hits]
            terminal.json_line({"query": answer.query, "hits": hits})
        elif paths or null:
            terminal.paths((hit.path for hit in answer.hits), null=null)
        else:
            _show(answer, is_batch, only)
        terminal.flush()
    if has_failed:
        raise typer.Exit(1)


def _parse_region(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not X,Y,W,H in whole pixels.", param_hint="--region"
        ) from None


def _answers(index: Index, queries: list[str], **wishes: Any) -> Iterator[Answer]:
    for query in queries:
        if query == STANDARD_INPUT:
            yield Answer(Path(query), index.search(sys.stdin.buffer.read(), **wishes))
        else:
            yield from index.search_each(query, **wishes)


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
        nothing = {"copy": "is a copy of", "close": "looks like"}.get(
            only or "", "can be compared with"
        )
        terminal.message(f"Nothing in the index {nothing} {answer.query}.")


def _row(rank: int, hit: Hit) -> tuple[terminal.Cell, ...]:
    return (
        str(rank),
        f"{hit.distance:.3f}",
        Styled(hit.match, _MATCH_STYLES[hit.match]),
        hit.path,
        ",".join(map(str, hit.box or ())),
        Styled("offline" if hit.offline else "", "yellow"),
    )
