"""What `classify`, `audit`, `outliers` and `clusters` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from steerdex.analysis.defects.verdicts import Verdict
from steerdex.store.records import Box


class Sample(NamedTuple):
    """A picture, or a page or tile of one."""

    path: Path
    id: str | None  # None if it is not indexed
    box: Box | None = None
    page: int | None = None
    label: str | None = None


@dataclass(frozen=True, slots=True)
class Classification:
    path: Path | None  # None for a query that is no file
    label: str | None  # None if it resembles no label
    confidence: float  # from 0 to 1, that `best` is right
    best: str | None  # the label that fits best, even if not well enough
    error: str | None = None  # why the file could not be read
    nearest: list[Sample] = field(default_factory=list, repr=False)


@dataclass(frozen=True, slots=True)
class Suspect:
    """A file whose neighbours would file it elsewhere."""

    path: Path
    label: str
    suggested: str
    confidence: float  # from 0.5 to 1, that `suggested` is right
    page: int | None
    id: str | None
    nearest: list[Sample] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Outlier:
    path: Path | None  # None for a query that is no file
    score: float  # the learned threshold is 1
    unusual: bool
    box: Box | None = None  # where a frame differs most from the good ones
    page: int | None = None
    id: str | None = None
    error: str | None = None  # why the file could not be read. It is then unusual, with no score.
    nearest: list[Sample] = field(default_factory=list, repr=False)  # in the collection
    verdict: Verdict | None = field(default=None, repr=False)  # of a frame, with its heat


class Cluster(NamedTuple):
    members: list[Sample]  # the most typical first

    @property
    def paths(self) -> list[Path]:
        return [it.path for it in self.members]
