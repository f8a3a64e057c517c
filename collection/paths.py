"""Paths as users give them, and as the catalog spells them."""

import os
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from steerdex.store.errors import UsageError

PathLike = str | os.PathLike[str]

_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


def as_path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


def spellings(given: PathLike) -> tuple[bytes, bytes, bytes]:
    """A path made absolute: with no link left, with none but its last part, and as it is."""
    # An unset variable in a script must not come to mean the current folder.
    if not os.fspath(given) or "\0" in os.fspath(given):
        raise UsageError(f"{os.fspath(given)!r} is not a path; name a folder or a file")
    plain = os.fsencode(os.path.abspath(os.path.expanduser(given)))
    parent, name = os.path.split(plain)
    beside = as_listed(os.path.join(os.path.realpath(parent), name))
    # A link to a file is indexed under its own name.
    return beside if os.path.isfile(plain) else as_listed(os.path.realpath(plain)), beside, plain


def as_listed(path: bytes, known: dict[bytes, bytes] | None = None) -> bytes:
    """An absolute path as its folders list it, for file systems that ignore case or normal form.

    Paths that are spelled at one time may share a dict, in which their folders are `known`.
    """
    folder, name = os.path.split(path)
    if not name:
        return path
    known = {} if known is None else known
    if folder not in known:
        known[folder] = as_listed(folder, known)
    parent, text = known[folder], os.fsdecode(name)
    others = {text.swapcase(), *(unicodedata.normalize(it, text) for it in _FORMS)} - {text}
    if any(os.path.lexists(os.path.join(os.fsdecode(parent), it)) for it in others):
        with suppress(OSError):
            os.lstat(os.path.join(parent, name))
            status = os.stat(parent)
            names, by_folded = _listing(parent, status.st_ino, status.st_mtime_ns)
            name = name if name in names else by_folded.get(_folded(name), name)
    return os.path.join(parent, name)


@lru_cache(32)
def _listing(folder: bytes, *_version: int) -> tuple[set[bytes], dict[str, bytes]]:
    """Kept until the folder changes, since thousands of its files may be named at once."""
    names = os.listdir(folder)
    return set(names), {_folded(name): name for name in names}


def _folded(name: bytes) -> str:
    return unicodedata.normalize("NFD", os.fsdecode(name).casefold())
