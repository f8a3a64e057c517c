"""A search's hits as a table, as JSON and as rows of a spreadsheet."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from steerdex import Hit, MapBox
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import short_path
from steerdex.cli.output.terminal import Styled

Located = Sequence[tuple[Hit, MapBox | None]]

_MATCH_STYLES = {"copy": "cyan", "same": "magenta", "close": "green", "loose": "dim"}
_JSON_FIELDS = ("path", "distance", "match", "divergence", "box", "offline", "outline", "page")
_NOTHING = {"copy": "is a copy of", "same": "shows the same thing as", "close": "looks like"}
_DEGREES = 360  # Coordinates past this are in metres or feet, and need fewer decimals.


def as_json(query: Path, hits: Located) -> dict[str, Any]:
    found = [
        {name: getattr(hit, name) for name in _JSON_FIELDS} | {"map_box": place}
        for hit, place in hits
    ]
    return {"query": query, "hits": found}


def write_csv(answers: Iterator[tuple[Path, Located]]) -> None:
    from steerdex.cli.output import spreadsheet

    header = ["query", "rank", "path", "distance", "match", "offline", "page"]
    header += [*spreadsheet.BOX_COLUMNS, "crs", "left", "bottom", "right", "top"]
    rows = (
        [
            *(query, rank, hit.path, hit.distance, hit.match, hit.offline, hit.page),
            *spreadsheet.box_cells(hit.box),
            *((place.crs, *place.bounds) if place else [None] * 5),
        ]
        for query, hits in answers
        for rank, (hit, place) in enumerate(hits, 1)
    )
    spreadsheet.write(header, rows)


def show(query: Path, hits: Located, is_batch: bool, only: str | None) -> None:
    rows = [_row(rank, *it) for rank, it in enumerate(hits, 1)]
    if not any(hit.page or place for hit, place in hits):
        rows = [row[:-2] for row in rows]
    if not terminal.is_terminal():
        terminal.table((*[query] * is_batch, *row) for row in rows)
    else:
        if is_batch:
            terminal.line(short_path(query), "bold")
        if rows:
            header = ("#", "distance", "match", "path", *[""] * (len(rows[0]) - 4))
            terminal.table(rows, header, right=(0, 1))
    if not rows:
        terminal.message(
            f"Nothing in the index {_NOTHING[only]} {query}."
            if only
            else "There is no other picture to compare with; run `idx add FOLDER`."
        )


def _row(rank: int, hit: Hit, place: MapBox | None) -> tuple[terminal.Cell, ...]:
    return (
        str(rank),
        f"{hit.distance:.3f}",
        Styled(hit.match, _MATCH_STYLES[hit.match]),
        hit.path,
        ",".join(map(str, hit.box or ())),
        Styled("offline" if hit.offline else "", "yellow"),
        f"page {hit.page}" if hit.page else "",
        Styled(_on_the_map(place) if place else "", "dim"),
    )


def _on_the_map(place: MapBox) -> str:
    decimals = 6 if max(map(abs, place.bounds)) <= _DEGREES else 1
    # A system that has no code is given as a page of text.
    name = "" if "[" in place.crs else f" {place.crs}"
    return ",".join(f"{it:.{decimals}f}" for it in place.bounds) + name
