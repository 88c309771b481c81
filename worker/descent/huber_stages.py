"""The stages of a fit by Huber's objective, which start from the least-squares solution.

The exact solution takes each quadratic's minimum by the active-set method. The descent starts from
the user's point instead, and takes each by conjugate gradient. A last pass at the exact solution
gives the inliers' factor, from which its uniqueness and its standard errors follow.
"""

import math

from pente.model.layout import Floats
from pente.model.records import CONVERGED, MAX_ITERATIONS, STALLED, TIME_LIMIT
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent import units
from worker.descent.jit import kernel, spliced
from worker.descent.linalg.arithmetic import EPSILON, add, assign, copy_point, dot, fill, ldexp
from worker.descent.passes import residuals
from worker.descent.solvers import active_set, conjugate, driver, huber, kinks
from worker.descent.solvers.iterate import evaluate
from worker.descent.solvers.stopping import GO_ON
from worker.descent.state import HUBER_DESCENT, HUBER_EXACT, HUBER_FINAL, State

_MAX_PASSES = 2000
_MAX_INFLATION = 1e6  # a Newton step needs few digits


@spliced
def begin(state: State) -> int:
    """y loses its centre: a wild y would have put that far from all the other rows."""
    scaling, sizes, start = state.scaling, state.yardsticks, state.exact.point
    count, penalty = scaling.parameters, state.penalty
    if scaling.first_slope:
        start.high[0], start.low[0] = add(start.high[0], start.low[0], scaling.centre[count], 0.0)
    scaling.centre[count], state.is_tile_whole = 0.0, False
    deviations = state.total.spreads.deviation
    penalties.choose(
        penalty, state.request.l1, state.request.l2, state.request, scaling, deviations
    )
    penalties.clip(start, penalty, count)
    is_plain = not (penalty.has_kinks or penalty.has_ridge)
    sigma = max(math.sqrt(sizes.least_loss), 1e-8 * sizes.y_size) if is_plain else sizes.y_size
    huber.begin(state.newton, start, sigma, state.request.huber_threshold, count)
    state.newton.is_triangle = state.factor.is_from_triangle
    return HUBER_EXACT


@spliced
def _terms(state: State) -> float:
    """The size of the trial's terms, and of y's ordinary values, since a fit can be all zeros."""
    trial, count = state.newton.trial, state.scaling.parameters
    terms = min(state.total.crowds.smallest[count], state.yardsticks.y_size)
    for j in range(count):
        terms += abs(trial.high[j]) * state.factor.length[j]
    return terms


@kernel
def _evaluate(state: State) -> float:
    """Return the objective at the trial, and fill `downhill` with minus half its gradient."""
    newton, sums, count = state.newton, state.total.residuals, state.scaling.parameters
    trial, weight = newton.trial, state.factor.total_weight
    residuals.find_downhill(newton.downhill, sums, state.factor, state.penalty, trial)
    newton.downhill[count] = ((sums.squares - weight) + sums.squares_low) / weight / 2
    penalty = penalties.ridge_value(state.penalty, trial, count)
    return (
        state.total.clipped.objective / weight
        + penalty
        + penalties.lasso_value(state.penalty, trial, count)
    )


@kernel
def _factorise(state: State, columns: int) -> bool:
    """Make the quadratic in this many columns. False asks for the pass again, as a triangle."""
    newton, reduction = state.newton, state.total.reduction
    newton.stretch = newton.clip.sigma * state.factor.total_weight / reduction.total_weight
    penalties.multiply(newton.penalty, state.penalty, newton.stretch, state.scaling.parameters)
    newton.penalty.ridge[state.scaling.parameters] = newton.penalty.ridge[columns] = 0.0
    if not (state.penalty.has_kinks or state.penalty.has_ridge):
        # A dependent column stays where it is, or the search would follow its noise without end.
        for position in range(state.factor.rank, state.factor.parameters):
            j = state.factor.order[position]
            newton.penalty.lowest[j] = newton.penalty.highest[j] = newton.trial.high[j]
    reduction.size = columns + 1
    inflation = factors.factorise(
        newton.factor, reduction, state.scaling, newton.penalty, state.scratch
    )
    newton.is_triangle |= not inflation <= _MAX_INFLATION
    if inflation <= _MAX_INFLATION:
        assign(newton.downhill, newton.stretch, newton.downhill, columns)
    return inflation <= _MAX_INFLATION


@kernel
def _solve_directly(state: State) -> None:
    newton, active = state.newton, state.active
    active_set.begin(active, newton.factor)
    assign(active.downhill, 1.0, newton.downhill, newton.parameters + 1)
    active.doubt, active.residual = EPSILON * newton.clip.sigma, newton.clip.sigma
    active_set.solve(active, newton.target, newton.factor, newton.penalty, state.scratch)


@kernel
def _solve_by_descent(state: State) -> None:
    """Conjugate gradient on columns of length 1, in moves that are multiples of sigma."""
    newton, descent, quadratic = state.newton, state.descent, state.newton.factor
    frame, anchor, iterate = descent.frame, descent.anchor, descent.iterate
    count, sigma = quadratic.parameters, newton.base.high[newton.parameters]
    frame.parameters, frame.rank, frame.sigma_max = count, quadratic.rank, math.sqrt(count)
    for j in range(count):
        inverse_length = 1 / quadratic.length[j] if quadratic.length[j] > 0 else 1.0
        frame.unit[j] = sigma * inverse_length
        anchor.gradient[j] = -2 * (newton.downhill[j] / sigma) * inverse_length
        for k in range(quadratic.rank):
            frame.basis[j, k] = quadratic.r[k, j] * inverse_length
    kinks.place(anchor.kinks, newton.penalty, newton.base, frame.unit, count)
    for j in range(count):
        anchor.kinks.lasso[j] = newton.penalty.lasso[j] / sigma * (frame.unit[j] / sigma)
    fill(anchor.misfit, 0.0, count)
    fill(iterate.delta, 0.0, count)
    anchor.noise, iterate.cycle_steps = 16 * EPSILON, 0
    evaluate(iterate, anchor, frame)
    while conjugate.step_on_faces(
        iterate, descent.memory.conjugate, anchor, frame, 0.0, state.scratch
    ):
        iterate.cycle_steps += 1
        evaluate(iterate, anchor, frame)
    target = newton.target
    for j in range(count):
        move = iterate.delta[j] * frame.unit[j]
        target.high[j], target.low[j] = add(newton.base.high[j], newton.base.low[j], move, 0.0)
    kinks.snap(target, anchor.kinks, newton.penalty, iterate.delta, count)


@spliced
def _step(state: State, terms: float) -> bool:
    """From the base to the next trial. Return whether the search has settled there."""
    newton, is_settled = state.newton, False
    for attempt in range(2):
        if state.progress.stage == HUBER_EXACT:
            _solve_directly(state)
        else:
            _solve_by_descent(state)
        is_settled |= huber.try_target(newton, terms, state.scratch.point)
        if attempt or not is_settled:
            break
        if huber.lower_least_sigma(newton, terms):
            is_settled = False
        elif huber.is_at_floor(newton, terms):
            # The inliers lie on the fit, and the objective is linear in sigma from here to zero.
            newton.penalty.lowest[newton.parameters] = 0.0
        else:
            break
        copy_point(newton.target, newton.base, newton.parameters + 1)
    return is_settled


@spliced
def after_pass(state: State, history: Floats) -> int:
    """For `HUBER_EXACT` and `HUBER_DESCENT`."""
    newton, stage, count = state.newton, state.progress.stage, state.scaling.parameters
    objective, terms = _evaluate(state), _terms(state)
    newton.passes += 1
    verdict = STALLED if newton.passes >= _MAX_PASSES else GO_ON
    if huber.judge_trial(newton, objective, state.penalty):
        if not _factorise(state, count + 1):
            return stage
        huber.accept_trial(newton, objective, terms)
        if stage == HUBER_DESCENT:
            verdict = _take_iterate(state, verdict, history)
        if verdict == GO_ON and _step(state, terms):
            verdict = CONVERGED
    if verdict == GO_ON:
        huber.restart_if_jammed(newton)
        return stage
    found = newton.trial if verdict == CONVERGED else newton.base
    if found.high[count] == 0:  # what is left of the other coefficients is noise
        factors.drop_negligible(found, state.factor, units.RESOLUTION * terms)
    if stage == HUBER_EXACT:
        return _begin_descent(state, verdict == CONVERGED, terms)
    return _end_descent(state, verdict, history)


@spliced
def _begin_descent(state: State, is_certain: bool, terms: float) -> int:
    newton, exact, descent, sizes = state.newton, state.exact, state.descent, state.yardsticks
    count, start = state.scaling.parameters, state.scratch.point
    copy_point(exact.point, newton.trial if is_certain else newton.base, count + 1)
    copy_point(exact.last_pass, newton.base, count + 1)
    exact.is_resolved, sizes.least_loss = is_certain, newton.base_objective
    sizes.resolution, sizes.is_perfect, sizes.dwarfs_rows = units.RESOLUTION * terms, False, False
    units.starting_point(start, state.scaling, state.request)
    penalties.clip(start, state.penalty, count)
    driver.reset(descent)
    sigma = math.sqrt(sizes.y_mean_square) + math.sqrt(dot(start.high, start.high, count))
    huber.begin(newton, start, sigma if sigma > 0 else 1.0, state.request.huber_threshold, count)
    newton.is_triangle = state.factor.is_from_triangle
    descent.iterate.iterations = -1  # the start is the first to be taken
    return HUBER_DESCENT


@spliced
def _take_iterate(state: State, verdict: int, history: Floats) -> int:
    """Count the new base as the descent's next iterate, and give the verdict on it."""
    newton, descent, request = state.newton, state.descent, state.request
    descent.iterate.iterations += 1
    descent.loss = ldexp(newton.base_objective, state.scaling.y_exponent)
    descent.gradient_norm = huber.measure_gradient(newton)
    copy_point(descent.located, newton.base, newton.parameters + 1)
    if driver.is_due(descent, request):
        driver.record(history, descent, request, state.scaling, state.scratch)
    if descent.gradient_norm <= request.tolerance:
        newton.share = 0.0  # no step follows
        return CONVERGED
    if descent.iterate.iterations == request.max_iterations:
        return MAX_ITERATIONS
    return TIME_LIMIT if descent.seconds >= request.time_limit else verdict


@spliced
def _end_descent(state: State, verdict: int, history: Floats) -> int:
    newton, descent, exact = state.newton, state.descent, state.exact
    count = newton.parameters
    if verdict == CONVERGED and newton.share:  # the last step is too small to need a pass
        descent.iterate.iterations += 1
        copy_point(descent.located, newton.trial, count + 1)
        verdict = STALLED if state.request.tolerance >= 0 else verdict
    descent.verdict = verdict
    driver.record(history, descent, state.request, state.scaling, state.scratch)
    # At a sigma of zero, the point before it shows which rows are inliers.
    copy_point(newton.trial, exact.point if exact.point.high[count] else exact.last_pass, count + 1)
    newton.clip.sigma, newton.clip.damping = newton.trial.high[count], 0.0
    newton.clip.rounding = 4 * EPSILON * _terms(state)
    newton.is_triangle = state.factor.is_from_triangle
    return HUBER_FINAL


@spliced
def after_final_pass(state: State) -> bool:
    """Put the inliers' factor in the place of all the rows'. False asks for the pass again."""
    newton, exact, sizes, count = (
        state.newton,
        state.exact,
        state.yardsticks,
        state.newton.parameters,
    )
    objective, terms = _evaluate(state), _terms(state)
    if not _factorise(state, count):
        return False
    # Errors are measured against the fit's own size, since a wild y sets y's.
    spread = 0.0
    for k in range(state.scaling.first_slope, state.factor.rank):
        spread += dot(state.factor.r[k], exact.point.high, count) ** 2
    size = math.sqrt(spread) + exact.point.high[count]
    size = size if size > EPSILON * terms else terms
    sizes.y_size, sizes.y_mean_square = size if size > 0 else sizes.y_size, terms**2
    sizes.least_loss, exact.squares = objective, state.total.clipped.squares
    exact.sigma = exact.point.high[count] if exact.point.high[count] > EPSILON * terms else 0.0
    factors.factorise(
        state.factor, state.total.reduction, state.scaling, newton.penalty, state.scratch
    )
    units.plain_norms(
        sizes.sensitivity,
        state.factor.inverse,
        state.factor.rank,
        state.scaling,
        state.scratch.point,
    )
    penalties.multiply(state.penalty, state.penalty, newton.stretch, count)
    if state.penalty.has_kinks:
        active = state.active
        active_set.begin(active, state.factor)
        assign(active.downhill, 1.0, newton.downhill, count)
        active.doubt, active.residual = 1e-9 * newton.clip.sigma, newton.clip.sigma
        copy_point(state.probe, newton.trial, count)
        active_set.solve(active, state.probe, state.factor, state.penalty, state.scratch)
    return True
