"""The folders of a collection, for choosing one."""

import os
import threading
from collections import Counter

from steerdex import Index, Status


def version_of(status: Status) -> str:
    """A text that changes when pictures come or go, or a root goes offline."""
    return f"{hash((status.records, status.size, *status.roots)) % 2**64:x}"


class Folders:
    """Counts of pictures by folder. They take a pass over every file, so they are kept."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._lock = threading.Lock()
        self._version = ""
        self._counts: list[tuple[str, int]] = []

    def containing(self, text: str) -> list[tuple[str, int]]:
        """The folders with that text in their path, and how many pictures lie at or below each."""
        with self._lock:
            status = self._index.status()
            if (version := version_of(status)) != self._version:
                self._counts, self._version = self._count(status), version
            return [it for it in self._counts if text.casefold() in it[0].casefold()]

    def _count(self, status: Status) -> list[tuple[str, int]]:
        direct = Counter(os.path.dirname(entry.path) for entry in self._index.list())
        roots = {str(root.path) for root in status.roots}
        totals: Counter[str] = Counter()
        for folder, pictures in direct.items():
            chain = [folder]
            while (parent := os.path.dirname(chain[-1])) != chain[-1]:
                chain.append(parent)
            outermost = max((at for at, it in enumerate(chain) if it in roots), default=0)
            totals.update(dict.fromkeys(chain[: outermost + 1], pictures))
        # Shallow ones first, so that a list which is cut short still spans the collection.
        return sorted(totals.items(), key=lambda it: (it[0].count(os.sep), it[0]))
