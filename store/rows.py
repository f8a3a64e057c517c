"""What the catalog's queries return."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from steerdex.store.files import Manifest
from steerdex.store.roots import join
from steerdex.store.settings import Settings


class State(NamedTuple):
    format_version: int
    generation: str  # new with every commit
    settings: Settings
    home: bytes  # the folder that held the index when it was last written
    decoders: str
    fit: Manifest | None


class Commit(NamedTuple):
    version: int  # of the format
    serial: int  # counts the commits. It is 0 until the first that the ledger records.
    generation: str


class SegmentRow(NamedTuple):
    number: int
    rows: int
    file: Manifest
    signatures: Manifest


class Run(NamedTuple):
    """Where the records of one content and layout are."""

    content: bytes
    layout: str
    width: int
    height: int
    segment: int
    first_row: int
    rows: int


class FileRow(NamedTuple):
    """A picture has a content, a skipped file a reason, and any other file neither."""

    root_id: int
    folder: bytes
    name: bytes
    stamp: bytes | None = None
    size: int = 0
    content: bytes | None = None
    reason: str | None = None

    @property
    def inner(self) -> bytes:
        return join(self.folder, self.name)


class PictureRow(NamedTuple):
    """A searchable file, and where its whole picture's record is."""

    root_id: int
    folder: bytes
    name: bytes
    size: int
    content: bytes
    width: int
    height: int
    segment: int
    first_row: int
    stamp: bytes | None


def have_types(kind: Any, rows: Sequence[Sequence[Any]]) -> bool:
    """Whether plain rows can be made rows of a kind above. SQLite returns whatever it finds."""
    if {*map(len, rows)} - {len(kind._fields)}:
        return False
    for place, (field, hint) in enumerate(kind.__annotations__.items()):
        if not {*map(type, map(itemgetter(place), rows))} <= {hint, *get_args(hint)}:
            return False
        if field in ("folder", "name") and b"\0" in b"".join(map(itemgetter(place), rows)):
            return False
    return True
