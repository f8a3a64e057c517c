"""Distances by the tolerant signature, which knows a surface at another distance or angle."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steerdex.indexer.signature import unit_vectors
from steerdex.query.pairs import grain_gaps
from steerdex.query.shortlist import scan
from steerdex.store.records import GRAIN_LENGTH, ZOOMS, Column, Columns
from steerdex.store.segments import Segment
from steerdex.store.snapshot import Snapshot

COLOUR_WEIGHT = 0.8


class TolerantGaps(NamedTuple):
    """Of some rows. An outdated record has no tolerant signature, and its values mean nothing."""

    known: np.ndarray
    grain: np.ndarray  # (examples, rows): d² at the zooms that agree best
    colour: np.ndarray  # (examples, rows): d² times its weight
    vectors: np.ndarray  # the grain over all zooms, then the colour. Each part has length 1.

    def pick(self, which: np.ndarray) -> "TolerantGaps":
        parts = (
            self.known[which],
            self.grain[:, which],
            self.colour[:, which],
            self.vectors[which],
        )
        return TolerantGaps(*parts)


class TolerantSignatures:
    def __init__(self, snapshot: Snapshot, examples: Sequence[Columns], *, luma_only: bool) -> None:
        self._snapshot = snapshot
        self.colour_weight = 0 if luma_only else COLOUR_WEIGHT
        self._zooms = np.stack([it[Column.ZOOMS]["grain"][0] for it in examples])
        self._signatures = np.stack([it[Column.TOLERANT]["signature"][0] for it in examples])

    @property
    def own_vectors(self) -> np.ndarray:
        return _unit_parts(self._signatures)

    def scans(self) -> list[np.ndarray]:
        """For each example, every row's score."""

        def read(segment: Segment) -> np.ndarray | None:
            is_there = segment.has(Column.TOLERANT)
            return segment.column(Column.TOLERANT)["signature"] if is_there else None

        probes = self._signatures.copy()
        probes[:, GRAIN_LENGTH:] = np.rint(probes[:, GRAIN_LENGTH:] * self.colour_weight)
        several, name = len(probes) > 1, Column.TOLERANT
        return [scan(self._snapshot, name, read, it[None], lasting=several) for it in probes]

    def gaps(self, rows: np.ndarray) -> TolerantGaps:
        known = self._snapshot.has(Column.TOLERANT, rows)
        signatures = np.ones((len(rows), self._signatures.shape[1]), np.int8)
        zooms = np.zeros((len(rows), ZOOMS, GRAIN_LENGTH), np.float32)
        signatures[known] = self._snapshot.take(Column.TOLERANT, rows[known])["signature"]
        zooms[known] = self._snapshot.take(Column.ZOOMS, rows[known])["grain"]
        return self._compare(known, signatures, zooms)

    def gaps_to(self, record: Columns) -> TolerantGaps:
        """For a record that is not stored."""
        signatures, zooms = record[Column.TOLERANT]["signature"], record[Column.ZOOMS]["grain"]
        return self._compare(np.ones(len(zooms), bool), signatures, zooms.astype(np.float32))

    def _compare(
        self, known: np.ndarray, signatures: np.ndarray, zooms: np.ndarray
    ) -> TolerantGaps:
        # As many small products: one large one would wake BLAS's threads, which then spin.
        products = zooms @ self._zooms.astype(np.float32).swapaxes(1, 2)[:, None]
        grain = grain_gaps(products.reshape(len(products), -1, ZOOMS**2))
        vectors = _unit_parts(signatures)
        colours = np.einsum(
            "ei,ci->ec", self.own_vectors[:, GRAIN_LENGTH:], vectors[:, GRAIN_LENGTH:]
        )
        colour = np.maximum(2 - 2 * colours, 0)
        return TolerantGaps(known, grain, self.colour_weight * colour, vectors)


def _unit_parts(signatures: np.ndarray) -> np.ndarray:
    return np.hstack([unit_vectors(it) for it in np.hsplit(signatures, [GRAIN_LENGTH])])
