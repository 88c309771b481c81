"""Carry each dataset of a chunk through its stages, pausing wherever the budget runs out.

A pause falls between two tiles or two steps, and tiles are counted from a dataset's first row, so
the arithmetic is the same however the work is batched or sliced.
"""

import math

from numba import from_dtype, types

from pente.model.figures import SUMMARY
from pente.model.layout import Floats, Integers, Records, dtype_of
from pente.model.records import REJECTED
from worker.descent import models, reading, report, search_stage, transitions
from worker.descent.jit import entry_point, inlined
from worker.descent.linalg.instructions import prefetch
from worker.descent.solvers import driver
from worker.descent.solvers.stopping import GO_ON
from worker.descent.state import (
    DESCEND,
    MERGE_ONE,
    RANGES,
    READ_ONE,
    REPORT,
    SEARCH,
    SHARE_OUT,
    START,
    State,
)

PAUSED, FINISHED, SHAREABLE, SEGMENT_READ = -1, -2, -3, -4

_SUMMARY_WORDS = SUMMARY.itemsize // 8


@inlined
def _prefetch_outputs(estimates: Floats, model: Floats) -> None:
    """Or a small fit would end by waiting for memory. A summary lies just before its estimates."""
    for word in range(0, _SUMMARY_WORDS + 16, 8):
        prefetch(estimates, word - _SUMMARY_WORDS)
        prefetch(model, word)


@entry_point(
    types.int64(
        from_dtype(dtype_of(State))[::1],
        types.Array(types.float64, 2, "C", readonly=True),
        types.int64,
        types.Array(types.int64, 1, "C", readonly=True),
        types.Array(types.int64, 1, "C", readonly=True),
        from_dtype(SUMMARY)[:],
        types.float64[:, :, :],
        types.float64[:, :],
        types.float64[:, :, ::1],
        types.float64[:, ::1],
        types.int64,
    )
)
def advance(
    memory: Records,
    block: Floats,
    first_row: int,
    offsets: Integers,
    held_out: Integers,
    summaries: Records,
    estimates: Floats,
    baselines: Floats,
    predictors: Floats,
    history: Floats,
    budget: int,
) -> int:
    """Work for about `budget` nanoseconds, by a count of operations.

    Return the first row of a tile that is needed and not all in `block`, or else why it stopped.
    """
    state: State = memory[0]
    progress, width = state.progress, estimates.shape[2]
    step_cost = 30 + width**2 // 2
    while progress.dataset < len(offsets) - 1:
        dataset, stage, outcome = progress.dataset, progress.stage, search_stage.GO_ON
        if budget <= 0:
            return PAUSED
        if stage == START:
            progress.held_out, progress.passes_done = held_out[dataset], 0
            progress.rows = offsets[dataset + 1] - offsets[dataset] - progress.held_out
            progress.estimated_iterations = progress.best_rate = progress.best_iterations = math.nan
            state.is_tile_whole = state.has_sandwich = False
            has_ended = progress.rows >= max(state.request.folds, 1)
            if not has_ended:
                summaries[dataset].outcome = REJECTED
                progress.dataset += 1
            budget -= 2000
            _prefetch_outputs(estimates[dataset, 0], predictors[dataset, 0])
        elif stage == REPORT:
            report.write(summaries[dataset], estimates[dataset], baselines[dataset], state)
            models.write(predictors[dataset], state)
            progress.dataset, progress.stage, has_ended = dataset + 1, START, False
        elif stage == SEARCH:
            is_new_factor = state.search.place == 0 or math.isnan(state.request.l2)
            budget -= step_cost * (8 + width * is_new_factor)
            outcome = search_stage.take_step(state)
            has_ended = outcome != search_stage.GO_ON
        elif stage == DESCEND:
            steps = driver.descend(
                state.descent, 1 + budget // step_cost, state.request, state.factor, state.scaling,
                state.penalty, state.yardsticks, history, state.scratch,
            )  # fmt: skip
            budget -= step_cost * (1 + steps)
            has_ended = state.descent.verdict != GO_ON
        else:
            rows_left = progress.end_row - progress.cursor
            if state.role == MERGE_ONE:  # whose sums another worker has found
                progress.cursor += min(progress.segment_rows, rows_left)
                budget = 0
            else:
                is_shareable = rows_left > progress.segment_rows and state.role == SHARE_OUT
                if is_shareable and reading.is_between_segments(progress):
                    return SHAREABLE
                start = offsets[dataset] + progress.cursor - first_row
                if start < 0 or start + reading.rows_in_next_tile(progress) > block.shape[1]:
                    return int(first_row + start)
                row_cost = width if stage == RANGES else 3 * width + step_cost // 16
                budget -= row_cost * reading.read_tile(state, block, start)
            if reading.is_between_segments(progress):
                if state.role == READ_ONE:
                    return SEGMENT_READ
                reading.merge_segment(state)
            has_ended = progress.cursor == progress.end_row
            progress.passes_done += has_ended
            budget -= has_ended * width * step_cost // 4
        if has_ended:
            progress.stage = transitions.following(state, outcome, history)
            reading.prepare_pass(state)
    return FINISHED
