"""The search's compiled loops. Its modules import numba, and are imported only to be compiled."""

from steerdex.indexer import local
from steerdex.native.library import Library
from steerdex.store import records

library = Library(__name__, __file__, constants=(records, local))

CELL = 4  # pixels of a thumbnail. A block is 2 x 2 cells, and the blocks overlap.
# What a block is found to be. One that is plain in both pictures says nothing. A doubtful one
# differs in its tone, or in detail so faint that blur or noise may be the cause.
OUTSIDE, DIFFERING, DOUBTFUL, PLAIN, ALIKE = -3, -2, -1, 0, 2
MOST_CORNERS = 8  # of what two rectangles share
