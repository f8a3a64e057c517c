"""A way round a full disk: a segment's copy waits on the user's own until the original is gone.

A link in the data folder stands for it meanwhile, so the index is whole at every moment.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from platformdirs import user_state_path

from steerdex.store.files import DRAFT_SUFFIX, sync_folder

_PREFIX = "detour-of-steerdex-"


@contextmanager
def detour_from(data: Path) -> Iterator[Path]:
    """A folder elsewhere. Each file that is published there gets a link in `data`."""
    # Not a temporary folder or a cache, which may be emptied after a crash.
    folder = Path(mkdtemp(prefix=_PREFIX, dir=user_state_path("steerdex", ensure_exists=True)))
    try:
        yield folder
        sync_folder(folder.parent)
        for file in folder.iterdir():
            (data / file.name).symlink_to(file)
        sync_folder(data)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def detoured(data: Path) -> dict[Path, Path]:
    """Each such link, and its file. Links that the user has made are not among them."""
    with os.scandir(data) as entries:
        links = {Path(it): Path(os.path.realpath(it)) for it in entries if it.is_symlink()}
    return {link: file for link, file in links.items() if file.parent.name.startswith(_PREFIX)}


def end_detours(data: Path, needed: set[str]) -> None:
    """Put each needed file in its link's place, if there is room for it, and delete the rest."""
    for link, file in detoured(data).items():
        with suppress(OSError):
            if link.name in needed:
                _copy_over(link, file)
            else:
                link.unlink()
            file.unlink()
            file.parent.rmdir()


def _copy_over(link: Path, file: Path) -> None:
    draft = link.with_suffix(DRAFT_SUFFIX)
    try:
        with open(file, "rb") as source, open(draft, "wb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())
        os.replace(draft, link)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(link.parent)
