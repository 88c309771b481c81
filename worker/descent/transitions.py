"""What follows each stage of a dataset. Each function returns the next stage."""

import math

from pente.model.layout import Floats
from worker.descent import (
    crossvalidation,
    factor,
    huber_stages,
    outliers,
    penalty,
    sandwich,
    scaling,
    search_stage,
    statistics,
    units,
    yardsticks,
)
from worker.descent.jit import kernel, spliced
from worker.descent.linalg import student
from worker.descent.linalg.arithmetic import add_multiple, copy_point, ldexp, norm
from worker.descent.passes import folds, residuals, scores, spreads
from worker.descent.request import CLASSICAL, HAC, HUBER
from worker.descent.solvers import active_set, coordinates, driver, exact, spectrum
from worker.descent.solvers.stopping import END_CYCLE
from worker.descent.state import (
    DESCEND,
    GRAM,
    HOLDOUT,
    HUBER_DESCENT,
    HUBER_EXACT,
    HUBER_FINAL,
    RANGES,
    REANCHOR,
    REFINE,
    REPORT,
    SCORES,
    SEARCH,
    START,
    TRIANGLE,
    VERIFY,
    State,
)

# Points on the way from one stage to the next.
_REDUCED, _SOLVED, _DESCENDED, _SCORED = -1, -2, -3, -4

# The largest variance inflation at which Cholesky's factor is used: it then keeps 12 digits.
_MAX_INFLATION = 1e4


@spliced
def _after_reduction(state: State) -> int:
    """Choose the penalty with which the first factor is made."""
    request, total, columns = state.request, state.total, state.scaling
    if request.needs_spreads and state.progress.stage == GRAM:
        spreads.finish(total.spreads, columns.parameters)
    if request.folds:
        folds.join(total.reduction, total.folds, request.folds, state.scratch)
    # A penalty that is to be chosen, or that goes with Huber's objective, comes later.
    is_squared = request.objective != HUBER
    l1 = request.l1 if is_squared and request.l1 > 0 else 0.0
    l2 = request.l2 if is_squared and request.l2 > 0 else 0.0
    penalty.choose(state.penalty, l1, l2, request, columns, total.spreads.deviation)
    return _REDUCED


@spliced
def _to_triangle(state: State) -> int:
    """Centre on the means that the Gram matrix gave, and read the rows again."""
    if state.request.is_centred:
        add_multiple(state.scaling.centre, 1.0, state.factor.mean, state.scaling.parameters + 1)
    state.is_tile_whole = False
    return TRIANGLE


@spliced
def _solve_on_factor(state: State) -> int:
    found, columns, solution = state.factor, state.scaling, state.exact
    inflation = factor.factorise(
        found, state.total.reduction, columns, state.penalty, state.scratch
    )
    if not inflation <= _MAX_INFLATION:
        return _to_triangle(state)
    if state.request.folds and state.progress.stage != SEARCH:
        search_stage.begin(state)
        return SEARCH
    yardsticks.measure(state.yardsticks, found, columns, state.total.ranges, state.scratch.point)
    solution.passes, solution.last_move = 0, math.inf
    if state.penalty.has_kinks:
        crossvalidation.start_point(solution.point, state.penalty, found.parameters)
        active_set.begin(state.active, found)
    crossvalidation.solve(solution.point, state.active, found, state.penalty, state.scratch)
    copy_point(state.probe, solution.point, found.parameters)
    return REFINE


@spliced
def _after_refinement(state: State) -> int:
    sizes, solution, found, total = state.yardsticks, state.exact, state.factor, state.total
    rows = state.progress.rows
    if solution.passes == 0:
        # Huber's objective is meant for a wild y, but cannot survive a wild feature.
        columns = found.parameters + (state.request.objective != HUBER)
        outliers.look_in_columns(
            state.outlier, total.crowds, columns, rows, state.scaling, total.ranges, found
        )
        sizes.dwarfs_rows = outliers.dwarfs_rows(total.crowds, state.scaling, found)
    if state.request.objective == HUBER:
        sizes.least_loss = total.residuals.squares / found.total_weight
        return huber_stages.begin(state)
    is_done = exact.refine(
        solution, sizes, state.active, total.residuals, found, state.penalty, rows, state.scratch
    )
    copy_point(state.probe, solution.point, found.parameters)
    if not is_done:
        return REFINE
    if solution.is_resolved and not sizes.is_perfect:
        return _SOLVED
    # The residuals are next to nothing beside the whole dataset. They may not be for each row.
    units.uncentre(state.probe, state.scratch.point, state.scaling)
    return VERIFY


@spliced
def _begin_descent(state: State) -> int:
    descent, solution, found, columns = state.descent, state.exact, state.factor, state.scaling
    frame, scratch, count = descent.frame, state.scratch, found.parameters
    driver.begin(
        descent, state.request, state.progress.rows, found, columns, state.penalty,
        state.yardsticks, scratch,
    )  # fmt: skip
    if found.rank < count:
        solution.is_resolved &= not outliers.hides_rows(state.total.crowds, columns, found)
        if state.penalty.has_kinks:
            return DESCEND
        coordinates.shorten(solution.point, frame, found, columns, scratch)
    if not math.isnan(descent.rates.learning_rate):
        _estimate_iterations(state)
    return DESCEND


