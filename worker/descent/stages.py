"""Carry each dataset of a chunk through its stages, pausing wherever the budget runs out.

A pause falls between two tiles or two steps, and tiles are counted from a dataset's first row, so
the arithmetic is the same however the work is batched or sliced.
"""

import math

from numba import from_dtype, types

from pente.model.figures import SUMMARY
from pente.model.layout import Floats, Integers, Records, dtype_of
from pente.model.records import REJECTED
from worker.descent import (
    factor,
    models,
    outliers,
    penalty,
    reading,
    report,
    sandwich,
    scaling,
    statistics,
    units,
    yardsticks,
)
from worker.descent.jit import entry_point, spliced
from worker.descent.linalg import student
from worker.descent.linalg.arithmetic import add_multiple, copy_point, norm
from worker.descent.passes import residuals, scores
from worker.descent.request import CLASSICAL, HAC
from worker.descent.solvers import coordinates, driver, exact, spectrum
from worker.descent.solvers.stopping import END_CYCLE, GO_ON
from worker.descent.state import (
    DESCEND,
    GRAM,
    HOLDOUT,
    MERGE_ONE,
    RANGES,
    READ_ONE,
    REANCHOR,
    REFINE,
    SCORES,
    SHARE_OUT,
    START,
    TRIANGLE,
    VERIFY,
    State,
)

PAUSED, FINISHED, SHAREABLE, SEGMENT_READ = -1, -2, -3, -4
_SOLVED = -1  # in place of a stage

# The largest variance inflation at which Cholesky's factor is used: it then keeps 12 digits.
_MAX_INFLATION = 1e4


@spliced
def _after_ranges(state: State) -> int:
    scaling.choose(state.scaling, state.request, state.total.ranges)
    penalty.choose(state.penalty, state.scaling, state.request.l2)
    return GRAM


@spliced
def _after_reduction(state: State) -> int:
    reduction, columns, found = state.total.reduction, state.scaling, state.factor
    if reduction.is_triangle:
        factor.from_triangle(found, reduction, columns, state.penalty, state.scratch)
    elif not factor.from_gram(found, reduction, columns, state.penalty) <= _MAX_INFLATION:
        add_multiple(columns.centre, 1.0, found.mean, columns.parameters + 1)
        state.is_tile_whole = False
        return TRIANGLE
    yardsticks.measure(state.yardsticks, found, columns, state.total.ranges, state.scratch.point)
    exact.solve(state.exact, found)
    copy_point(state.probe, state.exact.point, found.parameters)
    return REFINE


@spliced
def _after_refinement(state: State) -> int:
    sizes, solution, found = state.yardsticks, state.exact, state.factor
    is_done = exact.refine(
        solution, sizes, state.total.residuals, found, state.penalty, state.progress.rows,
        state.scratch,
    )  # fmt: skip
    copy_point(state.probe, solution.point, found.parameters)
    if not is_done:
        return REFINE
    sizes.dwarfs_rows = outliers.dwarfs_rows(state.total.crowds, state.scaling, found)
    if solution.is_resolved and not sizes.is_perfect:
        return _SOLVED
    # The residuals are next to nothing beside the whole dataset. They may not be for each row.
    units.uncentre(state.probe, state.scratch.point, state.scaling)
    return VERIFY


@spliced
def _after_solution(state: State) -> int:
    """The exact solution is final. Begin the pass for robust errors, if they have a meaning."""
    request, found = state.request, state.factor
    if found.rank < found.parameters:
        state.exact.is_resolved &= not outliers.hides_rows(state.total.crowds, state.scaling, found)
    copy_point(state.probe, state.exact.point, found.parameters)
    state.has_sandwich = request.standard_errors != CLASSICAL and statistics.noise(state) > 0
    if not state.has_sandwich:
        return HOLDOUT
    highest = int(state.total.ranges.highest_cluster)
    sandwich.begin(state.sandwich, request, found, state.progress.rows, highest)
    return SCORES


@spliced
def _after_scores(state: State) -> int:
    robust, sums, found, rows = (
        state.sandwich,
        state.total.scores,
        state.factor,
        state.progress.rows,
    )
    clusters = scores.finish(sums, robust.sweep, found, rows, state.tile, state.scratch.lapack)
    state.is_tile_whole &= robust.sweep.kind < HAC
    if sandwich.add_sweep(robust, sums, clusters, found):
        return SCORES
    sandwich.finish(robust, found, state.scaling.first_slope, state.probe, rows, state.scratch)
    return HOLDOUT


@spliced
def _begin_holdout(state: State) -> None:
    intervals, freedom = state.intervals, float(statistics.test_freedom(state))
    intervals.residual_variance = statistics.residual_variance(state)
    intervals.critical_value = math.nan
    if statistics.noise(state) >= 0 and freedom > 0:
        intervals.critical_value = student.critical_value(freedom, state.request.confidence)


