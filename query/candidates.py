"""Rows that may become hits, and which of them would be one and the same hit."""

from dataclasses import dataclass

import numpy as np

from steerdex.store.records import Column
from steerdex.store.snapshot import Snapshot

_PLACE_WEIGHTS = np.array([1 << 20, 1 << 42], np.uint64)  # of x and y, above any page's number
_PLAIN_KEY = np.dtype(f"V{np.dtype(Column.KEYS.fields).itemsize}")  # numpy copies fields singly


class Candidates:
    """Rows with the same `id` are one hit. By default those are the rows of one file's content."""

    __slots__ = ("ids", "keys", "rows")

    def __init__(self, rows: np.ndarray, keys: np.ndarray, ids: np.ndarray | None = None) -> None:
        self.rows = rows
        self.keys = keys  # their rows of the "keys" column
        self.ids = _fronts(keys) if ids is None else ids

    def pick(self, which: np.ndarray | slice) -> "Candidates":
        keys = self.keys.view(_PLAIN_KEY)[which].view(self.keys.dtype)
        return Candidates(self.rows[which], keys, self.ids[which])

    @property
    def are_parts(self) -> np.ndarray:
        """Which are windows or tiles."""
        return (self.keys["box"][:, 2:] != self.keys["size"]).any(axis=1)

    def followed_by(self, other: "Candidates") -> "Candidates":
        parts = ((it.rows, it.keys.view(_PLAIN_KEY), it.ids) for it in (self, other))
        rows, keys, ids = map(np.concatenate, zip(*parts, strict=True))
        return Candidates(rows, keys.view(self.keys.dtype), ids)

    def among(self, others: "Candidates") -> np.ndarray:
        """Which are the same hit as one of `others`."""
        known = set(others.ids.tolist())  # for lists this short, far faster than `np.isin`
        return np.fromiter(map(known.__contains__, self.ids.tolist()), bool, len(self.ids))

    def without(self, others: "Candidates") -> "Candidates":
        return self.pick(~self.among(others)) if len(others.rows) else self

    def order_by(self, ranks: np.ndarray) -> np.ndarray:
        """Ties go by content and box, so the order in which pictures were added does not matter."""
        x, y, width, _ = self.keys["box"].T
        return np.lexsort((x, y, -width, self.ids, ranks))

    def first_of_each_picture(self) -> np.ndarray:
        return np.sort(np.unique(self.ids, return_index=True)[1])


@dataclass(frozen=True)
class Lookup:
    """Makes candidates of rows."""

    snapshot: Snapshot
    by_page: bool = False  # each page is a hit of its own
    by_place: bool = False  # and each tile

    def __call__(self, rows: np.ndarray) -> Candidates:
        keys = self.snapshot.take(Column.KEYS, rows)
        pages = pages_of(self.snapshot, rows) if self.by_page else None
        return Candidates(rows, keys, self._ids(keys, pages))

    def run_starts(self) -> np.ndarray:
        """The rows that are not the same hit as the row before."""

        def find() -> np.ndarray:
            each = []
            for it in self.snapshot.segments:
                is_paged = self.by_page and it.has(Column.PAGES)
                pages = it.column(Column.PAGES)["page"] if is_paged else None
                each.append(self._ids(it.column(Column.KEYS), pages))
            ids = np.concatenate(each)
            return np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])

        return self.snapshot.cached(("runs", self.by_page, self.by_place), find)

    def _ids(self, keys: np.ndarray, pages: np.ndarray | None) -> np.ndarray:
        ids = _fronts(keys)
        if pages is not None:
            ids += pages.astype(np.uint64)
        if self.by_place:
            ids += keys["box"][:, :2].astype(np.uint64) @ _PLACE_WEIGHTS
        return ids


def pages_of(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """From 1, or 0 where a file stands for one picture."""
    pages, known = np.zeros(len(rows), np.int32), snapshot.has(Column.PAGES, rows)
    pages[known] = snapshot.take(Column.PAGES, rows[known])["page"]
    return pages


def _fronts(keys: np.ndarray) -> np.ndarray:
    """The front of each content hash, as a number that orders like the hash."""
    return np.ascontiguousarray(keys["content"][:, :8]).view(">u8")[:, 0].astype(np.uint64)