@kernel
def _estimate_iterations(state: State) -> None:
    """For a fixed-step method, at the rate that it would choose and at the one that it has."""
    descent, progress, remaining = state.descent, state.progress, state.scratch.vector
    rates, frame, count = descent.rates, descent.frame, state.factor.parameters
    coordinates.to_descent(remaining, state.exact.point, frame, state.scaling, state.scratch.point)
    add_multiple(remaining, -1.0, descent.anchor.position, count)
    start = descent.iterate.gradient_norm, descent.stopping.aim.threshold, norm(remaining, count)
    spectrum.choose_rates(rates, frame, state.request, math.nan)
    progress.best_rate = rates.learning_rate
    progress.best_iterations = spectrum.estimate_iterations(rates, frame, *start)
    spectrum.choose_rates(rates, frame, state.request, state.request.learning_rate)
    progress.estimated_iterations = spectrum.estimate_iterations(rates, frame, *start)


@spliced
def _after_descent(state: State) -> int:
    """Settle what the data determines, and begin the pass for robust errors if they exist."""
    request, found, solution = state.request, state.factor, state.exact
    solution.free_parameters, solution.is_held = found.rank, state.penalty.l1 > 0
    if state.penalty.has_kinks:
        solution.free_parameters = state.active.size
        for j in range(found.parameters):
            solution.is_held |= penalty.is_at_bound(state.penalty, solution.point, j)
        active_set.find_ties(
            state.active, solution.point, found, state.penalty, state.scratch.vector
        )
    copy_point(state.probe, solution.point, found.parameters)
    state.has_sandwich = request.standard_errors != CLASSICAL and statistics.noise(state) > 0
    if not state.has_sandwich:
        return _SCORED
    highest = int(state.total.ranges.highest_cluster)
    sandwich.begin(state.sandwich, request, found, state.progress.rows, highest)
    is_huber = request.objective == HUBER
    state.sandwich.unit = ldexp(1.0, math.frexp(solution.sigma)[1]) if is_huber else 1.0
    return SCORES


@spliced
def _after_scores(state: State) -> int:
    robust, sums, rows = state.sandwich, state.total.scores, state.progress.rows
    found, scratch = state.factor, state.scratch
    clusters = scores.finish(sums, robust.sweep, found, rows, state.tile, scratch.lapack)
    state.is_tile_whole &= robust.sweep.kind < HAC
    if sandwich.add_sweep(robust, sums, clusters, found):
        return SCORES
    sandwich.finish(robust, found, state.scaling.first_slope, state.probe, rows, scratch)
    return _SCORED


@spliced
def _begin_holdout(state: State) -> int:
    intervals, freedom = state.intervals, float(statistics.test_freedom(state))
    intervals.residual_variance = statistics.residual_variance(state)
    intervals.critical_value = math.nan
    if statistics.noise(state) >= 0 and freedom > 0:
        intervals.critical_value = student.critical_value(freedom, state.request.confidence)
    return HOLDOUT


@spliced
def _end_of(state: State, outcome: int, history: Floats) -> int:
    stage = state.progress.stage
    if stage == START:
        return RANGES
    if stage == RANGES:
        scaling.choose(state.scaling, state.request, state.total.ranges)
        return GRAM
    if stage in (GRAM, TRIANGLE):
        return _after_reduction(state)
    if stage == SEARCH:
        return _REDUCED if outcome == search_stage.CHOSEN else _to_triangle(state)
    if stage == REFINE:
        return _after_refinement(state)
    if stage == VERIFY:
        state.exact.is_resolved = state.total.misfits.count == 0
        return _SOLVED
    if stage == DESCEND and state.descent.verdict == END_CYCLE:
        factor.reduce(state.probe, state.factor, state.descent.anchor.point)
        return REANCHOR
    if stage == REANCHOR:
        downhill, anchor = state.scratch.vector, state.descent.anchor.point
        sums, found = state.total.residuals, state.factor
        residuals.find_reduced_downhill(downhill, sums, found, state.penalty, state.probe, anchor)
        driver.reanchor(state.descent, downhill, found, state.scaling, state.penalty, state.scratch)
        return DESCEND
    if stage in (HUBER_EXACT, HUBER_DESCENT):
        return huber_stages.after_pass(state, history)
    if stage == HUBER_FINAL and not huber_stages.after_final_pass(state):
        return HUBER_FINAL
    if stage == SCORES:
        return _after_scores(state)
    return REPORT if stage == HOLDOUT else _DESCENDED


@spliced
def following(state: State, outcome: int, history: Floats) -> int:
    """The stage after the one that has just ended. `outcome` is how a search did."""
    stage = _end_of(state, outcome, history)
    if stage == _REDUCED:
        stage = _solve_on_factor(state)
    elif stage == _SOLVED:
        stage = _begin_descent(state)
    elif stage == _DESCENDED:
        stage = _after_descent(state)
    if stage == _SCORED:
        stage = _begin_holdout(state) if state.progress.held_out else REPORT
    return stage
