"""What an index was made with."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from steerdex.store.errors import UsageError

FORMAT_VERSION = 2

_SMALLEST_BAND = 8  # a level needs a few samples per period
_LARGEST_SIZE = 1024
_MOST_ORIENTATIONS = 16


@dataclass(frozen=True)
class Settings:
    """How neighborhoods are taken and compared. The signature does not depend on these."""

    preset: str = "default"
    size: int = 128
    levels: int = 2
    orientations: int = 4
    fraction: float = 1 / 128
    k: int = 1

    def __post_init__(self) -> None:
        if not 16 <= self.size <= _LARGEST_SIZE or self.size % 2:
            raise UsageError(f"size must be even, from 16 to {_LARGEST_SIZE}, not {self.size}")
        most = (self.size // _SMALLEST_BAND).bit_length() - 1
        if not 1 <= self.levels <= most:
            raise UsageError(f"levels must be 1 to {most} at size {self.size}, not {self.levels}")
        if not 1 <= self.orientations <= _MOST_ORIENTATIONS:
            raise UsageError(
                f"orientations must be 1 to {_MOST_ORIENTATIONS}, not {self.orientations}"
            )
        if not 0 < self.fraction <= 1:
            raise UsageError(f"fraction must be above 0 and at most 1, not {self.fraction}")
        if self.k < 1:
            raise UsageError(f"k must be at least 1, not {self.k}")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Settings":
        """Format 1 may have a whole number as 2.0."""
        values = json.loads(text)
        whole = {name: int(values[name]) for name in ("size", "levels", "orientations", "k")}
        return Settings(**{**values, **whole, "fraction": values["fraction"]})

    @staticmethod
    def of(preset: str = "default", **changes: Any) -> "Settings":
        """A preset, with the `changes` that are not None in place of its own values."""
        if preset not in _PRESETS:
            raise UsageError(f"preset must be default or paper, not {preset!r}")
        given = {name: value for name, value in changes.items() if value is not None}
        return replace(_PRESETS[preset], **given)


_PRESETS = {"default": Settings(), "paper": Settings("paper", fraction=1 / 32, k=10)}
