"""What each stage of a scan counts, and the report that follows from them."""

from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from steerdex.collection.paths import as_path
from steerdex.collection.reports import BandsRead, ScanReport, Skipped
from steerdex.indexer.decoding import BandUse
from steerdex.indexer.extraction import Omissions


class ContentBag:
    """Contents with their repeats, in eight bytes each: a whole collection may have moved."""

    def __init__(self) -> None:
        self._fronts = array("Q")

    def __len__(self) -> int:
        return len(self._fronts)

    def add(self, content: bytes) -> None:
        self._fronts.frombytes(content[:8])

    def shared_with(self, other: "ContentBag") -> int:
        own, theirs = np.sort(self._fronts), np.sort(other._fronts)
        repeat = np.arange(len(own)) - np.searchsorted(own, own)
        available = np.searchsorted(theirs, own, "right") - np.searchsorted(theirs, own)
        return int(np.count_nonzero(repeat < available))


@dataclass
class ReadCounts:
    """Of the files that were read."""

    arrived: ContentBag = field(default_factory=ContentBag)  # the pictures at new paths
    updated: int = 0
    unchanged: int = 0
    ignored: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    bands: Counter[BandUse] = field(default_factory=Counter)
    first_page_only: int = 0

    def note(self, path: bytes, omissions: Omissions) -> None:
        if omissions.band_use:
            self.bands[omissions.band_use] += 1
        self.first_page_only += omissions.has_more_pages
        if omissions.failures:
            self.skipped.append(Skipped(as_path(path), "; ".join(omissions.failures)))


def report_of(relocated: int, walked: ScanReport, read: ReadCounts, left: ContentBag) -> ScanReport:
    """Add up the stages. `walked` has the files that were not read.

    `relocated` pictures moved along with their root, so the scan found them in their places.
    """
    renamed, in_place = read.arrived.shared_with(left), walked.unchanged + read.unchanged
    return ScanReport(
        added=len(read.arrived) - renamed,
        updated=read.updated,
        moved=renamed + min(relocated, in_place),
        unchanged=max(0, in_place - relocated),
        missing=len(left) - renamed,
        offline=walked.offline,
        ignored=walked.ignored + read.ignored,
        skipped=sorted(walked.skipped + read.skipped),
        offline_roots=walked.offline_roots,
        filtered=walked.filtered,
        bands_read=[BandsRead(*use, count) for use, count in sorted(read.bands.items())],
        first_page_only=read.first_page_only,
    )
