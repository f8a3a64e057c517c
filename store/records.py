"""What is stored about one picture, window or tile: a record, in columns.

A batch of records is one array per column. The columns are split by who reads them, so that a
search touches the trees of its candidates and nothing else of theirs.
"""

from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from steerdex.store.settings import Settings

RECORD_VERSION = 2  # raising it has `update` describe every picture again

SIDE = 128  # pixels: a thumbnail's longer side, and the square that a picture is described from
MOMENT_LEVELS = 2
ORIENTATIONS = 4  # of the moments

ENTRIES = 1333  # of a descriptor. indexer/maps.py says what they are.
DESCRIPTOR_UNIT = 1 / 512  # of an int16 entry: a range of ±64, and far below any real difference
SIGNATURE_LENGTH = 128

GRID = 32  # the side of a miniature's luma
TINT_GRID = 8  # the side of a miniature's chroma
CODE_LENGTH = 64

ZOOMS = 4  # half an octave apart, at each of which a picture's grain is described
GRAIN_LENGTH = 112  # of a tolerant signature's 128 entries. The others are colour.
LANDMARKS = 224  # at most, in a record
LEAF_SEED = 0x9E3779B9  # in each checksum of a landmark tree, so that zeros never pass

LEAF = 16  # points in a leaf of a KD-tree: one vector
DIMENSIONS = 6  # of a neighborhood

Columns = dict[str, np.ndarray]


class Column(StrEnum):
    """A dataset with a row per record: its name, then its fields. docs/format.md explains them."""

    KEYS = "keys", ("content", "u1", 16), ("box", "<i4", 4), ("size", "<i4", 2)
    CODES = "codes", ("code", "i1", CODE_LENGTH)
    MOMENTS = "moments", ("moments", "<f4", (MOMENT_LEVELS, 3, ORIENTATIONS, 2))
    MINIATURES = (
        "miniatures",
        ("luma", "u1", (GRID, GRID)),
        ("tint", "i1", (2, TINT_GRID, TINT_GRID)),
    )
    DESCRIPTORS = "descriptors", ("descriptor", "<i2", ENTRIES)
    HALVES = "halves", ("scale", "<f4"), ("halves", "i1", (2, ENTRIES)), ("unused", "i1", 2)
    TREES = "trees"  # its fields depend on the settings
    TOLERANT = "tolerant", ("signature", "i1", SIGNATURE_LENGTH)
    ZOOMS = "zooms", ("grain", "i1", (ZOOMS, GRAIN_LENGTH))
    LANDMARKS = "landmarks", ("codes", "<i8", LANDMARKS), ("places", "u1", (LANDMARKS, 4))
    PAGES = "pages", ("page", "<i4")  # from 1, or 0 where a file stands for one picture

    fields: list[Any]

    def __new__(cls, name: str, *fields: Any) -> "Column":
        column = str.__new__(cls, name)
        column._value_, column.fields = name, list(fields)
        return column


class Box(NamedTuple):
    """A rectangle in the pixels of the upright original."""

    x: int
    y: int
    width: int
    height: int


@cache
def points_per_band(settings: Settings) -> np.ndarray:
    """How many neighborhoods each band of each level keeps. A point needs one neighbour."""
    sides = [-(-settings.size // 2**level) for level in range(settings.levels)]
    return np.array([max(2, round(side**2 * settings.fraction)) for side in sides], np.int32)


@cache
def column_types(settings: Settings) -> dict[str, np.dtype]:
    """The type of one row of each column, as records are made now."""
    per_level = 3 * settings.orientations
    leaves = per_level * int((-(-points_per_band(settings) // LEAF)).sum())
    trees = [
        ("steps", "<f4", (settings.levels * per_level,)),
        ("bounds", "i1", (leaves, 2, DIMENSIONS)),
        ("points", "i1", (leaves, DIMENSIONS, LEAF)),
    ]
    return {it: np.dtype(trees if it is Column.TREES else it.fields) for it in Column}


def empty_columns(settings: Settings, count: int) -> Columns:
    return {name: np.zeros(count, kind) for name, kind in column_types(settings).items()}


def descriptors_of(rows: np.ndarray) -> np.ndarray:
    """Rows of the "descriptors" column as float32, of shape (n, ENTRIES)."""
    return rows["descriptor"] * np.float32(DESCRIPTOR_UNIT)


def halves_of(rows: np.ndarray) -> np.ndarray:
    """Rows of the "halves" column as float32, of shape (2n, ENTRIES)."""
    halves = rows["halves"].astype(np.float32)
    halves *= rows["scale"][:, None, None]
    return halves.reshape(-1, ENTRIES)
