"""A job's inputs in storage: runs of float64 columns, in its own file or in a dataset's."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from pente.model.layout import Floats, Integers
from pente.model.records import TILE
from pente.model.stored import Run
from pente.store.storage.files import Draft, Storage

_RUN_VALUES = 2**21
_KEPT_BYTES = 2**28
_KEPT_RUNS = 200
_LONG_RUN_ROWS = 16 * TILE  # shorter runs cost less to copy together than to hand over one by one


def add_places(draft: Draft, places: Integers | Floats) -> int | None:
    """Write how far each place is from the first, unless they simply count up."""
    steps = places - places[0]
    is_counting = steps[-1] == len(steps) - 1 and (steps[1:] > steps[:-1]).all()
    return None if is_counting else draft.add(steps.astype(np.int64))[0]


def read_places(storage: Storage, run: Run, rows: Integers) -> Integers:
    """Where these of a run's rows stood in their source."""
    if run.steps is not None:
        rows = np.frombuffer(storage.read(run.file, [(run.steps, 8 * run.rows)])[0], np.int64)[rows]
    return rows + (run.first_place or 0)


def write(
    draft: Draft, columns: Sequence[Floats], places: Integers | Floats | None = None
) -> Iterator[Run]:
    most = _RUN_VALUES // len(columns) // TILE * TILE
    for start in range(0, len(columns[0]), most):
        pieces = [np.ascontiguousarray(column[start : start + most]) for column in columns]
        starts, first_place, steps = [draft.add(piece)[0] for piece in pieces], None, None
        if places is not None:
            first_place, steps = int(places[start]), add_places(draft, places[start : start + most])
        draft.end_batch()
        yield Run(draft.name, len(pieces[0]), starts, first_place, steps)


class _Recent(threading.local):
    """The runs that this thread read last. A fit passes over its rows several times."""

    def __init__(self) -> None:
        self.runs: OrderedDict[tuple[object, ...], Floats | list[Floats]] = OrderedDict()
        self.bytes = 0


_recent = _Recent()


def forget_recent() -> None:
    """Let go of what was read, so that a deleted file gives its space back."""
    _recent.runs.clear()
    _recent.bytes = 0


class Rows:
    """Runs that follow one another. Only a worker `keeps` what it reads, and must forget it."""

    def __init__(self, storage: Storage, runs: list[Run], *, keeps: bool = False) -> None:
        self.runs, self._storage, self._keeps = runs, storage, keeps
        self._edges = [0, *accumulate(run.rows for run in runs)]

    def block(self, start: int, end: int, row: int, most: int) -> tuple[Floats, int]:
        """A block with the tile at `row` of the chunk from `start` to `end`, and its first row.

        Those two count from the chunk's start. Only a chunk of one dataset has over `most` rows.
        Where a run's inputs lie side by side, the block is the file's own memory.
        """
        number = bisect_right(self._edges, start + row) - 1
        first, following = self._edges[number : number + 2]
        is_long = following - first > _LONG_RUN_ROWS
        if (following >= end or is_long) and _lies_together(self.runs[number]):
            tile_end = min(start + row + TILE, end)
            if tile_end <= following:
                return np.asarray(self._columns(number)), first - start
            return self.between(start + row, tile_end), row
        if end - start <= most:
            return self.between(start, end), 0
        return self.between(start + row, min(start + row // TILE * TILE + most, end)), row

    def between(self, start: int, end: int) -> Floats:
        block = np.empty((len(self.runs[0].starts), end - start))
        for number in range(
            bisect_right(self._edges, start) - 1, bisect_right(self._edges, end - 1)
        ):
            first, following = self._edges[number : number + 2]
            low, high = max(start, first), min(end, following)
            for target, column in zip(block, self._columns(number), strict=True):
                target[low - start : high - start] = column[low - first : high - first]
        return block

    def by_run(self) -> Iterator[Floats | list[Floats]]:
        """Each run's inputs."""
        return map(self._columns, range(len(self.runs)))

    def at(self, rows: Integers) -> Floats:
        """The inputs of these rows, which are in order."""
        pieces = [[column[some] for column in self._columns(n)] for n, some in self._split(rows)]
        return np.concatenate(pieces, axis=1) if pieces else self.between(0, 0)

    def places(self, rows: Integers) -> Integers:
        """Where these rows, which are in order, stood in their source."""
        found = [read_places(self._storage, self.runs[n], some) for n, some in self._split(rows)]
        return np.concatenate(found)

    def _split(self, rows: Integers) -> Iterator[tuple[int, Integers]]:
        bounds = rows.searchsorted(self._edges)
        for number in np.flatnonzero(np.diff(bounds)).tolist():
            yield number, rows[bounds[number] : bounds[number + 1]] - self._edges[number]

    def _columns(self, number: int) -> Floats | list[Floats]:
        run = self.runs[number]
        if not self._keeps:
            return self._read(run)
        key, kept = (run.file, *run.starts), _recent.runs
        if key not in kept:
            kept[key] = self._read(run)
            _recent.bytes += 8 * run.rows * len(run.starts)
            while len(kept) > _KEPT_RUNS or (_recent.bytes > _KEPT_BYTES and len(kept) > 1):
                _, oldest = kept.popitem(last=False)
                _recent.bytes -= len(oldest) * oldest[0].nbytes
        kept.move_to_end(key)
        return kept[key]

    def _read(self, run: Run) -> Floats | list[Floats]:
        size = 8 * run.rows
        if _lies_together(run):
            [whole] = self._storage.read(run.file, [(run.starts[0], size * len(run.starts))])
            return np.frombuffer(whole).reshape(-1, run.rows)
        extents = [(start, size) for start in run.starts]
        return [np.frombuffer(column) for column in self._storage.read(run.file, extents)]


def _lies_together(run: Run) -> bool:
    return all(later - start == 8 * run.rows for start, later in pairwise(run.starts))
