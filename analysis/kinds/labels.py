"""Pictures that are labelled by the subfolders of one folder: `classify` and `audit`."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from steerdex.analysis.kinds.folders import Folder, Holding, folder_at
from steerdex.analysis.kinds.points import Neighbours, Points
from steerdex.analysis.kinds.results import Classification, Sample, Suspect
from steerdex.analysis.kinds.samples import SHOWN, Samples, expanded, stored
from steerdex.analysis.kinds.votes import VOTERS, Jury
from steerdex.analysis.labelled import ask_each
from steerdex.collection.access import Access
from steerdex.collection.listing import Parts
from steerdex.collection.paths import PathLike, as_path, spellings
from steerdex.collection.reports import Progress, Stored
from steerdex.collection.search.queries import Bands, Query, describe, describe_any
from steerdex.indexer.fit import fit
from steerdex.indexer.signature import SPACES, Projection
from steerdex.store.errors import PictureError, UsageError
from steerdex.store.records import Column, Columns
from steerdex.store.settings import Settings

_logger = logging.getLogger("steerdex")

_KEPT = (Column.DESCRIPTORS, Column.TOLERANT, Column.ZOOMS, Column.MOMENTS, Column.MINIATURES)
_MOST_FITTED = 4096  # pictures, as for an index
_NOTICEABLE = 200  # pictures that are described on the spot


def classify(
    access: Access, queries: Sequence[Query], folder: PathLike, progress: Progress | None
) -> list[Classification]:
    queries = expanded(queries)  # a wrong query is told before the labels are read
    return _Labels(access, folder, progress).classify(queries)


def audit(access: Access, folder: PathLike, progress: Progress | None) -> list[Suspect]:
    labels = _Labels(access, folder, progress)
    if len(labels.names) < 2:
        raise UsageError(
            f"{os.fspath(folder)} has one subfolder of pictures, so no other label could be "
            "suggested; name a folder with a subfolder for each label"
        )
    return labels.suspects()


class _Labels:
    def __init__(self, access: Access, given: PathLike, progress: Progress | None) -> None:
        self._access, self._progress = access, progress
        folder = _without_loose_files(folder_at(access, given))
        (named, points), bands = self._samples(folder, given)
        depth = len(folder.path.parts)
        self._named = [Sample(*it[:-1], it.path.parts[depth]) for it in named]
        self.names = sorted({str(it.label) for it in self._named})
        numbers = {name: at for at, name in enumerate(self.names)}
        classes = np.array([numbers[str(it.label)] for it in self._named])
        # Copies under one label have one vote.
        keys = points.distinct()[1] * len(numbers) + classes
        _, self._firsts, self._voters, self._copies = np.unique(keys, True, True, True)
        self._points, self._classes = points[self._firsts], classes[self._firsts]
        self._bands = [bands[at] for at in self._firsts.tolist()]
        self._jury = Jury(self._points, self._classes, progress)

    def _samples(self, folder: Folder, given: PathLike) -> tuple[Samples, list[Bands]]:
        """The indexed pictures, then the others, and the bands of each."""
        indexed = [it.indexed for it in folder.holdings]
        found = Parts(
            [path for it in indexed for path in it.paths],
            np.concatenate([it.rows for it in indexed]),
        )
        bands = [it.bands for it in folder.holdings for _ in it.indexed.paths]
        new = [(path, it.bands) for it in folder.holdings for path in it.new]
        if len(new) >= _NOTICEABLE:
            _logger.info(
                f"{len(new):,} pictures are not indexed; `idx add {given}` would keep them."
            )
        snapshot = folder.snapshot if found.paths else None
        outcomes = self._describe(new, () if snapshot else (Column.HALVES,))
        for error in (it for it in outcomes if isinstance(it, str)):
            _logger.warning(error)
        new = [it for it, outcome in zip(new, outcomes, strict=True) if isinstance(outcome, dict)]
        if not new and not snapshot:
            raise UsageError(
                f"{os.fspath(given)} has no subfolder with readable pictures; "
                "put each label's pictures in a subfolder of that name"
            )
        named, points, records = [], [], _joined(outcomes)
        if snapshot and snapshot.fit_file:
            self._fit = {it: Projection.read(snapshot.fit_file, it) for it in SPACES}
            named, known = stored(snapshot, found)
            points.append(known)
        else:
            some = slice(None, None, -(-len(new) // _MOST_FITTED))
            self._fit = fit(records[Column.DESCRIPTORS][some], records[Column.HALVES][some])
        points += [Points.described(records, self._fit)] if new else []
        named += [Sample(path, None) for path, _ in new]
        return Samples(named, Points.joined(points).evened()), bands + [it for _, it in new]

    def _describe(
        self, queries: Sequence[tuple[Query, Bands]], further: Sequence[Column] = ()
    ) -> list[Columns | str]:
        """Each one's record, or why its file cannot be read."""

        def one(at: int) -> Columns | str:
            query, bands = queries[at]
            try:
                if isinstance(query, Stored):
                    found = self._access.read(partial(describe_any, query=query, bands=bands))
                else:
                    found = describe(query, Settings(), bands=bands)
            except PictureError as error:
                if isinstance(query, Path):
                    return str(error)
                raise
            return {it: found.example.variants[it] for it in (*_KEPT, *further)}

        return list(ask_each(one, np.arange(len(queries)), self._progress))

    def suspects(self) -> list[Suspect]:
        jury, found = self._jury, []
        for at in np.flatnonzero(jury.doubts[self._voters] >= 0.5).tolist():
            (path, id, _, page, label), voter = self._named[at], self._voters[at]
            suggested, doubt = (
                self.names[jury.suggested[voter]],
                round(float(jury.doubts[voter]), 4),
            )
            nearest = self._nearest(jury.near, voter)
            found.append(Suspect(path, str(label), suggested, doubt, page, id, nearest))
        return sorted(found, key=lambda it: (-it.confidence, it.path))

    def classify(self, queries: list[Query]) -> list[Classification]:
        readings = sorted(set(self._bands))
        outcomes = [self._describe([(it, bands) for it in queries]) for bands in readings]
        errors = [
            next((it for it in each if isinstance(it, str)), None)
            for each in zip(*outcomes, strict=True)
        ]
        paths = [it if isinstance(it, Path) else None for it in queries]
        answers = [
            Classification(path, None, 0, None, it) for path, it in zip(paths, errors, strict=True)
        ]
        if not (readable := [at for at, it in enumerate(errors) if it is None]):
            return answers
        own = self._own_voters([paths[at] for at in readable])
        lists = []
        for bands, each in zip(readings, outcomes, strict=True):
            points = Points.described(_joined([each[at] for at in readable]), self._fit)
            voters = np.flatnonzero([it == bands for it in self._bands])
            near = points.neighbours_among(
                self._points[voters], VOTERS, self._jury.share, (own, voters)
            )
            lists.append((voters[near.positions], near.gaps))
        near = Neighbours(*map(np.hstack, zip(*lists, strict=True))).best(VOTERS)
        verdicts = self._jury.judge(near, np.where(own < 0, -1, self._classes[own]))
        for row, (at, confidence) in enumerate(
            zip(readable, verdicts.confidences.tolist(), strict=True)
        ):
            nearest = self._nearest(near, row)
            best = self.names[verdicts.classes[row]] if nearest else None
            label = best if verdicts.margins[row] >= 0 else None
            answers[at] = Classification(
                paths[at], label, round(confidence, 4), best, None, nearest
            )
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


def _without_loose_files(folder: Folder) -> Folder:
    """A file that lies in no subfolder has no label."""
    depth, holdings = len(folder.path.parts) + 1, []
    for bands, (paths, rows), new in folder.holdings:
        kept = [at for at, it in enumerate(paths) if len(it.parts) > depth]
        indexed = Parts([paths[at] for at in kept], rows[kept])
        holdings.append(Holding(bands, indexed, [it for it in new if len(it.parts) > depth]))
    return folder._replace(holdings=holdings)


def _joined(outcomes: list[Columns | str]) -> Columns:
    records = [it for it in outcomes if isinstance(it, dict)]
    return (
        {name: np.concatenate([it[name] for it in records]) for name in records[0]}
        if records
        else {}
    )
