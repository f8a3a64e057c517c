"""Flat results, as JSON lines or as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from steerdex.cli.output import spreadsheet, terminal


def print_records(records: Iterable[Mapping[str, Any]], names: Sequence[str], as_csv: bool) -> None:
    if not as_csv:
        for record in records:
            terminal.json_line(record)
        return

    def cells(record: Mapping[str, Any]) -> Iterator[object]:
        for name in names:
            yield from spreadsheet.box_cells(record[name]) if name == "box" else [record[name]]

    header = [it for name in names for it in (spreadsheet.BOX_COLUMNS if name == "box" else [name])]
    spreadsheet.write(header, (list(cells(it)) for it in records))


def fields_of(result: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def page_cell(page: int | None) -> str:
    return f"page {page}" if page else ""
