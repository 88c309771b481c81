"""Write a finished dataset's result, in the layout of `pente.model.records`."""

import math

import numpy as np

from pente.model.figures import Summary
from pente.model.layout import Floats
from pente.model.records import (
    ABSENT,
    AGREEMENT,
    AT_BOUND,
    CONVERGED,
    DETERMINED,
    DIVERGED,
    ESTIMATES,
    FITTED,
    OUT_OF_RANGE,
    STALLED,
    UNDETERMINED,
)
from worker.descent import comparison, statistics, units
from worker.descent import penalty as penalties
from worker.descent.jit import kernel, spliced
from worker.descent.linalg.arithmetic import EPSILON, fill, ldexp, set_point
from worker.descent.request import HUBER
from worker.descent.state import State

_DESCENT, _EXACT, _STANDARD_ERROR, _STANDING, _VIF = range(len(ESTIMATES))


@kernel
def write(summary: Summary, estimates: Floats, baselines: Floats, state: State) -> None:
    scaling, found = state.scaling, state.descent.located
    if state.descent.verdict == DIVERGED:
        fill(found.high, math.nan, scaling.parameters)
    units.to_user_units(estimates[_DESCENT], found, scaling, state.scratch)
    units.to_user_units(estimates[_EXACT], state.exact.point, scaling, state.scratch)
    summary.outcome = FITTED if _is_representable(estimates[_EXACT], state) else OUT_OF_RANGE
    summary.rows, summary.parameters = state.progress.rows, scaling.parameters
    summary.rank, summary.nullity = state.factor.rank, state.factor.nullity
    summary.l1, summary.l2 = state.penalty.l1, state.penalty.l2
    _write_descent(summary, state)
    _write_losses(summary, state)
    _write_verdict(summary, estimates, state)
    statistics.write(summary, estimates[_STANDARD_ERROR], estimates[_VIF], state)
    _write_standing(estimates, state)
    _write_baselines(baselines, state)
    if summary.unresolved:
        _withhold_unresolved(summary, estimates[_EXACT], state)


@spliced
def _is_representable(exact: Floats, state: State) -> bool:
    """Whether float64 can hold, in the user's units, every coefficient that matters."""
    scaling = state.scaling
    for j in range(scaling.parameters):
        value = abs(exact[scaling.place[j]])
        part = abs(state.exact.point.high[j]) * state.factor.length[j]
        # A lower power about zero can vanish where the one about the origin does not.
        matters = part > 1e-9 * state.yardsticks.y_size and j >= scaling.first_slope
        matters &= not (scaling.is_shifted and scaling.higher[j] >= 0)
        if not value < math.inf or (value < 1e-314 and matters):
            return False
    return True


@spliced
def _write_descent(summary: Summary, state: State) -> None:
    descent, rates, frame = state.descent, state.descent.rates, state.descent.frame
    summary.iterations, summary.gradient_norm = descent.iterate.iterations, descent.gradient_norm
    if state.request.objective == HUBER:  # whose curvature changes from step to step
        rates.learning_rate = rates.momentum = rates.stable_rate = math.nan
        frame.sigma_max = frame.sigma_min = math.nan
    summary.learning_rate, summary.momentum = rates.learning_rate, rates.momentum
    summary.max_stable_learning_rate = rates.stable_rate
    summary.lambda_max, summary.lambda_min = 2 * frame.sigma_max**2, 2 * frame.sigma_min**2
    summary.condition_number = (frame.sigma_max / frame.sigma_min) ** 2
    summary.estimated_iterations = np.ceil(state.progress.estimated_iterations)
    summary.best_rate = state.progress.best_rate
    summary.best_iterations = np.ceil(state.progress.best_iterations)
    # The intercept's variance is that of a mean, times 1 plus the square of that distance.
    inflation = state.yardsticks.sensitivity[0] ** 2 if state.scaling.first_slope else 1.0
    summary.off_centre = math.sqrt(max(inflation - 1, 0.0))


@spliced
def _write_losses(summary: Summary, state: State) -> None:
    """And the comparison's errors."""
    descent, exact, sizes, penalty = (
        state.descent,
        state.exact.point,
        state.yardsticks,
        state.penalty,
    )
    gap = comparison.measure(
        summary, descent.located, exact, state.factor, state.scaling, penalty, sizes, state.scratch
    )
    exponent = state.scaling.y_exponent
    if state.request.objective == HUBER:
        summary.exact_loss, summary.loss = ldexp(sizes.least_loss, exponent), descent.loss
        summary.loss_gap = max(summary.loss - summary.exact_loss, 0.0)
        summary.agrees &= not summary.loss_gap > AGREEMENT * summary.exact_loss + ldexp(
            AGREEMENT * sizes.y_size, exponent
        )
        return
    if penalty.has_kinks:
        count = state.factor.parameters
        gap += comparison.gap_at_kinks(
            descent.located, exact, state.active.downhill, penalty, count
        )
        summary.agrees &= gap <= AGREEMENT * max(sizes.least_loss, sizes.y_size**2)
    summary.exact_loss = ldexp(sizes.least_loss, 2 * exponent)
    summary.loss = ldexp(sizes.least_loss + gap, 2 * exponent)
    summary.loss_gap = ldexp(gap, 2 * exponent)
    if descent.verdict == DIVERGED:
        summary.loss = descent.loss


@spliced
def _write_verdict(summary: Summary, estimates: Floats, state: State) -> None:
    descent, scaling, sizes = state.descent, state.scaling, state.yardsticks
    is_unique = state.factor.nullity == 0
    is_claimed = descent.verdict == CONVERGED and math.isnan(state.request.tolerance)
    if sizes.dwarfs_rows and is_unique:
        smallest_y = state.total.crowds.smallest[scaling.parameters]
        summary.agrees &= comparison.agree_one_by_one(
            estimates[_DESCENT], estimates[_EXACT], smallest_y, scaling, sizes, state.scratch
        )
        # Both came as close as the arithmetic resolves, and that is too coarse for the small rows.
        if is_claimed and not summary.agrees and sizes.resolution > EPSILON * smallest_y:
            state.exact.is_resolved = False
    summary.unresolved = not state.exact.is_resolved
    summary.agrees &= state.exact.is_resolved
    summary.usable = summary.agrees and is_unique
    # The stopping rule's bounds assume a model of rounding. Should that fail, claim nothing.
    summary.stop_reason = STALLED if is_claimed and not summary.agrees else descent.verdict
    summary.relabelled = is_claimed and not summary.agrees and state.exact.is_resolved


@spliced
def _write_standing(estimates: Floats, state: State) -> None:
    """Mark the coefficients that change along a direction in which the fit does not.

    Such a direction is known only to its columns' noise. Were that noise real variation, it would
    add to each coefficient's variance. Where it would swamp that, the coefficient is undetermined.
    """
    factor, scaling, plain = state.factor, state.scaling, state.scratch.point
    count, standing = factor.parameters, estimates[_STANDING]
    fill(standing, ABSENT, len(standing))
    for j in range(count):
        is_at_bound = penalties.is_at_bound(state.penalty, state.exact.point, j)
        standing[scaling.place[j]] = AT_BOUND if is_at_bound else DETERMINED
    for position in range(factor.rank, factor.rank + factor.nullity):
        set_point(plain, factor.inverse[position], count)
        units.to_plain(plain, scaling)
        for j in range(count):
            if abs(plain.high[j]) > factor.leeway[position] * state.yardsticks.sensitivity[j]:
                place = scaling.place[j]
                standing[place] = UNDETERMINED
                estimates[_STANDARD_ERROR, place] = estimates[_VIF, place] = math.nan


@spliced
def _write_baselines(baselines: Floats, state: State) -> None:
    category = 0
    for source in range(state.request.features):
        if state.request.terms.levels[source]:
            baselines[category] = state.scaling.baseline[source]
            category += 1


@spliced
def _withhold_unresolved(summary: Summary, exact: Floats, state: State) -> None:
    """Leave out of the exact solution what the arithmetic's own errors could have made."""
    sizes, doubt = state.yardsticks, state.scratch.vector
    summary.exact_loss = summary.loss = summary.loss_gap = math.nan
    units.write_plain(doubt, sizes.sensitivity, sizes.resolution, state.scaling)
    for j in range(state.scaling.parameters):
        place = state.scaling.place[j]
        if not abs(exact[place]) >= 1e6 * doubt[place]:
            exact[place] = math.nan
