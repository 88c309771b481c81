"""Where each row stood in its source, such as its line, packed to take little room.

Places mostly go up in even steps, so only the rows at which a run begins or ends are kept: their
numbers, then their places. If that would save nothing, every row's place is kept instead.
"""

import numpy as np

from pente.model.layout import Integers


def pack(places: Integers) -> Integers:
    steps = np.diff(places)
    turns = np.flatnonzero(steps[1:] != steps[:-1]) + 1
    if 2 * (len(turns) + 2) >= len(places):
        return places.astype(np.int64)
    ends = np.concatenate([[0], turns, [len(places) - 1]])
    return np.concatenate([ends, places[ends]], dtype=np.int64)


def look_up(packed: Integers, row_count: int, rows: Integers) -> Integers:
    """The places of these rows, out of the `row_count` whose places were packed."""
    if len(packed) == row_count:
        return packed[rows]
    ends, places = packed.reshape(2, -1)
    run = ends[:-1].searchsorted(rows, "right") - 1
    step = (places[run + 1] - places[run]) // (ends[run + 1] - ends[run])
    return places[run] + step * (rows - ends[run])
