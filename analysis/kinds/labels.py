"""`classify` and `audit`: what labelled pictures say of a query, and of each other."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from steerdex.analysis.kinds.examples import Examples, described, examples_in, joined
from steerdex.analysis.kinds.points import Neighbours, Points
from steerdex.analysis.kinds.results import Classification, Sample, Suspect
from steerdex.analysis.kinds.samples import SHOWN, expanded
from steerdex.analysis.kinds.votes import VOTERS, Jury
from steerdex.collection.access import Access
from steerdex.collection.paths import PathLike, as_path, spellings
from steerdex.collection.reports import Progress
from steerdex.collection.search.queries import Query
from steerdex.store.errors import UsageError
from steerdex.store.records import Columns

_logger = logging.getLogger("steerdex")


def classify(
    access: Access, queries: Sequence[Query], folder: PathLike, progress: Progress | None
) -> list[Classification]:
    pictures = expanded(queries)  # a wrong query is told before the labels are read
    for it in (it for it in queries if isinstance(it, str | os.PathLike)):
        if os.path.isdir(it) and os.path.dirname(spellings(it)[1]) == spellings(folder)[0]:
            _logger.warning(f"{it} is one of the labels. To sort it, move it out of {folder}.")
    labels = _Labels(examples_in(access, folder, progress), progress)
    by_reading = [
        described(access, [(it, bands) for it in pictures], progress) for bands in labels.readings
    ]
    answers, readable = {}, {}
    paths = [it if isinstance(it, Path) else None for it in pictures]
    for at, outcomes in enumerate(zip(*by_reading, strict=True)):
        if errors := [it for it in outcomes if isinstance(it, str)]:
            answers[at] = Classification(paths[at], None, 0, None, errors[0])
        else:
            readable[at] = cast(Sequence[Columns], outcomes)
    if readable:
        records = list(map(joined, zip(*readable.values(), strict=True)))
        found = labels.classify([paths[at] for at in readable], records)
        answers.update(zip(readable, found, strict=True))
    return [answers[at] for at in range(len(pictures))]


def audit(access: Access, folder: PathLike, progress: Progress | None) -> list[Suspect]:
    examples = examples_in(access, folder, progress)
    if len({it.label for it in examples.named}) < 2:
        raise UsageError(
            f"{os.fspath(folder)} has one subfolder of pictures, so no other label could be "
            "suggested; name a folder with a subfolder for each label"
        )
    return sorted(_Labels(examples, progress).suspects(), key=lambda it: (-it.confidence, it.path))


class _Labels:
    """Copies under one label are one voter."""

    def __init__(self, examples: Examples, progress: Progress | None) -> None:
        self._named, points, bands, self._fit = examples
        self._names = sorted({str(it.label) for it in self._named})
        numbers = {name: at for at, name in enumerate(self._names)}
        classes = np.array([numbers[str(it.label)] for it in self._named])
        keys = points.distinct()[1] * len(numbers) + classes
        _, self._firsts, self._voters, self._copies = np.unique_all(keys)
        self._points, self._classes = points[self._firsts], classes[self._firsts]
        self._bands = [bands[at] for at in self._firsts.tolist()]
        self.readings = sorted(set(self._bands))
        self._jury = Jury(self._points, self._classes, progress)

    def suspects(self) -> list[Suspect]:
        jury, found = self._jury, []
        for at in np.flatnonzero(jury.doubts[self._voters] >= 0.5).tolist():
            (path, id, _, page, label), voter = self._named[at], self._voters[at]
            verdict = self._names[jury.suggested[voter]], round(float(jury.doubts[voter]), 4)
            nearest = self._nearest(jury.near, voter)
            found.append(Suspect(path, str(label), *verdict, page, id, nearest))
        return found

    def classify(self, paths: list[Path | None], records: list[Columns]) -> list[Classification]:
        """`records` has the queries once for each of `readings`."""
        own, jury, lists = self._own_voters(paths), self._jury, []
        for bands, each in zip(self.readings, records, strict=True):
            voters = np.flatnonzero([it == bands for it in self._bands])
            queries = Points.described(each, self._fit)
            near = queries.neighbours_among(self._points[voters], VOTERS, jury.share, (own, voters))
            lists.append((voters[near.positions], near.gaps))
        near = Neighbours(*map(np.hstack, zip(*lists, strict=True))).best(VOTERS)
        verdicts = jury.judge(near, np.where(own < 0, -1, self._classes[own]))
        answers = []
        for at, confidence in enumerate(verdicts.confidences.round(4).tolist()):
            nearest = self._nearest(near, at)
            best = self._names[verdicts.classes[at]] if nearest else None
            label = best if verdicts.margins[at] >= 0 else None
            answers.append(Classification(paths[at], label, confidence, best, None, nearest))
        return answers

    def _own_voters(self, paths: list[Path | None]) -> np.ndarray:
        """A labelled file has no vote on itself, unless a copy of it has that label too."""
        alone = np.flatnonzero(self._copies[self._voters] == 1).tolist()
        # A query stands for its first page.
        voters = {self._named[at].path: self._voters[at] for at in reversed(alone)}
        named = ([as_path(it) for it in spellings(path)] if path else [] for path in paths)
        return np.array([next((voters[it] for it in each if it in voters), -1) for each in named])

    def _nearest(self, near: Neighbours, row: int) -> list[Sample]:
        voters = near.positions[row, np.isfinite(near.gaps[row])][:SHOWN]
        return [self._named[at] for at in self._firsts[voters].tolist()]
