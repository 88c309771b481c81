"""Write the statistics of a finished dataset's exact solution."""

import math

from pente.model.figures import Summary
from pente.model.layout import Floats
from worker.descent import outliers, units
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.linalg.arithmetic import dot, fill, ldexp
from worker.descent.request import CLUSTER, HUBER
from worker.descent.state import State


@inlined
def residual_variance(state: State) -> float:
    """Of a row whose working weight is 1, in y's working scale."""
    freedom = state.progress.rows - state.exact.free_parameters
    return state.exact.squares / freedom if freedom > 0 and state.exact.is_resolved else math.nan


@inlined
def noise(state: State) -> float:
    """What turns the factor's inverse into classical standard errors."""
    has_errors = not (state.penalty.has_ridge or state.exact.is_held)
    has_errors &= state.request.objective != HUBER or state.exact.sigma > 0
    return (
        math.sqrt(residual_variance(state) / state.factor.total_weight) if has_errors else math.nan
    )


@inlined
def size_of_root(state: State) -> float:
    """What turns the sandwich's root, or without one the factor's inverse, into errors."""
    return state.sandwich.unit if state.has_sandwich else noise(state)


@inlined
def test_freedom(state: State) -> int:
    """The degrees of freedom of tests and intervals."""
    if state.has_sandwich and state.request.standard_errors == CLUSTER:
        return state.sandwich.clusters - 1
    return state.progress.rows - state.exact.free_parameters


@kernel
def write(summary: Summary, errors: Floats, inflations: Floats, state: State) -> None:
    factor, scaling, sizes = state.factor, state.scaling, state.yardsticks
    diagnostics, rows = state.total.diagnostics, state.progress.rows
    squares = state.exact.squares if state.exact.is_resolved else math.nan
    share, is_huber = squares / sizes.y_squares, state.request.objective == HUBER
    if not (is_huber or state.request.has_bounds):  # then no fit is worse than the mean
        share = 1.0 if share > 1 or factor.rank <= scaling.first_slope else share
    is_least_squares = not (is_huber or state.penalty.has_ridge or state.exact.is_held)
    summary.scale = ldexp(state.exact.sigma, scaling.y_exponent) if is_huber else math.nan
    summary.outliers = state.total.clipped.outliers if is_huber else math.nan
    summary.free_parameters, summary.is_held = state.exact.free_parameters, state.exact.is_held
    summary.unexplained = share if sizes.y_varies else math.nan
    deviation = math.sqrt(residual_variance(state)) / math.sqrt(scaling.weight_scale)
    summary.residual_sd = ldexp(deviation, scaling.y_exponent)
    summary.durbin_watson = diagnostics.squared_differences / squares if squares else math.nan
    largest = abs(diagnostics.worst.residual) if squares > 0 else squares
    summary.max_abs_residual = ldexp(largest, scaling.y_exponent)
    # -n/2 (1 + log(2 pi RSS / n)) + sum(log w) / 2, with the scales taken out of the logarithm.
    scales = 2 * scaling.y_exponent * math.log(2) - math.log(scaling.weight_scale)
    misfit = rows * (1 + math.log(2 * math.pi * squares / rows) + scales)
    likelihood = (state.total.ranges.log_weights - misfit) / 2
    summary.log_likelihood = likelihood if is_least_squares else math.nan

    summary.noise, summary.test_freedom = noise(state), test_freedom(state)
    summary.robust_f = state.sandwich.f_statistic if state.has_sandwich else math.nan
    plain = sizes.sensitivity
    if state.has_sandwich:
        plain = state.scratch.vector
        units.plain_norms(plain, state.sandwich.root, factor.rank, scaling, state.scratch.point)
    units.write_plain(errors, plain, size_of_root(state), scaling)
    fill(inflations, math.nan, len(inflations))
    if is_least_squares:
        _write_inflations(inflations, state)
    if is_huber:
        summary.noise = math.nan
    _write_outlier(summary, state)
    _write_holdout(summary, state)


@spliced
def _write_inflations(inflations: Floats, state: State) -> None:
    """Each slope's variance, over what it would be were its column unrelated to the others."""
    factor, scaling, column = state.factor, state.scaling, state.scratch.point
    count = factor.parameters
    for j in range(scaling.first_slope, count):
        variance = factor.spread[j] ** 2
        if scaling.is_shifted and scaling.power[j] > 1:  # that of the plain power
            fill(column.high, 0.0, count)
            fill(column.low, 0.0, count)
            column.high[j], variance = 1.0, 0.0
            units.translate(column, scaling, 1.0)
            for k in range(1, factor.rank):
                variance += dot(factor.r[k][1:], column.high[1:], count - 1) ** 2
        inflations[scaling.place[j]] = variance * state.yardsticks.sensitivity[j] ** 2


@spliced
def _write_outlier(summary: Summary, state: State) -> None:
    outlier, exact = state.outlier, state.exact
    if math.isnan(outlier.row) and exact.is_resolved and state.request.objective != HUBER:
        worst, rows = state.total.diagnostics.worst, state.progress.rows
        outliers.look_in_residuals(outlier, worst, exact.squares, rows, state.scaling, state.factor)
    summary.outlier_row, summary.outlier_input = outlier.row, outlier.source
    summary.outlier_value, summary.outlier_residual = outlier.value, outlier.residual


@spliced
def _write_holdout(summary: Summary, state: State) -> None:
    holdout = state.total.holdout
    summary.holdout_rows = holdout.rows if state.progress.held_out else 0
    rows = summary.holdout_rows if summary.holdout_rows else math.nan
    summary.holdout_rmse = math.sqrt(holdout.squared_errors / rows) / holdout.unit
    summary.holdout_mae = holdout.absolute_errors / rows / holdout.unit
    has_spread = rows > 0 and holdout.squared_deviations > 0
    unexplained = holdout.squared_errors / holdout.squared_deviations if has_spread else math.nan
    summary.holdout_r_squared = 1 - unexplained
    has_intervals = not math.isnan(state.intervals.critical_value)
    summary.holdout_coverage = holdout.covered / rows if has_intervals else math.nan
