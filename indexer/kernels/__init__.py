"""The indexer's compiled loops. Its modules import numba, and are imported only to be compiled."""

from steerdex.native.library import Library
from steerdex.store import records

library = Library(__name__, __file__, constants=records)

# The number of the first map of each kind.
BRIGHTNESS, MAGNITUDES, PHASES, SKEWNESS = 0, 1, 21, 25
RANKS, RIDGES, ALIGNMENTS, SPARSITIES = 26, 30, 38, 41
YCBCR, CHROMATICITY, CHROMA_MAGNITUDES, CHROMA_COUPLINGS, STEPS = (
    records.LUMA_MAPS + first for first in (0, 3, 5, 13, 19)
)
