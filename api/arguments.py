"""Callers' arguments, in the forms that the layers below take."""

import os
from collections.abc import Iterable, Sequence

from steerdex.collection.paths import PathLike

Paths = PathLike | Iterable[PathLike]
Region = Iterable[int]


def flatten(groups: Iterable[Paths]) -> list[PathLike]:
    return [path for it in groups for path in ([it] if isinstance(it, str | os.PathLike) else it)]


def globs(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    return (
        None if given is None else tuple(filter(None, [given] if isinstance(given, str) else given))
    )
