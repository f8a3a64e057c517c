"""Distances by the fitted signature, which tells apart pictures that were taken alike."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from steerdex.indexer.signature import Projection, unit_vectors
from steerdex.query.shortlist import scan
from steerdex.store.records import Column, Columns
from steerdex.store.segments import Segment
from steerdex.store.snapshot import Snapshot


class FittedSignatures:
    def __init__(self, snapshot: Snapshot, examples: Sequence[Columns], space: str) -> None:
        file = snapshot.fit_file
        assert file is not None
        projection = snapshot.cached(space, lambda: Projection.read(file, space))
        self._snapshot, self._space = snapshot, space
        self._probes = [projection.signatures(it[Column.DESCRIPTORS]) for it in examples]

    @property
    def own_vectors(self) -> np.ndarray:
        return unit_vectors(np.array([probes[0] for probes in self._probes]))

    def scans(self) -> list[np.ndarray]:
        """For each example, every row's score."""
        read = partial(Segment.signatures, space=self._space)
        several = len(self._probes) > 1
        return [scan(self._snapshot, self._space, read, it, lasting=several) for it in self._probes]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return unit_vectors(self._snapshot.signatures(self._space, rows))

    def gaps(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each example and vector, d² to the nearest variant, and which that is."""
        cosines = [np.einsum("vi,ci->vc", unit_vectors(it), vectors) for it in self._probes]
        gaps = np.array([2 - 2 * each.max(axis=0) for each in cosines], np.float64)
        return np.maximum(gaps, 0), np.array([each.argmax(axis=0) for each in cosines])
