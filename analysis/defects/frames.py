"""Read a frame, wherever it comes from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steerdex.collection.originals import source_of
from steerdex.collection.paths import PathLike
from steerdex.indexer.decoding import Picture, Source, decode

Frame = PathLike | Source
Bands = tuple[int, ...] | None


def path_of(frame: Frame) -> Path | None:
    is_path = isinstance(frame, str | os.PathLike)
    return Path(os.path.abspath(os.path.expanduser(frame))) if is_path else None


@contextmanager
def opened(frame: Frame, bands: Bands, shortest_side: int | None = None) -> Iterator[Picture]:
    path = path_of(frame)
    with decode(source_of(path, may_be_pipe=True) if path else frame, shortest_side) as picture:
        yield picture