@spliced
def _begin_descent(state: State) -> None:
    descent, solution, found, columns = state.descent, state.exact, state.factor, state.scaling
    frame, scratch, count = descent.frame, state.scratch, found.parameters
    driver.begin(
        descent, state.request, state.progress.rows, found, columns, state.yardsticks, scratch
    )
    if found.rank < count:
        coordinates.shorten(solution.point, frame, found, columns, scratch)
    state.progress.estimated_iterations = math.nan
    if not math.isnan(descent.rates.learning_rate):
        remaining = scratch.vector
        coordinates.to_descent(remaining, solution.point, frame, columns, scratch.point)
        add_multiple(remaining, -1.0, descent.anchor.position, count)
        state.progress.estimated_iterations = spectrum.estimate_iterations(
            descent.rates, frame, descent.iterate.gradient_norm, descent.stopping.aim.threshold,
            norm(remaining, count),
        )  # fmt: skip


@spliced
def _after_pass(state: State) -> int:
    """Finish the pass that has just read its last row, and return the next stage."""
    stage = state.progress.stage
    if stage == RANGES:
        return _after_ranges(state)
    if stage in (GRAM, TRIANGLE):
        return _after_reduction(state)
    if stage == REANCHOR:
        downhill = state.scratch.vector
        residuals.finish(downhill, state.total.residuals, state.factor, state.penalty, state.probe)
        driver.reanchor(state.descent, downhill, state.factor, state.scaling, state.scratch)
        return DESCEND
    following = DESCEND
    if stage == REFINE:
        following = _after_refinement(state)
    elif stage == VERIFY:
        state.exact.is_resolved, following = state.total.misfits.count == 0, _SOLVED
    elif stage == SCORES:
        following = _after_scores(state)
    if following == _SOLVED:
        following = _after_solution(state)
    if following == HOLDOUT and state.progress.held_out:
        _begin_holdout(state)
    elif following in (HOLDOUT, DESCEND):
        _begin_descent(state)
        following = DESCEND
    return following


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

    Return the number of a row that is needed and not in `block`, or else why the work stopped.
    """
    state: State = memory[0]
    progress, descent = state.progress, state.descent
    width = estimates.shape[2]
    step_cost = 30 + width**2 // 2
    while progress.dataset < len(offsets) - 1:
        dataset, is_new_pass = progress.dataset, False
        if budget <= 0:
            return PAUSED
        if progress.stage == START:
            progress.held_out, progress.passes_done = held_out[dataset], 0
            progress.rows = offsets[dataset + 1] - offsets[dataset] - progress.held_out
            state.is_tile_whole = state.has_sandwich = False
            if progress.rows:
                progress.stage, is_new_pass = RANGES, True
            else:
                summaries[dataset].outcome = REJECTED
                progress.dataset += 1
            budget -= 2000 + width**3 // 2
        elif progress.stage == DESCEND:
            steps = driver.descend(
                descent, 1 + budget // step_cost, state.request, state.factor, state.scaling,
                state.yardsticks, history, state.scratch,
            )  # fmt: skip
            budget -= step_cost * (1 + steps)
            if descent.verdict == END_CYCLE:
                factor.reduce(state.probe, state.factor, descent.anchor.point)
                progress.stage, is_new_pass = REANCHOR, True
            elif descent.verdict != GO_ON:
                report.write(summaries[dataset], estimates[dataset], baselines[dataset], state)
                models.write(predictors[dataset], state)
                progress.dataset, progress.stage = dataset + 1, START
        else:
            rows_left = progress.end_row - progress.cursor
            if state.role == MERGE_ONE:  # whose sums another worker has found
                progress.cursor += min(progress.segment_rows, rows_left)
                budget = 0
            else:
                is_shareable = rows_left > progress.segment_rows and state.role == SHARE_OUT
                if is_shareable and reading.is_between_segments(progress):
                    return SHAREABLE
                row = offsets[dataset] + progress.cursor
                if not 0 <= row - first_row < block.shape[1]:
                    return int(row)
                row_cost = width if progress.stage == RANGES else 3 * width + step_cost // 16
                budget -= row_cost * reading.read_tile(state, block, row - first_row)
            if reading.is_between_segments(progress):
                if state.role == READ_ONE:
                    return SEGMENT_READ
                reading.merge_segment(state)
            if progress.cursor == progress.end_row:
                progress.passes_done += 1
                progress.stage, is_new_pass = _after_pass(state), True
        if is_new_pass:
            reading.prepare_pass(state)
    return FINISHED
