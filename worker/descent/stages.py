"""Carry each dataset of a chunk through its stages, pausing wherever the budget runs out.

A pause falls between two tiles or two steps, and tiles are counted from a dataset's first row, so
the arithmetic is the same however the work is batched or sliced.
"""

import math

from numba import from_dtype, types

from pente.model.records import REJECTED, SUMMARY, TILE, Floats, Integers, Records
from worker.descent import factor, report, tiles
from worker.descent.jit import entry_point, kernel
from worker.descent.linalg.arithmetic import fill
from worker.descent.passes import residuals
from worker.descent.solvers import driver, exact
from worker.descent.workspace import (
    DESCEND,
    LAYOUT,
    REANCHOR,
    REFINE,
    REPORT,
    START,
    SURVEY,
    TRIANGULATE,
    Workspace,
)

PAUSED, FINISHED = -1, -2


@kernel
def _start(w: Workspace) -> None:
    fill(w.lowest, math.inf, w.features + 1)
    fill(w.highest, -math.inf, w.features + 1)
    w.largest_weight = 0.0
    _begin_survey(w)


@kernel
def _begin_survey(w: Workspace) -> None:
    factor.clear_sums(w)
    w.stage, w.cursor, w.tile_ready, w.total_weight = SURVEY, 0, 0, 0.0


@kernel
def _read_tile(w: Workspace, block: Floats, start: int, count: int) -> None:
    if w.stage == SURVEY:
        tiles.widen_ranges(w, block, start, count)
        if w.cursor == 0:
            tiles.choose_scales(w)
            tiles.centre_on_first_rows(w, block, start, count)
    if not w.tile_ready:
        tiles.load(w, block, start, count)
        w.tile_ready = count == w.rows  # a dataset of one tile is loaded once
    if w.stage == SURVEY:
        factor.survey_tile(w, count)
    elif w.stage == TRIANGULATE:
        factor.triangulate_tile(w, count)
    else:
        residuals.residual_tile(w, count)


@kernel
def _end_pass(w: Workspace) -> None:
    if w.stage == REANCHOR:
        driver.reanchor(w)
        w.stage = DESCEND
    elif w.stage == REFINE:
        if exact.refine(w):
            driver.begin(w)
            w.stage = DESCEND
    elif w.stage == SURVEY and w.rows > TILE and not tiles.scales_hold(w):
        _begin_survey(w)  # with the ranges now known
    elif w.stage == SURVEY and not factor.factor_from_survey(w):
        factor.begin_triangle(w)
        w.stage, w.tile_ready = TRIANGULATE, 0
    else:
        if w.stage == TRIANGULATE:
            factor.factor_from_triangle(w)
        exact.solve(w)
        w.stage = REFINE


@entry_point(
    types.int64(
        from_dtype(LAYOUT)[::1],
        types.Array(types.float64, 2, "C", readonly=True),
        types.int64,
        types.Array(types.int64, 1, "C", readonly=True),
        from_dtype(SUMMARY)[:],
        types.float64[:, :, :],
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
    summaries: Records,
    estimates: Floats,
    models: Floats,
    history: Floats,
    budget: int,
) -> int:
    """Work for about `budget` nanoseconds, by a count of operations.

    Return `PAUSED`, `FINISHED`, or the number of a row that is needed and not in `block`.
    """
    w = memory[0]
    step_cost = 30 + w.parameters**2 // 2
    while w.dataset < len(offsets) - 1:
        if budget <= 0:
            return PAUSED
        if w.stage == START:
            w.rows = offsets[w.dataset + 1] - offsets[w.dataset]
            if w.rows:
                _start(w)
            else:
                summaries[w.dataset].outcome = REJECTED
                w.dataset += 1
            budget -= 2000 + w.parameters**3 // 2
        elif w.stage == DESCEND:
            budget -= step_cost * (1 + driver.descend(w, history, 1 + budget // step_cost))
        elif w.stage == REPORT:
            if w.history_density and w.last_recorded != w.iterations:
                driver.record(w, history)
            report.write(w, summaries[w.dataset], estimates[w.dataset], models[w.dataset])
            w.dataset += 1
            w.stage = START
        else:
            row = offsets[w.dataset] + w.cursor
            if not 0 <= row - first_row < block.shape[1]:
                return int(row)
            count = min(TILE, w.rows - w.cursor)
            _read_tile(w, block, row - first_row, count)
            budget -= count * (3 * w.parameters + step_cost // 16)
            w.cursor += count
            if w.cursor == w.rows:
                w.cursor = 0
                _end_pass(w)
    return FINISHED
