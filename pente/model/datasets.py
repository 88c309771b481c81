"""Many datasets as one set of columns, and how they are cut into chunks for the workers."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from pente.model.jobs import Labels, Spec
from pente.model.layout import Flags, Floats, Integers
from pente.model.records import history_width
from pente.model.stored import Run
from pente.options import MAX_HISTORY

SAMPLE_ROWS = 1000
_CHUNK_RESULT_BYTES = 2**21
_CHUNKS_PER_SLOT = 4
_LEAST_CHUNK_COST = 4e6  # nanoseconds: a smaller chunk would cost more to hand out than to fit


@dataclass(frozen=True, slots=True)
class Datasets:
    """Dataset i is rows `offsets[i]` to `offsets[i + 1]` of the columns.

    Those are the features, y, any weights, then any clusters' codes. A dataset that is in `errors`
    has no rows.
    """

    columns: list[Floats]
    offsets: Integers
    keys: list[str]
    rows_dropped: Integers
    errors: dict[int, dict[str, str]] = field(default_factory=dict)
    # Each row's place in its source: its line, its sheet's row, or its index in the JSON as sent.
    # None if that is just its position in its dataset.
    places: Integers | None = None
    # How many of each dataset's last rows are not fitted. None leaves it to `holdout`'s fraction.
    held_out: Integers | None = None
    # By dataset, how many rows were dropped for each transform that is undefined in them.
    undefined: dict[int, dict[str, int]] = field(default_factory=dict)
    runs: list[Run] | None = None  # the rows and their places, if in storage and not in `columns`
    is_borrowed: bool = False  # whether those are a stored dataset's own


@dataclass(frozen=True, slots=True)
class Chunk:
    """The datasets that one worker takes together: several in one block, or one in many."""

    columns: list[Floats]
    offsets: Integers
    labels: Labels
    places: Integers | None
    held_out: Integers | None  # None if every row is fitted

    def blocks(self, block_rows: int) -> Iterator[Floats]:
        for start in range(0, self.offsets[-1], block_rows):
            yield np.array([column[start : start + block_rows] for column in self.columns])

    def sample(self) -> Floats | None:
        """The rows kept for plots. None if the datasets are so short that their block will do."""
        if (self.offsets[1:] - self.offsets[:-1]).max() <= SAMPLE_ROWS:
            return None
        picks = sample_rows(self.offsets[:-1], count_fitted(self.offsets, self.held_out))
        return np.array([column[picks] for column in self.columns])


def offsets_of(lengths: Integers | Flags | list[int]) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def count_held_out(rows: Integers, holdout: float | str | None) -> Integers:
    """How many rows a fraction takes from each dataset. 7% of 100 is 7, whatever 0.07 rounds to."""
    if not isinstance(holdout, float):
        return np.zeros(len(rows), np.int64)
    return np.ceil(rows * holdout * (1 - 1e-14)).astype(np.int64)


def count_fitted(offsets: Integers, held_out: Integers | None) -> Integers:
    rows = offsets[1:] - offsets[:-1]
    return rows if held_out is None else rows - held_out


def sample_offsets(fitted_rows: Integers) -> Integers:
    return offsets_of(np.minimum(fitted_rows, SAMPLE_ROWS))


def sample_rows(first_rows: Integers, fitted_rows: Integers) -> Integers:
    """Which rows of these datasets are kept for plots: one from each stretch of the fitted ones."""
    starts = sample_offsets(fitted_rows)
    kept = np.diff(starts)
    owner = np.repeat(np.arange(len(kept)), kept)
    place = np.arange(starts[-1]) - starts[owner]
    low, high = (n * fitted_rows[owner] // kept[owner] for n in (place, place + 1))
    # An irrational step through the stretches, so that periodic data is not sampled in phase.
    return first_rows[owner] + low + (place * 0.6180339887 % 1 * (high - low)).astype(int)


def _result_bytes(spec: Spec) -> int:
    return spec.result_dtype.itemsize + spec.model_dtype.itemsize


def room_for_results(spec: Spec, datasets: int) -> int:
    """Bytes that a job's results and history will take."""
    history = 8 * MAX_HISTORY * history_width(spec.columns) if spec.kind == "fit" else 0
    return datasets * _result_bytes(spec) + history


def cut(datasets: Datasets, spec: Spec, slots: int) -> list[Chunk]:
    """Cut into chunks of bounded size, enough for so many slots if there is that much work."""
    offsets, count = datasets.offsets, len(datasets.keys)
    edges = [0, 1] if count == 1 else _edges(datasets, spec, max(slots, 1))
    errors, undefined = (_by_chunk(notes, edges) for notes in (datasets.errors, datasets.undefined))
    held_out = datasets.held_out
    if held_out is None and spec.options.holdout is not None:
        held_out = count_held_out(np.diff(offsets), spec.options.holdout)
    chunks = []
    for number, (first, last) in enumerate(pairwise(edges)):
        labels = Labels(
            datasets.keys[first:last],
            datasets.rows_dropped[first:last].tolist(),
            errors[number],
            undefined[number],
        )
        rows = slice(offsets[first], offsets[last])
        chunks.append(
            Chunk(
                [column[rows] for column in datasets.columns],
                offsets[first : last + 1] - offsets[first],
                labels,
                None if datasets.places is None else datasets.places[rows],
                None if held_out is None else held_out[first:last].astype(np.int64),
            )
        )
    return chunks


def _by_chunk(notes: dict[int, Any], edges: list[int]) -> list[dict[str, Any]]:
    """Notes on some datasets, by their chunk and then their position in it."""
    chunks: list[dict[str, Any]] = [{} for _ in edges[1:]]
    for number in sorted(notes):
        chunk = bisect_right(edges, number) - 1
        chunks[chunk][str(number - edges[chunk])] = notes[number]
    return chunks


def _count_chunks(cost: float, slots: int) -> int:
    """The same number for each slot, so that all end together."""
    count = min(round(cost / _LEAST_CHUNK_COST), _CHUNKS_PER_SLOT * max(slots, 4))
    return count // slots * slots or max(count, 1)


def _edges(datasets: Datasets, spec: Spec, slots: int) -> list[int]:
    offsets, count, width = datasets.offsets, len(datasets.keys), spec.columns + 1
    most_rows = spec.block_rows if datasets.runs is None else spec.storage_block_rows
    steps = width if spec.options.method == "conjugate_gradient" else spec.options.max_iterations
    each = 1000 + width**3 / 2 + steps * (30 + width**2 / 2)
    cost = np.arange(count + 1) * each + offsets * (4 * width + width**2 / 32)
    chunk_cost = cost[-1] / _count_chunks(cost[-1], slots)
    most = _CHUNK_RESULT_BYTES // _result_bytes(spec)
    edges = [0]
    while (first := edges[-1]) < count:
        by_rows = offsets.searchsorted(offsets[first] + most_rows, "right") - 1
        by_cost = cost.searchsorted(cost[first] + chunk_cost * 0.999999)
        edges.append(int(max(min(by_rows, by_cost, first + most), first + 1)))
    return edges
