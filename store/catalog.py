"""What is asked of the SQLite catalog, which is the authority on what an index holds."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from steerdex.store.database import CATALOG_NAME, Database
from steerdex.store.errors import FormatError
from steerdex.store.files import Manifest
from steerdex.store.homes import whereabouts
from steerdex.store.records import WHOLE
from steerdex.store.roots import CROPS, TILES, Root, Rules, split
from steerdex.store.rows import FileRow, PictureRow, Run, State
from steerdex.store.settings import FORMAT_VERSION, Settings

_WITNESSES = 8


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


# Whether a record's layout is one that a root wants.
_IS_ASKED_FOR = f"layout IN ('{WHOLE}', CASE WHEN crops THEN '{CROPS}' END, '{TILES}' || tile)"
# Of a row of `records`: whether a file needs it.
IS_NEEDED = f"""EXISTS (SELECT 1 FROM files JOIN roots ON roots.id = root_id
    WHERE files.content = records.content AND {_IS_ASKED_FOR})"""
# Of a picture's row of `files`: whether it has fewer layouts than its root asks for.
LACKS_RECORDS = f"""EXISTS (SELECT 1 FROM roots WHERE roots.id = root_id AND 1 + crops + (tile > 0)
    > (SELECT count(*) FROM records WHERE records.content = files.content AND {_IS_ASKED_FOR}))"""
_RUN = "records.content, layout, width, height, segment_id, first_row, row_count"
_FILE = "root_id, folder, name, stamp, size, files.content, reason"
_WITH_RECORD = f"files CROSS JOIN records ON records.content = files.content AND layout = '{WHOLE}'"
_PICTURES = f"""SELECT root_id, folder, name, size, files.content, width, height, segment_id,
    first_row FROM {_WITH_RECORD}"""


class Catalog(Database):
    def _within(self, query: str, root: Root, inner: bytes) -> list[Any]:
        is_file = bool(inner and self.file(root, *split(inner)))
        condition, values = within(root, inner, is_file=is_file)
        return self._all(query.format(condition), values)

    def generation(self) -> str:
        with self._parsing():
            return self._all("SELECT generation FROM state")[0][0]

    def state(self) -> State:
        with self._parsing():
            [(version,)] = self._all("SELECT format_version FROM state")
            if version > FORMAT_VERSION:
                raise FormatError(
                    f"the index {self.folder} has format version {version}, and this steerdex "
                    f"reads up to version {FORMAT_VERSION}; upgrade steerdex"
                )
            [row] = self._all("SELECT generation, settings, home, decoders, fit FROM state")
            generation, settings, home, decoders, fit = row
            fit = fit and Manifest.from_json(fit)
            return State(generation, Settings(**json.loads(settings)), home, decoders, fit)

    def roots(self, numbers: Iterable[int] | None = None) -> dict[int, Root]:
        """The roots where they are now, which differs from the record if the index was moved."""
        query = "SELECT id, path, include, exclude, crops, tile, removed, mounts FROM roots"
        if numbers is not None:
            query += f" WHERE id IN ({','.join(map(str, set(numbers)))})"
        with self.consistent(), self._parsing():
            [(old_home,)] = self._all("SELECT home FROM state")
            roots = [_root(*row) for row in self._all(query)]
        if (home := os.fsencode(self.folder.parent)) != old_home:
            taken = {path for (path,) in self._all("SELECT path FROM roots")}
            for at, root in enumerate(roots):
                path = whereabouts(root.path, self.witnesses(root.number), old_home, home)
                roots[at] = root if path in taken else replace(root, path=path)
        return {root.number: root for root in roots}

    def witnesses(self, root: int) -> list[FileRow]:
        """A few of a root's pictures, to tell where it is. Their hashes pick them at random."""
        some = f"SELECT {_FILE} FROM files WHERE root_id = ? AND +content NOT NULL LIMIT 1000"
        query = f"SELECT * FROM ({some}) ORDER BY content LIMIT {_WITNESSES}"
        return [FileRow(*row) for row in self._all(query, (root,))]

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

    def non_pictures(self, root: Root, folder: bytes) -> dict[bytes, str | None]:
        query = """SELECT name, reason FROM files INDEXED BY non_pictures
            WHERE root_id = ? AND folder = ? AND content IS NULL"""
        return dict(self._all(query, (root.number, folder)))

    def file(self, root: Root, folder: bytes, name: bytes) -> FileRow | None:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ? AND name = ?"
        return next((FileRow(*row) for row in self._all(query, (root.number, folder, name))), None)

    def files_in(self, root: Root, folder: bytes) -> list[FileRow]:
        query = f"SELECT {_FILE} FROM files WHERE root_id = ? AND folder = ?"
        return [FileRow(*row) for row in self._all(query, (root.number, folder))]

    def pictures_of(self, contents: Iterable[bytes]) -> list[PictureRow]:
        query = f"{_PICTURES} WHERE files.content = ?"
        return [PictureRow(*row) for content in contents for row in self._all(query, (content,))]

    def pictures(
        self, root: Root, inner: bytes, skip: int = 0, limit: int = -1
    ) -> list[PictureRow]:
        """The searchable files, folder by folder."""
        query = f"{_PICTURES} WHERE {{}} ORDER BY folder, name LIMIT {limit:d} OFFSET {skip:d}"
        return list(map(PictureRow._make, self._within(query, root, inner)))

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
        return dict(self._all(query))

    def shared_contents(self) -> list[bytes]:
        query = "SELECT content FROM files WHERE content NOT NULL GROUP BY 1 HAVING count(*) > 1"
        return [content for (content,) in self._all(query)]

    def segments(self) -> list[tuple[int, int, Manifest, Manifest]]:
        rows = self._all("SELECT id, row_count, file, signatures FROM segments ORDER BY id")
        with self._parsing():
            return [
                (n, size, Manifest.from_json(a), Manifest.from_json(b)) for n, size, a, b in rows
            ]

    def _runs(self, condition: str, values: Any = ()) -> list[Run]:
        return [Run(*row) for row in self._all(f"SELECT {_RUN} FROM records {condition}", values)]

    def runs_of(self, content: bytes, *, dead_too: bool = False) -> list[Run]:
        return self._runs("WHERE content = ? AND (live OR ?)", (content, dead_too))

    def runs_in(self, segment: int, *, dead_too: bool = False) -> list[Run]:
        condition = "WHERE segment_id = ? AND (live OR ?) ORDER BY first_row"
        return self._runs(condition, (segment, dead_too))

    def lowest_runs(self, count: int) -> list[Run]:
        return self._runs("WHERE live ORDER BY content, layout LIMIT ?", (count,))

    def whole_rows(self) -> list[tuple[int, int, int]]:
        query = "SELECT segment_id, first_row, row_count FROM records WHERE live AND layout = ?"
        return self._all(query, (WHOLE,))

    def has_windows(self) -> bool:
        return bool(self._all("SELECT 1 FROM roots WHERE crops LIMIT 1"))

    def dead_rows(self) -> list[tuple[int, int, int]]:
        """Segment, first row and count of the records that no file needs."""
        return self._all("SELECT segment_id, first_row, row_count FROM records WHERE live = 0")

    def rows_under(self, root: Root, inner: bytes) -> list[tuple[int, int, int]]:
        query = """SELECT segment_id, first_row, row_count FROM files
            CROSS JOIN records ON records.content = files.content WHERE live AND {}"""
        return self._within(query, root, inner)

    def faults(self) -> list[str]:
        """What is wrong with the catalog itself."""
        faults = [text for (text,) in self._all("PRAGMA integrity_check") if text != "ok"]
        faults += [
            f"a row of {row[0]} points nowhere" for row in self._all("PRAGMA foreign_key_check")
        ]
        query = """SELECT id FROM segments WHERE row_count !=
            (SELECT total(row_count) FROM records WHERE segment_id = segments.id)"""
        faults += [f"segment {n} has rows without a record" for (n,) in self._all(query)]
        if self._all(f"SELECT 1 FROM records WHERE live != {IS_NEEDED} LIMIT 1"):
            faults.append("records are wrongly marked as needed or unneeded")
        return [f"{self.folder / CATALOG_NAME}: {fault}" for fault in faults]


def _root(
    number: int, path: bytes, include: str, exclude: str, crops: int, tile: int, *lists: str
) -> Root:
    rules = Rules(tuple(json.loads(include)), tuple(json.loads(exclude)), bool(crops), tile)
    removed, mounts = (frozenset(map(os.fsencode, json.loads(text))) for text in lists)
    return Root(number, path, rules, removed, mounts)
