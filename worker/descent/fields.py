"""The kinds of field in the kernels' records.

Vectors and matrices have room for the widest problem. A fit touches only their first rows and
columns, the rest never becomes resident, and a checkpoint holds only what was touched.
"""

from typing import Annotated

import numpy as np

from pente.model.layout import Flags, Floats, Integers, Record
from pente.model.records import PATH_LENGTH, TILE
from pente.model.terms import MAX_LEVELS, MAX_PARTS
from pente.options import MAX_COLUMNS, MAX_FOLDS, MAX_FOLDS_BY_COLUMNS

SIDE = MAX_COLUMNS + 4
TILE_STRIDE = TILE + 8  # so that a tile's columns do not share cache sets
TABLE_SIZE = 2**20

Vector = Annotated[Floats, np.dtype(("f8", (SIDE,)))]
Indices = Annotated[Integers, np.dtype(("i8", (SIDE,)))]
Marks = Annotated[Flags, np.dtype(("u1", (SIDE,)))]  # Numba has no array of bools in a record
ByPart = Annotated[Integers, np.dtype(("i2", (MAX_PARTS,)))]
ByLevel = Annotated[Flags, np.dtype(("u1", (MAX_LEVELS,)))]
LevelRanks = Annotated[Integers, np.dtype(("i2", (MAX_LEVELS,)))]
Matrix = Annotated[Floats, np.dtype(("f8", (SIDE, SIDE)))]
Table = Annotated[Floats, np.dtype(("f8", (TABLE_SIZE,)))]  # used up to its record's `table_size`
ByFold = Annotated[Floats, np.dtype(("f8", (MAX_FOLDS,)))]
Stack = Annotated[Floats, np.dtype(("f8", (MAX_FOLDS_BY_COLUMNS, SIDE)))]  # up to its `stack_rows`
PathRows = Annotated[Floats, np.dtype(("f8", (PATH_LENGTH, SIDE)))]
TileColumn = Annotated[Floats, np.dtype(("f8", (TILE_STRIDE,)))]
TileColumns = Annotated[Floats, np.dtype(("f8", (SIDE, TILE_STRIDE)))]


class Point(Record):
    """A vector of double-doubles: each entry is the unevaluated sum of its two parts."""

    high: Vector
    low: Vector
