"""How a search is to be made."""

from collections.abc import Collection
from dataclasses import dataclass

from steerdex.store.errors import UsageError
from steerdex.store.records import MOMENT_LEVELS
from steerdex.store.settings import Settings

METHODS = ("auto", "signature", "kl", "moments")
EVIDENCE = ("fitted", "tolerant", "landmarks", "divergence")


@dataclass(frozen=True)
class Options:
    top: int = 10
    only: str | None = None
    method: str = "auto"
    levels: int | None = None
    k: int | None = None
    any_rotation: bool = False
    ignore_color: bool = False
    one_per_folder: bool = False
    all_places: bool = False
    without: Collection[str] = ()  # of EVIDENCE: what `auto` leaves out, to measure what that adds

    def uses(self, evidence: str) -> bool:
        return evidence not in self.without

    def validate(self, settings: Settings) -> None:
        if self.top < 1:
            raise UsageError(f"top must be at least 1, not {self.top}")
        if self.only not in (None, "close", "same", "copy"):
            raise UsageError(f"only must be close, same or copy, not {self.only!r}")
        if self.method not in METHODS:
            raise UsageError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.all_places and self.one_per_folder:
            raise UsageError("all places and one per folder rule each other out; choose one")
        if self.k is not None and self.k < 1:
            raise UsageError(f"k must be at least 1, not {self.k}")
        most = MOMENT_LEVELS if self.method == "moments" else settings.levels
        if self.levels is not None and not 1 <= self.levels <= most:
            raise UsageError(f"levels must be 1 to {most} for {self.method}, not {self.levels}")
