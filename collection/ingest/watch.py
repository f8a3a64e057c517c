"""Keep an index current: collect the paths that change, and scan them in rounds."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Collection, Generator, Iterable
from pathlib import Path

from steerdex.collection.access import Access
from steerdex.collection.ingest import refresh
from steerdex.collection.ingest.arrivals import QUIET_SECONDS, Arrivals
from steerdex.collection.ingest.batches import IngestOptions
from steerdex.collection.ingest.scan import ScanOptions
from steerdex.collection.location import is_index
from steerdex.collection.paths import as_path
from steerdex.collection.reports import ScanReport, Skipped
from steerdex.collection.roots.events import Events
from steerdex.collection.roots.survey import Survey
from steerdex.store.errors import SteerdexError

_PATIENCE_SECONDS = 3.0  # after which files that are done stop waiting for those that are not
_SURVEY_SECONDS = 1.0
_POLL_SECONDS = 5.0  # between scans of the places that give no events
_SWEEP_SECONDS = 900.0  # between scans of everything, since systems drop events without a word
_REST = 20  # times as long as a survey or a scan without news took, at least, before the next
_CROWD = 256  # changes in one folder, from which on it is cheaper to list it


class _Timer:
    """For work that recurs."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.rest(0)

    def rest(self, worked: float) -> None:
        self._due = time.monotonic() + max(self._seconds, _REST * worked)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due


class _Pending:
    """Changed paths. They go together if they can, so that a move's two names meet in a round."""

    def __init__(self) -> None:
        self._changed: dict[bytes, float] = {}

    def add(self, paths: Iterable[bytes]) -> None:
        self._changed.update(dict.fromkeys(paths, time.monotonic()))

    def take_quiet(self) -> set[bytes]:
        now, times = time.monotonic(), self._changed.values()
        if not times or (now - max(times) < QUIET_SECONDS and now - min(times) < _PATIENCE_SECONDS):
            return set()
        quiet = {path for path, at in self._changed.items() if now - at >= QUIET_SECONDS}
        self._changed = {path: at for path, at in self._changed.items() if path not in quiet}
        return quiet


def watch(
    access: Access, options: IngestOptions, stop: threading.Event, *, rehash: bool
) -> Generator[ScanReport, None, None]:
    watcher = _Watcher(access, options)
    try:
        yield watcher.start(rehash=rehash)
        while not stop.is_set():
            try:
                report = watcher.step()
            except (SteerdexError, OSError):
                if is_index(access.folder):
                    raise
                logging.getLogger("steerdex").warning("Waiting for %s to come back", access.folder)
                watcher.events.reset()
                while not is_index(access.folder) and not stop.wait(_SURVEY_SECONDS):
                    pass
                watcher.events.has_lost_some = True
            else:
                if report:
                    yield report
    finally:
        watcher.events.reset()


class _Watcher:
    def __init__(self, access: Access, options: IngestOptions) -> None:
        self.events = Events(os.fsencode(access.folder))
        self._access = access
        self._options = options
        self._survey = Survey(access.folder)
        self._arrivals = Arrivals()
        self._pending = _Pending()
        self._surveying = _Timer(_SURVEY_SECONDS)
        self._polling = _Timer(_POLL_SECONDS)
        self._sweeping = _Timer(_SWEEP_SECONDS)
        self._skipped: set[Skipped] = set()  # as earlier reports have told
        self._offline: set[Path] = set()

    def start(self, *, rehash: bool) -> ScanReport:
        self._survey.look()
        started = time.monotonic()
        self.events.cover(self._survey.scopes(self._survey.root_paths))
        time.sleep(max(0, started + QUIET_SECONDS - time.monotonic()))  # for the newest files
        report = self._scan(None, rehash=rehash)
        self._has_news(report, ())
        return report

    def step(self) -> ScanReport | None:
        """Wait a moment, and run any round that is due. Returns its report if it has news."""
        events, survey = self.events, self._survey
        self._pending.add(filter(None, map(survey.place_of, events.take())))
        if self._surveying.is_due:
            started = time.monotonic()
            self._pending.add(filter(None, map(survey.place_of, survey.look())))
            self._surveying.rest(time.monotonic() - started)
        if places := self._pending.take_quiet():
            crowds = Counter(map(os.path.dirname, places))
            folders = (survey.place_of(it) for it, count in crowds.items() if count >= _CROWD)
            return self._round(places.union(filter(None, folders)))
        if self._sweeping.is_due or (self._polling.is_due and events.has_lost_some):
            events.reset()
            self._polling.rest(0)
            return self._round(survey.root_paths, self._sweeping)
        unheard = survey.root_paths if events.is_deaf else list(events.unheard)
        if unheard and self._polling.is_due:
            return self._round(unheard, self._polling)
        return None

    def _round(self, places: Collection[bytes], timer: _Timer | None = None) -> ScanReport | None:
        started = time.monotonic()
        if timer is not self._polling:
            self.events.cover(self._survey.scopes(places))
        report = self._scan(set(places))
        has_news = self._has_news(report, places)
        if timer:
            timer.rest(0 if has_news else time.monotonic() - started)
        return report if has_news else None

    def _scan(self, places: set[bytes] | None, *, rehash: bool = False) -> ScanReport:
        scanning = ScanOptions(rehash, must_wait=self._arrivals.must_wait)
        with self._access.writing() as writer:
            report = refresh.update(writer, self._options, scanning, places)
        self._pending.add(self._arrivals.take_waiting())
        return report

    def _has_news(self, report: ScanReport, places: Iterable[bytes]) -> bool:
        offline = self._offline.difference(map(as_path, places)).union(report.offline_roots)
        is_new = offline != self._offline or not self._skipped.issuperset(report.skipped)
        self._offline = offline
        self._skipped.update(report.skipped)
        return is_new or bool(report.added + report.updated + report.moved + report.missing)
