"""What the files at a place say about whether it is the one that was indexed."""

import os

from steerdex.collection.paths import as_path
from steerdex.collection.roots.walk import (
    Walk,
    has_picture_suffix,
    is_offline,
    stamp_of,
    without_inode,
)
from steerdex.indexer.decoding import HEAD_BYTES, looks_like_picture, regular_only
from steerdex.store.errors import PictureError
from steerdex.store.readings import Reading
from steerdex.store.roots import Root, locate
from steerdex.store.rows import FileRow

_MARKER_BYTES = 1024  # a larger file is taken at its name: not every format has a signature


def size_at(path: bytes) -> int | None:
    try:
        return os.stat(path).st_size
    except OSError:
        return None


def is_at(row: FileRow, root_path: bytes) -> bool:
    """Whether a file of this name and size is there. Cameras all use the same names."""
    return size_at(locate(root_path, row.inner)) == row.size


def is_untouched(path: bytes, stamp: bytes | None) -> bool:
    try:
        return stamp is not None and without_inode(stamp_of(os.stat(path))) == without_inode(stamp)
    except OSError:
        return False


def holds(root_path: bytes, row: FileRow, reading: Reading) -> bool:
    """Whether this very picture is there."""
    # Seldom asked, and a listing would otherwise import all that describes pictures.
    from steerdex.collection.originals import source_of
    from steerdex.indexer.extraction import content_of

    path = locate(root_path, row.inner)
    if not is_at(row, root_path) or is_offline(path):
        return False
    try:
        return content_of(source_of(as_path(path)), reading) == row.content
    except (OSError, PictureError):
        return False


def holds_pictures(place: bytes) -> bool:
    """False for an unplugged drive's mount point, even with a note or an empty x.jpg in it."""
    root = Root(0, place)
    for listing in Walk(root):
        unopened, files = (
            filter(has_picture_suffix, (root.locate(listing.folder, name) for name in names))
            for names in (listing.out_of_reach, listing.stamps)
        )
        if any(unopened) or any(map(_may_be_picture, files)):
            return True
    return False


def _may_be_picture(path: bytes) -> bool:
    try:
        if os.stat(path).st_size > _MARKER_BYTES:
            return True
        with open(path, "rb", opener=regular_only) as file:
            return looks_like_picture(file.read(HEAD_BYTES))
    except OSError:
        return False
