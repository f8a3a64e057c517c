"""The QUERY... of `classify` and `outliers`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import typer

from steerdex import Classification, Outlier, UsageError
from steerdex.cli.output import terminal

STANDARD_INPUT = "-"

Result = TypeVar("Result", Classification, Outlier)


class Queries:
    def __init__(self, given: Sequence[str]) -> None:
        if given.count(STANDARD_INPUT) > 1:
            raise UsageError("standard input holds one picture; give - once")
        self._piped = sys.stdin.buffer.read() if STANDARD_INPUT in given else b""
        self.sources = [self._piped if it == STANDARD_INPUT else it for it in given]
        self._named = {Path(os.path.abspath(os.path.expanduser(it))) for it in given}
        self._has_failed = False

    def answered(self, results: list[Result]) -> list[Result]:
        """Each with a path. The files that could not be read are reported, and left out."""
        for result in results:
            if result.error:
                terminal.error(result.error)
                self._has_failed |= result.path in self._named  # one in a folder is merely skipped
        return [replace(it, path=it.path or Path(STANDARD_INPUT)) for it in results if not it.error]

    def source_of(self, path: Path) -> Path | bytes:
        """Where an answer's picture can be read again."""
        return self._piped if path == Path(STANDARD_INPUT) else path

    def finish(self) -> None:
        if self._has_failed:
            terminal.flush()
            raise typer.Exit(1)
