"""A column's cells as bytes: Arrow's IPC format, with each run of equal cells kept once."""

import io

import numpy as np
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.layout import Integers

_SHORTEST_RUNS = 4  # on average, for counting them to be worth while


def _run_starts(cells: pl.Series) -> Integers:
    changes = cells.ne_missing(cells.shift()).scatter(0, True)
    return changes.arg_true().to_numpy().astype(np.int64)


def encode(cells: pl.Series) -> memoryview:
    frame = cells.to_frame("cell")
    if not cells.dtype.is_float():  # whose 0 and -0 are equal, and spelt differently
        starts = _run_starts(cells)
        if _SHORTEST_RUNS * len(starts) <= len(cells):
            frame = frame[starts].with_columns(rows=np.diff(starts, append=len(cells)))
    stored = io.BytesIO()
    frame.write_ipc(stored, compression="lz4")
    return memoryview(stored.getvalue())


def decode(stored: memoryview) -> pl.Series:
    frame = pl.read_ipc(bytes(stored))
    if "rows" not in frame:
        return frame["cell"]
    numbers = np.arange(frame.height, dtype=np.uint32)
    return frame["cell"].gather(np.repeat(numbers, frame["rows"].to_numpy()))


def decode_runs(stored: memoryview) -> tuple[pl.Series, Integers]:
    """Each run's cell, and the row at which it starts."""
    frame = pl.read_ipc(bytes(stored))
    if "rows" in frame:
        return frame["cell"], offsets_of(frame["rows"].to_numpy())[:-1]
    starts = _run_starts(frame["cell"])
    return frame["cell"].gather(starts), starts
