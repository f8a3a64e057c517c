"""The files that commands are told to write."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def place_problem(file: Path, suffixes: Sequence[str]) -> str | None:
    """Why there can be no such file, whatever is in it now."""
    if file.suffix.lower() not in suffixes:
        return f"end its name with one of {', '.join(suffixes)}"
    if not file.parent.is_dir():
        return "its folder does not exist; make that first"
    if not os.access(file.parent, os.W_OK):
        return "its folder is read-only; choose another"
    if file.exists() and not file.is_file():
        return "it is not a file; choose another name"
    return None


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A draft that becomes the file. None is left half written, or written through a link."""
    with tempfile.TemporaryDirectory(prefix=".draft", dir=file.parent) as folder:
        yield (draft := Path(folder, file.name))
        draft.replace(file)
