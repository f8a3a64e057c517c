"""What is asked of the SQLite catalog, which is the authority on what an index holds."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from steerdex.store.database import damaged
from steerdex.store.files import Manifest
from steerdex.store.layouts import CROPS, WHOLE, root_layouts, tile_side
from steerdex.store.lazy import lazy_property
from steerdex.store.roots import Root, Rules, split
from steerdex.store.rows import Commit, FileRow, PictureRow, Run, SegmentRow, State, have_types
from steerdex.store.settings import Settings
from steerdex.store.tables import Tables
from steerdex.store.versions import current_format, format_of

_SAMPLE_FILES = 8
_VALUES_AT_ONCE = 256  # in one statement


def within(root: Root, inner: bytes, *, is_file: bool) -> tuple[str, dict[str, Any]]:
    """An SQL condition and its values, for one file or for a folder and all below it."""
    if is_file:
        folder, name = split(inner)
        values = {"root": root.number, "folder": folder, "name": name}
        return "root_id = :root AND folder = :folder AND name = :name", values
    if not inner:
        return "root_id = :root", {"root": root.number}
    # One range of the key, since "0" follows "/". LIKE would ignore case.
    return (
        "root_id = :root AND folder >= :top AND folder < :end"
        " AND (folder = :top OR folder >= :low)",
        {"root": root.number, "top": inner, "low": inner + b"/", "end": inner + b"0"},
    )


_LAYOUTS = ", ".join(root_layouts())
_LAYOUT_COUNT = " + ".join(f"({layout} NOT NULL)" for layout in root_layouts())
_IS_ASKED_FOR = f"layout IN ({_LAYOUTS})"
# Of a row of `records`: whether a file needs it.
IS_NEEDED = f"""EXISTS (SELECT 1 FROM files JOIN roots ON roots.id = root_id
    WHERE files.content = records.content AND {_IS_ASKED_FOR})"""
# Of a picture's row of `files`: whether it has fewer layouts than its root asks for.
LACKS_RECORDS = f"""EXISTS (SELECT 1 FROM roots WHERE roots.id = root_id AND {_LAYOUT_COUNT}
    > (SELECT count(*) FROM records WHERE records.content = files.content AND {_IS_ASKED_FOR}))"""
# Of a row of `files`: whether it needs a record that lies in one of some segments.
_NEEDS_SEGMENTS = f"""EXISTS (SELECT 1 FROM roots CROSS JOIN records WHERE roots.id = root_id
    AND records.content = files.content AND {_IS_ASKED_FOR} AND +segment_id IN ({{}}))"""
_SPAN = "segment_id, first_row, row_count"
_RUN = f"records.content, layout, width, height, {_SPAN}"
_FILE = "root_id, folder, name, stamp, size, files.content, reason"
_WITH_RECORD = f"files CROSS JOIN records ON records.content = files.content AND layout = '{WHOLE}'"
_PICTURES = f"""SELECT root_id, folder, name, size, files.content, width, height, segment_id,
    first_row, stamp FROM {_WITH_RECORD}"""


class Catalog(Tables):
    def _within(self, query: str, root: Root, inner: bytes) -> list[Any]:
        is_file = bool(inner and self.file(root, *split(inner)))
        condition, values = within(root, inner, is_file=is_file)
        return self._all(query.format(condition), values)

    def _among(self, query: str, root: Root, folder: bytes, names: Collection[bytes]) -> list[Any]:
        """The rows of a folder's `names`, or more. One file must not cost as much as a folder."""
        condition, values = "root_id = ? AND folder = ?", [root.number, folder]
        if len(names) == 1:
            condition, values = f"{condition} AND name = ?", [*values, *names]
        return self._all(query.format(condition), values) if names else []

    def generation(self) -> str:
        with self.parsing():
            return self._all("SELECT generation FROM state")[0][0]

    def state(self) -> State:
        row, _ = self._verified_state()
        with self.parsing():
            settings = Settings.from_json(row["settings"])
            fit = None if row["fit"] is None else Manifest.from_json(row["fit"])
            generation, home, decoders = row["generation"], _path(row["home"]), row["decoders"]
            if not isinstance(generation, str):
                raise TypeError("the generation is no text")
            return State(row["format_version"], generation, settings, home, decoders, fit)

    def commit(self) -> Commit:
        row, _ = self._verified_state()
        with self.parsing():
            return Commit(row["format_version"], row.get("serial", 0), row["generation"])

    def typed(self, kind: Any, rows: list[Any]) -> list[Any]:
        """For rows that go on to be used outside `diagnosing`."""
        if not have_types(kind, rows):
            raise damaged(self.folder, "a value has the wrong type")
        return list(map(kind._make, rows))

    def roots(self, numbers: Iterable[int] | None = None) -> dict[int, Root]:
        """The roots where they were when the index was last written."""
        query = "SELECT * FROM roots"  # format 1 has fewer columns
        if numbers is not None:
            query += f" WHERE id IN ({_listed(numbers)})"
        with self.parsing():
            return {row[0]: root_of(*row) for row in self._all(query)}

    def layouts(self, root: int) -> list[str]:
        """Those that a root asks for."""
        [layouts] = self._all(f"SELECT {_LAYOUTS} FROM roots WHERE id = ?", (root,))
        return list(filter(None, layouts))

    def sample_files(self, root: Root, inner: bytes = b"") -> list[FileRow]:
        """A few of a folder's pictures, to tell where it is. Their hashes pick them at random."""
        some = f"SELECT {_FILE} FROM files WHERE {{}} AND +content NOT NULL LIMIT 1000"
        query = f"SELECT * FROM ({some}) ORDER BY content LIMIT {_SAMPLE_FILES}"
        return [FileRow(*row) for row in self._within(query, root, inner)]

    def folders(self, root: Root, inner: bytes) -> list[bytes]:
        rows = self._within("SELECT DISTINCT folder FROM files WHERE {}", root, inner)
        return [folder for (folder,) in rows]

    def has_pictures(self, root: Root, inner: bytes) -> bool:
        query = "SELECT 1 FROM files WHERE {} AND +content NOT NULL LIMIT 1"
        return bool(self._within(query, root, inner))

    def is_in_another_root(self, row: FileRow) -> bool:
        query = "SELECT 1 FROM files WHERE content = ? AND root_id != ? LIMIT 1"
        return bool(self._all(query, (row.content, row.root_id)))

    def files_under(self, root: Root, inner: bytes) -> Iterator[list[FileRow]]:
        """The rows at or below a path, a folder at a time."""
        if inner and (row := self.file(root, *split(inner))):
            return iter([[row]])
        return (self.files_in(root, folder) for folder in self.folders(root, inner))

    def stamps(self, root: Root, folder: bytes) -> dict[bytes, bytes | None]:
        query = "SELECT name, stamp FROM files WHERE root_id = ? AND folder = ?"
        return dict(self._all(query, (root.number, folder)))

    def non_pictures(
        self, root: Root, folder: bytes, names: Collection[bytes]
    ) -> dict[bytes, str | None]:
        query = (
            "SELECT name, reason FROM files INDEXED BY non_pictures WHERE {} AND content IS NULL"
        )
        return dict(self._among(query, root, folder, names))

    def files_needing(
        self, segments: list[int], root: Root, folder: bytes, names: Collection[bytes]
    ) -> set[bytes]:
        """The names of the files that need a record in one of the segments."""
        query = f"SELECT name FROM files WHERE {{}} AND {_NEEDS_SEGMENTS.format(_listed(segments))}"
        return {name for (name,) in self._among(query, root, folder, names if segments else ())}

    def outdated_count(self) -> int:
        """How many files wait to be described again."""
        if not (segments := self.outdated_segments()):
            return 0
        query = f"SELECT count(*) FROM files WHERE {_NEEDS_SEGMENTS.format(_listed(segments))}"
        return self._all(query)[0][0]

    def file(self, root: Root, folder: bytes, name: bytes) -> FileRow | None:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ? AND name = ?"
        return next((FileRow(*row) for row in self._all(query, (root.number, folder, name))), None)

    def files_in(self, root: Root, folder: bytes) -> list[FileRow]:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ?"
        return [FileRow(*row) for row in self._all(query, (root.number, folder))]

    def pictures_of(self, contents: Iterable[bytes]) -> list[PictureRow]:
        rows, waiting = [], iter(contents)
        while some := list(islice(waiting, _VALUES_AT_ONCE)):
            marks = ", ".join("?" * len(some))
            rows += self._all(f"{_PICTURES} WHERE files.content IN ({marks})", some)
        return self.typed(PictureRow, rows)

    def pictures(
        self, root: Root, inner: bytes, skip: int = 0, limit: int = -1
    ) -> list[PictureRow]:
        """The searchable files, folder by folder."""
        query = f"{_PICTURES} WHERE {{}} ORDER BY folder, name LIMIT {limit:d} OFFSET {skip:d}"
        return self.typed(PictureRow, self._within(query, root, inner))

    def picture_count(self, root: Root, inner: bytes = b"") -> int:
        return self._within(f"SELECT count(*) FROM {_WITH_RECORD} WHERE {{}}", root, inner)[0][0]

    def folder_counts(self, root: Root) -> list[tuple[bytes, int]]:
        query = f"SELECT folder, count(*) FROM {_WITH_RECORD} WHERE root_id = ? GROUP BY folder"
        return self._all(query, (root.number,))

    def files_lacking_records(self) -> list[FileRow]:
        """Pictures with fewer layouts than their root asks for, as after damage."""
        query = f"SELECT {_FILE} FROM files WHERE +content NOT NULL AND {LACKS_RECORDS}"
        return [FileRow(*row) for row in self._all(query)]

    def reasons(self) -> dict[str | None, int]:
        """How many files were skipped for each reason. None counts those that are no pictures."""
        query = (
            "SELECT reason, count(*) FROM files WHERE content IS NULL GROUP BY 1 ORDER BY 2 DESC"
        )
        return {why and str(why): count for why, count in self._all(query)}

    def filtered(self, root: Root, inner: bytes) -> dict[bytes, int]:
        """How many pictures the patterns left out of each folder at or below one."""
        condition, values = within(root, inner, is_file=False)
        return dict(self._all(f"SELECT folder, pictures FROM filtered WHERE {condition}", values))

    def filtered_totals(self) -> dict[int, int]:
        """The same for each root that has any."""
        query = "SELECT root_id, sum(pictures) FROM filtered GROUP BY 1"
        return dict(self._all(query)) if self.state().format_version >= 2 else {}

    def segments(self) -> list[SegmentRow]:
        rows = self._all("SELECT id, row_count, file, signatures FROM segments ORDER BY id")
        with self.parsing():
            return [SegmentRow(n, size, *map(Manifest.from_json, both)) for n, size, *both in rows]

    def file_names(self) -> set[str]:
        """Of the data files that the catalog names."""
        with self.consistent():
            self.verify_rows(["segments"])
            fit, segments = self.state().fit, self.segments()
        files = [fit, *(file for it in segments for file in (it.file, it.signatures))]
        return {file.name for file in files if file}

    def outdated_segments(self) -> list[int]:
        return [it.number for it in self.segments() if not self._is_current(it.file)]

    def current_layouts(self, content: bytes) -> set[str]:
        """The layouts that a content has records of the current format for, needed or not."""
        query = (
            "SELECT layout, file FROM records JOIN segments ON id = segment_id WHERE content = ?"
        )
        rows = self._all(query, (content,))
        return {layout for layout, file in rows if self._is_current(Manifest.from_json(file))}

    def _is_current(self, segment: Manifest) -> bool:
        return format_of(segment, self.settings) == current_format(self.settings)

    @lazy_property
    def settings(self) -> Settings:
        return self.state().settings

    def _runs(self, condition: str, values: Any = ()) -> list[Run]:
        return [Run(*row) for row in self._all(f"SELECT {_RUN} FROM records {condition}", values)]

    def runs_of(self, content: bytes, *, include_dead: bool = False) -> list[Run]:
        return self._runs("WHERE content = ? AND (live OR ?)", (content, include_dead))

    def runs_in(self, segment: int, *, include_dead: bool = False) -> list[Run]:
        condition = "WHERE segment_id = ? AND (live OR ?) ORDER BY first_row"
        return self._runs(condition, (segment, include_dead))

    def lowest_runs(self, count: int) -> list[Run]:
        """Not windows, which show nothing that their whole picture does not."""
        condition = "WHERE live AND layout != ? ORDER BY content, layout LIMIT ?"
        return self._runs(condition, (CROPS, count))

    def overlapping_rows(self) -> list[tuple[int, int, int, int]]:
        """The spans of windows, and of whole pictures that have tiles, with a tile's side or 0."""
        query = f"""SELECT {_SPAN}, layout FROM records WHERE live AND layout = '{CROPS}' UNION ALL
            SELECT whole.segment_id, whole.first_row, whole.row_count, tiles.layout
            FROM records AS tiles CROSS JOIN records AS whole
            ON whole.content = tiles.content AND whole.layout = '{WHOLE}'
            WHERE tiles.live AND tiles.row_count AND tiles.layout NOT IN ('{WHOLE}', '{CROPS}')"""
        return [(n, first, rows, tile_side(layout)) for n, first, rows, layout in self._all(query)]

    def dead_rows(self) -> list[tuple[int, int, int]]:
        """Segment, first row and count of the rows that no file needs."""
        return self._all(f"SELECT {_SPAN} FROM records WHERE live = 0") + self.superseded_rows()

    def superseded_rows(self) -> list[tuple[int, int, int]]:
        has_table = self.state().format_version >= 2
        return self._all(f"SELECT {_SPAN} FROM superseded") if has_table else []

    def superseded_counts(self) -> Counter[int]:
        """How many rows of each segment are superseded."""
        counts: Counter[int] = Counter()
        for segment, _, rows in self.superseded_rows():
            counts[segment] += rows
        return counts

    def rows_under(self, root: Root, inner: bytes) -> list[tuple[int, int, int]]:
        query = """SELECT segment_id, first_row, row_count FROM files
            CROSS JOIN records ON records.content = files.content WHERE live AND {}"""
        return self._within(query, root, inner)

    def rows_in(self, root: Root, folder: bytes, name: bytes | None = None) -> list[Any]:
        """The spans of the files right in a folder, and how many files have each: there, in all."""
        own = f"""SELECT content, count(*) AS copies FROM files WHERE root_id = :root
            AND folder = :folder {"" if name is None else "AND name = :name"} GROUP BY +content"""
        query = f"""SELECT {_SPAN}, copies, (SELECT count(*) FROM files WHERE content = own.content)
            FROM ({own}) AS own CROSS JOIN records ON records.content = own.content WHERE live"""
        return self._all(query, {"root": root.number, "folder": folder, "name": name})

    def verify_references(self) -> None:
        """What the tables say of each other."""
        for table, *_ in self._all("PRAGMA foreign_key_check"):
            raise damaged(self.folder, f"a row of {table} points nowhere")
        query = """SELECT id, row_count -
            (SELECT total(row_count) FROM records WHERE segment_id = segments.id) FROM segments"""
        with self.consistent():
            spare, superseded = self._all(query), self.superseded_counts()
        for number, rows in spare:
            if rows != superseded[number]:
                raise damaged(self.folder, f"segment {number} has rows without a record")
        if self._all(f"SELECT 1 FROM records WHERE live != {IS_NEEDED} LIMIT 1"):
            raise damaged(self.folder, "records are wrongly marked as needed or unneeded")


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, set(numbers)))


def _path(value: bytes) -> bytes:
    if not isinstance(value, bytes) or b"\0" in value:
        raise ValueError("a path is no path")
    return value


def _number(value: int | bytes) -> int:
    """Format 1 may have a numpy number as its bytes."""
    return int.from_bytes(value, "little") if isinstance(value, bytes) else int(value)


@lru_cache(maxsize=1024, typed=True)  # each added file is a root, and every command reads them all
def root_of(
    number: int,
    path: bytes,
    include: str,
    exclude: str,
    crops: int,
    tile: int,
    removed: str,
    mounts: str,
    bands: str = "[]",
    pages: str = "first",
    volumes: str = "{}",
) -> Root:
    includes, excludes, chosen = (tuple(json.loads(it)) for it in (include, exclude, bands))
    rules = Rules(includes, excludes, bool(_number(crops)), _number(tile), chosen, pages)
    left_out, mounted = (frozenset(map(os.fsencode, json.loads(it))) for it in (removed, mounts))
    named = frozenset((os.fsencode(it), name) for it, name in json.loads(volumes).items())
    return Root(number, _path(path), rules, left_out, mounted, named)
