"""A column's cells as bytes: Arrow's IPC format, with each run of equal cells kept once."""

import io

import numpy as np
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.layout import Integers

_SHORTEST_RUNS = 4  # on average, for counting them to be worth while


def _run_starts(cells: pl.Series) -> Integers:
    cells = cells.rechunk()
    return np.append(0, np.flatnonzero(cells[1:].ne_missing(cells[:-1]).to_numpy()) + 1)


def encode(cells: pl.Series) -> memoryview:
    stored = io.BytesIO()
    if not cells.dtype.is_float():  # whose 0 and -0 are equal, and spelt differently
        starts = _run_starts(cells)
        if _SHORTEST_RUNS * len(starts) <= len(cells):
            runs = pl.DataFrame({"cell": cells[starts], "rows": np.diff(starts, append=len(cells))})
            runs.write_ipc_stream(stored, compression="lz4")
            return memoryview(stored.getvalue())
    cells.to_frame("cell").write_ipc(stored, compression="lz4")
    return memoryview(stored.getvalue())


def _read(stored: memoryview) -> pl.DataFrame:
    """Arrow's file format is read in parallel. Its stream format takes less time to open."""
    body = bytes(stored)
    return (pl.read_ipc if body.startswith(b"ARROW1") else pl.read_ipc_stream)(body)


def decode(stored: memoryview) -> pl.Series:
    frame = _read(stored)
    if "rows" not in frame:
        return frame["cell"]
    numbers = np.arange(frame.height, dtype=np.uint32)
    return frame["cell"].gather(np.repeat(numbers, frame["rows"].to_numpy()))


def decode_runs(stored: memoryview) -> tuple[pl.Series, Integers]:
    """Each run's cell, and the row at which it starts."""
    frame = _read(stored)
    if "rows" in frame:
        return frame["cell"], offsets_of(frame["rows"].to_numpy())[:-1]
    starts = _run_starts(frame["cell"])
    return frame["cell"][starts], starts
