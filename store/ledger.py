"""The ledger: a second record of the catalog's rows, from which the catalog can be rebuilt.

It starts with every row, and goes on with what each commit changed. A commit's changes are durable
here before SQLite commits them, and are sealed afterwards. So changes without a seal are what a
crash left, and a seal beyond the catalog's commit shows that the catalog is an older copy.
"""

import os
import struct
import zlib
from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from xxhash import xxh3_64_digest

from steerdex.store.checksums import Row
from steerdex.store.database import LEDGER_NAME
from steerdex.store.files import DRAFT_SUFFIX, sync_folder
from steerdex.store.rows import Commit

_HEADER = struct.Struct("<IBHQ16s")  # the payload's length, the kind of frame, and its commit
_CHECKSUM_BYTES = 8
_SEAL_BYTES = _HEADER.size + 2 * _CHECKSUM_BYTES
_CHANGES_PER_FRAME = 4096

Change = tuple[str, Row | None, Row | None]  # a table, and a row as it was and as it is


class _Kind(IntEnum):
    CHANGES = 1
    END = 2
    SEAL = 3


class _Frame(NamedTuple):
    kind: int
    commit: Commit
    payload: bytes


class Seal(NamedTuple):
    commit: Commit
    fingerprint: bytes  # of the catalog's file, as the writer left it


class Survey(NamedTuple):
    ends: dict[Commit, int]  # where each commit ends, in order, up to the first damage
    sealed: int  # the highest serial that is known to have been committed
    is_whole: bool  # it ends with a commit, and nothing of a later one


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.path = folder / LEDGER_NAME
        self._draft = self.path.with_suffix(DRAFT_SUFFIX)

    def last_seal(self) -> Seal | None:
        """The seal that ends the file. Nothing else is read."""
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            start = max(0, file.seek(0, os.SEEK_END) - _SEAL_BYTES)
            for kind, commit, payload in _frames(file, start):
                return Seal(commit, payload) if kind == _Kind.SEAL else None
        return None

    def survey(self) -> Survey:
        """Compare every checksum."""
        last = self.last_seal()
        ends, sealed, is_whole = {}, last.commit.serial if last else 0, False
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            for kind, commit, _ in _frames(file):
                if kind == _Kind.END:
                    ends[commit] = file.tell()
                elif kind == _Kind.SEAL:
                    sealed = max(sealed, commit.serial)
                is_whole = kind != _Kind.CHANGES and not file.peek(1)
        return Survey(ends, sealed, is_whole)

    def changes(self, last: Commit) -> Iterator[Change]:
        """All, up to those of a commit that `survey` found."""
        with open(self.path, "rb") as file:
            for kind, commit, payload in _frames(file):
                if kind == _Kind.CHANGES:
                    yield from map(literal_eval, zlib.decompress(payload).decode().split("\n"))
                elif commit == last:
                    return

    def append(self, commit: Commit, changes: Iterable[Change]) -> None:
        with open(self.path, "ab") as file:
            _write(file, commit, changes)

    def seal(self, seal: Seal) -> None:
        """If there is no room for it, the next writer seals the commit."""
        with suppress(OSError), open(self.path, "ab", buffering=0) as file:
            end = file.tell()
            if file.write(_frame(_Kind.SEAL, *seal)) != _SEAL_BYTES:
                file.truncate(end)

    def cut_back(self, end: int) -> None:
        """Drop what a failed commit left."""
        with open(self.path, "r+b") as file:
            file.truncate(end)
            os.fsync(file.fileno())

    def start_anew(self, commit: Commit, rows: Iterable[Change]) -> None:
        try:
            with open(self._draft, "wb") as file:
                _write(file, commit, rows)
            os.replace(self._draft, self.path)
        finally:
            self.drop_draft()
        sync_folder(self.path.parent)

    def drop_draft(self) -> None:
        self._draft.unlink(missing_ok=True)


def _write(file: IO[bytes], commit: Commit, changes: Iterable[Change]) -> None:
    lines = map(ascii, changes)
    while text := "\n".join(islice(lines, _CHANGES_PER_FRAME)):
        file.write(_frame(_Kind.CHANGES, commit, zlib.compress(text.encode(), 1)))
    file.write(_frame(_Kind.END, commit))
    file.flush()
    os.fsync(file.fileno())


def _frame(kind: _Kind, commit: Commit, payload: bytes = b"") -> bytes:
    version, serial, generation = commit
    body = _HEADER.pack(len(payload), kind, version, serial, generation.encode()) + payload
    return body + xxh3_64_digest(body)


def _frames(file: IO[bytes], start: int = 0) -> Iterator[_Frame]:
    """Up to the first that is damaged or incomplete."""
    size = file.seek(0, os.SEEK_END)
    file.seek(start)
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        length, kind, version, serial, generation = _HEADER.unpack(header)
        payload = file.read(min(length, size))
        if file.read(_CHECKSUM_BYTES) != xxh3_64_digest(header + payload):
            return
        yield _Frame(kind, Commit(version, serial, generation.decode()), payload)
