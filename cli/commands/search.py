import os
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from steerdex import Answer, Box, Hit, Index
from steerdex.cli import options
from steerdex.cli.options import OUTPUT, PAPERS, choice, flag, integer, option, sheet_option
from steerdex.cli.output import hits, terminal
from steerdex.cli.visual.limits import MAX_HITS, MAX_ROWS
from steerdex.query.options import METHODS
from steerdex.store.errors import MissingDecoderError

if TYPE_CHECKING:
    from steerdex.cli.visual.cards import Card

STANDARD_INPUT = "-"

_Answered = tuple[Answer, Path | bytes]  # and where the query's picture can be read again


def _parse_region(text: str) -> Box:
    try:
        return Box(*map(int, text.split(",")))
    except (TypeError, ValueError):
        raise typer.BadParameter(f"{text!r} is not X,Y,W,H in whole pixels") from None


def run(
    context: typer.Context,
    queries: list[str] = typer.Argument(metavar="QUERY..."),
    top: int = integer("N", "How many hits.", default=10),
    only: str | None = choice(
        ["close", "same", "copy"], "Only hits that match at least this well."
    ),
    under: str | None = option("PATH", "Only pictures in this folder, or only this file."),
    all_places: bool = flag("--all-places", "Each tile is a hit, in the query's own scene too."),
    one_per_folder: bool = flag("--one-per-folder", "Only the best hit of each folder."),
    like: list[str] | None = option("IMAGE", "Another good example. Repeatable."),
    unlike: list[str] | None = option("IMAGE", "A bad example. Repeatable."),
    region: Box | None = option(
        "X,Y,W,H", "Search with this part, in pixels from the top left.", parser=_parse_region
    ),
    any_rotation: bool = flag("--any-rotation", "Match whatever the angle or mirroring."),
    ignore_color: bool = options.IGNORE_COLOR,
    sheet: str | None = sheet_option(f"{MAX_ROWS} queries, with {MAX_HITS} hits"),
    geojson: str | None = option("FILE", "Write the hits in GeoTIFFs for a map.", OUTPUT),
    preview: bool = flag("--preview", "Show the pictures in the terminal.", OUTPUT),
    paths: bool = options.PATHS_ONLY,
    null: bool = options.NULL,
    method: str = choice(
        METHODS,
        "kl is the first paper's measure, and moments the second's.",
        PAPERS,
        default="auto",
    ),
    levels: int | None = integer("N", "Use only the finest so many levels.", PAPERS),
    k: int | None = options.K,
    index: str | None = options.INDEX,
    as_json: bool = options.JSON,
    as_csv: bool = options.CSV,
) -> None:
    """Find the pictures that look like each query.

    A QUERY is a picture, a folder of them, or - for standard input.

    Example: idx search swatch.jpg --region 400,300,256,256 --any-rotation
    """
    if as_json and (paths or null):
        context.fail("--json goes with neither --paths nor -0")
    options.check_one_format(as_json, as_csv, paths or null)
    library = Index(index)
    answers: Iterable[_Answered] = _answers(
        library, queries, **options.keywords(context, Index.search)
    )
    if sheet is not None or geojson is not None:
        # Files come first, since a pipe's reader may leave early.
        inputs = queries + (like or []) + (unlike or [])
        answers = _write_files(library, answers, sheet, geojson, inputs, region, all_places)
    if preview and (as_json or as_csv or paths or null or not terminal.is_terminal()):
        terminal.message("No pictures: --preview goes only with the table on a terminal.", "dim")
        preview = False
    failed: list[Path] = []
    answers, locate = _without_errors(answers, failed), _Locator()
    if as_csv:
        hits.write_csv((it.query, locate(it.hits)) for it, _ in answers)
    is_batch = len(queries) > 1 or os.path.isdir(queries[0])
    for answer, source in answers:
        if preview:
            from steerdex.cli.visual.preview import show

            show(list(_cards(library, answer, source, region)))
        if as_json:
            terminal.json_line(hits.as_json(answer.query, locate(answer.hits)))
        elif paths or null:
            terminal.paths((hit.path for hit in answer.hits), null=null)
        else:
            hits.show(answer.query, locate(answer.hits), is_batch, only)
        terminal.flush()
    # A bad file inside a folder is merely skipped.
    if {Path(query).absolute() for query in queries}.intersection(failed):
        raise typer.Exit(1)


def _answers(index: Index, queries: list[str], **keywords: Any) -> Iterator[_Answered]:
    for is_piped, some in groupby(queries, STANDARD_INPUT.__eq__):
        named = list(some)
        if not is_piped:
            yield from ((it, it.query) for it in index.search_each(named, **keywords))
            continue
        for query in named:
            data = sys.stdin.buffer.read()
            yield Answer(Path(query), index.search(data, **keywords)), data


def _without_errors(answers: Iterable[_Answered], failed: list[Path]) -> Iterator[_Answered]:
    for answer, source in answers:
        if answer.error:
            terminal.error(answer.error)
            failed.append(answer.query)
        else:
            yield answer, source


class _Locator:
    """Pairs hits with their places on the map. Without the extra, it says so once."""

    _can_locate = True

    def __call__(self, found: list[Hit]) -> hits.Located:
        if self._can_locate:
            try:
                return list(zip(found, Index.map_boxes(found), strict=True))
            except MissingDecoderError as error:
                terminal.message(f"Giving map coordinates {error}", "dim")
                self._can_locate = False
        return [(it, None) for it in found]


def _write_files(
    index: Index,
    unanswered: Iterable[_Answered],
    sheet: str | None,
    geojson: str | None,
    inputs: list[str],
    region: Box | None,
    all_places: bool,
) -> list[_Answered]:
    """Both names are checked before anything is searched for."""
    from steerdex.cli.output.geojson import MapFile
    from steerdex.cli.visual.scenes import marked_scenes
    from steerdex.cli.visual.sheets import Sheet

    contact_sheet = None if sheet is None else Sheet(sheet, index, inputs)
    map_file = None if geojson is None else MapFile(geojson)
    answers = list(unanswered)
    if contact_sheet:
        for answer, source in answers:
            if not answer.error:
                contact_sheet.add_row(_cards(index, answer, source, region))
                contact_sheet.add_scenes(marked_scenes(index, answer, region) if all_places else ())
        contact_sheet.save()
    if map_file:
        map_file.save([answer for answer, _ in answers])
    return answers


def _cards(
    index: Index, answer: Answer, source: Path | bytes, region: Box | None
) -> Iterator["Card"]:
    from steerdex.cli.visual.cards import hit_card, query_card

    yield query_card(index, answer.query, source, region)
    yield from (hit_card(index, hit) for hit in answer.hits)
