"""Where a root is once the index has a new home: moved along with it, or left behind."""

import os
from collections.abc import Sequence

from steerdex.store.roots import locate, relative_to
from steerdex.store.rows import FileRow


def whereabouts(path: bytes, witnesses: Sequence[FileRow], old_home: bytes, home: bytes) -> bytes:
    """The root's files tell. Where both places have them, as after a copy, the nearer one wins."""
    if os.path.splitdrive(path)[0] != os.path.splitdrive(old_home)[0]:
        return path
    along = os.path.normpath(os.path.join(home, os.path.relpath(path, old_home)))
    here, there = (sum(is_at(row, place) for row in witnesses) for place in (along, path))
    if here != there:
        return along if here > there else path
    was_inside = relative_to(path, old_home) is not None
    # With no trace in either place, the root may be unplugged, and must be found when it is back.
    return along if was_inside and (here or not os.path.exists(old_home)) else path


def is_at(row: FileRow, root_path: bytes) -> bool:
    """Whether a file of this name and size is there. Cameras all use the same names."""
    try:
        return os.stat(locate(root_path, row.inner)).st_size == row.size
    except OSError:
        return False
