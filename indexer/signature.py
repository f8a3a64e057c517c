"""A signature: a descriptor projected by the collection's fit, as 128 bytes of length 127."""

from dataclasses import dataclass

import numpy as np

from steerdex.indexer.kernels import library
from steerdex.indexer.maps import LUMA_ENTRIES
from steerdex.native.threads import in_parallel
from steerdex.store.errors import FormatError
from steerdex.store.files import MappedFile
from steerdex.store.fits import COLOUR, LUMA, read_projection
from steerdex.store.lazy import lazy_property
from steerdex.store.records import ENTRIES, SIGNATURE_LENGTH

SPACES = {COLOUR: ENTRIES, LUMA: LUMA_ENTRIES}  # how many leading entries each one sees

_ROWS_PER_TASK = 512


@dataclass(frozen=True)
class Projection:
    mean: np.ndarray  # float32 (entries,)
    axes: np.ndarray  # float16 (entries, SIGNATURE_LENGTH), with the last column zero

    @staticmethod
    def read(file: MappedFile, space: str) -> "Projection":
        mean, axes = read_projection(file, space)
        if len(mean) != SPACES[space]:
            raise FormatError(
                f"{file.path} fits another descriptor; add the pictures to a new index"
            )
        return Projection(mean, axes)

    @lazy_property
    def _wide_axes(self) -> np.ndarray:
        return self.axes.astype(np.float32)

    def signatures(self, descriptors: np.ndarray) -> np.ndarray:
        """int8 (n, SIGNATURE_LENGTH) for rows of the "descriptors" column."""
        out = np.empty((len(descriptors), SIGNATURE_LENGTH), np.int8)
        fit = len(self.mean), self.mean, self._wide_axes

        def project(start: int) -> None:
            rows = descriptors["descriptor"][start : start + _ROWS_PER_TASK]
            library.project(rows, len(rows), *fit, out[start:])

        in_parallel(project, range(0, len(descriptors), _ROWS_PER_TASK))
        return out


def unit_vectors(signatures: np.ndarray) -> np.ndarray:
    """int8 signatures as float32 of length 1, which rounding had left them a little off."""
    vectors = signatures.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors
