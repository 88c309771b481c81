"""Run the kernels on a chunk of datasets, a slice of time at a time."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pente.model.datasets import count_held_out
from pente.model.jobs import Spec
from pente.model.layout import Floats, Integers, zeroed
from pente.model.records import ESTIMATES, HISTORY_HEAD, Slice, history_width
from pente.options import MAX_HISTORY
from worker.descent import checkpoints, request, stages
from worker.descent.progress import describe
from worker.descent.state import (
    DESCEND,
    MERGE_ONE,
    READ_ALL,
    READ_ONE,
    SHARE_OUT,
    START,
    State,
)

# Given a row's number, returns the block that holds it (an input to a row: the features, y, any
# weight, any cluster's code) and the number of that block's first row. A dataset that spans blocks
# must be cut at multiples of `records.TILE` rows.
BlockReader = Callable[[int], tuple[Floats, int]]

_BUDGET = 2_000_000  # nanoseconds of work between looks at the clock
_SHARED_AT_ONCE = 64  # segments, whose sums wait in the store until all are there
_NO_BLOCK = np.frombuffer(b"").reshape(0, 0)


class _Memory(threading.local):
    def __init__(self) -> None:
        self.array = zeroed(State)
        # Each look at a field of so large a record takes a while.
        self.state = state = self.array[0]
        self.progress, self.descent = state["progress"], state["descent"]
        self.request, self.history = state["request"], self.descent["history"]


_memory = _Memory()


@dataclass(frozen=True, slots=True)
class Work:
    """A chunk's datasets: number i is rows `offsets[i]` to `offsets[i + 1]`, all finite."""

    spec: Spec
    offsets: Integers
    read_block: BlockReader
    # How many of each dataset's last rows are not fitted. With none, `holdout`'s fraction decides.
    held_out: Integers | None = None
    done: int = 0  # how many of the datasets have their results already
    may_share: bool = False  # whether a slice may end by naming `segments` to be read apart


class _Run:
    """This thread's state, set to a chunk's checkpoint, with room for what the kernels write."""

    def __init__(self, work: Work, checkpoint: bytes) -> None:
        spec, datasets = work.spec, len(work.offsets) - 1
        self.work, self.memory, self.side = work, _memory.array, spec.model_width + HISTORY_HEAD
        self.state, self.progress = _memory.state, _memory.progress
        request.fill(_memory.request, spec)
        self.is_resumed = checkpoints.restore(self.memory, self.side, checkpoint)
        if not self.is_resumed:
            self.progress["dataset"], self.progress["stage"] = work.done, START
        self.state["is_tile_whole"], _memory.history["rows_written"] = False, 0
        result, model = spec.result_dtype, spec.model_dtype
        # NumPy is slow to make or reinterpret records, so these begin as plain numbers.
        words = np.zeros((datasets, result.itemsize // 8))
        models = np.zeros((datasets, model.itemsize // 8 // spec.model_width, spec.model_width))
        self.results, self.models = np.frombuffer(words, result), np.frombuffer(models, model)
        assert result.fields is not None
        first, last = (result.fields[name][1] // 8 for name in ("estimates", "baselines"))
        estimates = words[:, first:last].reshape(datasets, len(ESTIMATES), -1)
        self.history = np.empty((MAX_HISTORY * (spec.kind == "fit"), history_width(spec.columns)))
        self._outputs = self.results["summary"], estimates, words[:, last:], models, self.history
        self._rows = work.offsets, _held_out(work)
        self.block, self._first_row = _NO_BLOCK, 0

    def advance(self, role: int) -> int:
        self.state["role"] = role
        return stages.advance(
            self.memory, self.block, self._first_row, *self._rows, *self._outputs, _BUDGET
        )

    def fetch(self, row: int) -> None:
        self.block, self._first_row = self.work.read_block(row)


def run_slice(
    work: Work, checkpoint: bytes = b"", seconds: float = math.inf, sums: Iterable[bytes] = ()
) -> Slice:
    """Work on from `checkpoint` until the chunk is finished or about `seconds` have passed.

    `sums` are what `read_segments` gave for the segments that the last slice named, in order.
    """
    run = _Run(work, checkpoint)
    progress, descent = run.progress, _memory.descent
    first, role = int(progress["dataset"]), SHARE_OUT if work.may_share else READ_ALL
    for segment in sums if run.is_resumed else ():
        if not checkpoints.restore_segment(run.memory, run.side, segment):
            role = READ_ALL  # a worker of another release was asked, and could not help
            break
        run.advance(MERGE_ONE)
    now = time.perf_counter()
    deadline = now + seconds
    while True:
        descending = progress["dataset"] if progress["stage"] >= DESCEND else -1
        outcome = run.advance(role)
        if outcome in (stages.FINISHED, stages.SHAREABLE):
            break
        before, now = now, time.perf_counter()
        if progress["dataset"] == descending:
            descent["seconds"] += now - before
        # A slice that has read no block yet must not end for want of one, or it would never start.
        if now >= deadline and (outcome == stages.PAUSED or run.block.size):
            break
        if outcome != stages.PAUSED:
            run.fetch(outcome)

    done, is_finished = slice(first, int(progress["dataset"])), outcome == stages.FINISHED
    return Slice(
        run.results[done],
        run.models[done],
        run.history[: _memory.history["rows_written"]],
        b"" if is_finished else checkpoints.save(run.memory, run.side),
        {} if is_finished else describe(run.state),
        restarted=bool(checkpoint) and not run.is_resumed,
        segments=_segments_left(progress) if outcome == stages.SHAREABLE else range(0),
    )


def read_segments(work: Work, checkpoint: bytes, numbers: range) -> dict[int, bytes]:
    """The sums of some of the segments that the slice with this checkpoint named, by number."""
    run, sums = _Run(work, checkpoint), dict.fromkeys(numbers, b"")
    for number in numbers if run.is_resumed else ():
        run.progress["cursor"] = number * run.progress["segment_rows"]
        while (outcome := run.advance(READ_ONE)) != stages.SEGMENT_READ:
            if outcome != stages.PAUSED:
                run.fetch(outcome)
        sums[number] = checkpoints.save_segment(run.memory, run.side, number == 0)
    return sums


def _held_out(work: Work) -> Integers:
    if work.held_out is not None:
        return work.held_out
    return count_held_out(work.offsets[1:] - work.offsets[:-1], work.spec.options.holdout)


def _segments_left(progress: Any) -> range:
    size = int(progress["segment_rows"])
    return range(progress["cursor"] // size, -(-progress["rows"] // size))[:_SHARED_AT_ONCE]
