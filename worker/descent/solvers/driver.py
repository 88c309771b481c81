"""The descent's loop: the budget, the stop reason and the history, for every method.

Steps are taken on the factor, as a move from an anchor. When the gradient sinks into the factor's
rounding noise, the cycle ends: the move joins the anchor in double-double, and a pass over the rows
gives the true gradient there. Nothing here is ever given the exact solution.
"""

import math

from pente.model.layout import Floats, Record
from pente.model.records import CONVERGED, HISTORY_HEAD, TIME_LIMIT
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent import units
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import (
    ROUNDING,
    assign,
    copy_point,
    dot,
    fill,
    ldexp,
    multiply,
    norm,
)
from worker.descent.penalty import Penalty
from worker.descent.request import Request
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.solvers import coordinates, kinks, methods, spectrum, stopping
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.iterate import Anchor, Iterate, evaluate, gradient_noise
from worker.descent.solvers.methods import Memory
from worker.descent.solvers.spectrum import Rates
from worker.descent.solvers.stopping import END_CYCLE, GO_ON, Stopping
from worker.descent.yardsticks import Yardsticks

# Up to this many values, another pass costs so little that the default method spends it on the
# last digits of any coefficient that is a small part of the fit.
_CHEAP_PASS = 2**16
_COEFFICIENT_ACCURACY = 5e-14
_LIKELY_NOISE = 1 / 16  # of its bound, which allows for 16 roundings that all go one way


class History(Record):
    next_iteration: int
    last_iteration: int
    rows_written: int  # in this slice


class Descent(Record):
    frame: Frame
    rates: Rates
    anchor: Anchor
    iterate: Iterate
    memory: Memory
    stopping: Stopping
    history: History
    may_polish: bool
    verdict: int  # a stop reason, or one of `stopping`'s others
    seconds: float

    # The iterate as it is reported, as of the last pause or entry in the history.
    located: Point  # in working coordinates
    loss: float  # in the user's units
    gradient_norm: float


@inlined
def reset(descent: Descent) -> None:
    descent.verdict, descent.seconds, descent.iterate.iterations = GO_ON, 0.0, 0
    descent.history.next_iteration, descent.history.last_iteration = 0, -1
    descent.loss = descent.gradient_norm = math.nan


@kernel
def begin(
    descent: Descent,
    request: Request,
    rows: int,
    factor: Factor,
    scaling: Scaling,
    penalty: Penalty,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> None:
    frame, anchor, rule, count = descent.frame, descent.anchor, descent.stopping, factor.parameters
    coordinates.choose(frame, factor, scaling, request.standardize, scratch)
    spectrum.measure(frame, factor, scaling, scratch)
    spectrum.choose_rates(descent.rates, frame, request, request.learning_rate)
    stopping.begin(rule, request, frame, yardsticks)
    if rule.has_tolerance:
        tolerance = ldexp(request.tolerance, -scaling.y_exponent)
        rule.aim.threshold = rule.enough.threshold = tolerance
    elif rule.is_conjugate and penalty.has_kinks and factor.rank < count:
        rule.aim.threshold = 0.0  # a face can be flatter than the spectrum shows
    is_cheap = rows * count <= _CHEAP_PASS and not penalty.has_kinks
    descent.may_polish = rule.is_conjugate and is_cheap and not rule.has_tolerance
    reset(descent)

    units.starting_point(anchor.point, scaling, request)
    penalties.clip(anchor.point, penalty, count)
    terms = _find_misfit(anchor, factor, scratch.point)
    for j in range(count):
        lasso = penalties.sign(anchor.point.high[j]) * penalty.lasso[j] * frame.unit[j]
        anchor.gradient[j] = -2 * dot(frame.basis[j], anchor.misfit, factor.rank)
        anchor.gradient[j] += lasso if penalty.has_kinks else 0.0
    anchor.noise, anchor.is_on_rows = ROUNDING * frame.sigma_max * terms, False
    _begin_cycle(descent, scaling, penalty, scratch)
    stopping.limit_loss(rule, descent.iterate, yardsticks)


@kernel
def _find_misfit(anchor: Anchor, factor: Factor, reduced: Point) -> float:
    """From the factor alone. Return the size of the terms that it is the difference of."""
    factors.reduce(reduced, factor, anchor.point)
    for k in range(factor.rank):
        anchor.misfit[k] = factor.target[k] - dot(factor.r[k], reduced.high, factor.parameters)
    return factors.size_of_terms(factor, reduced)


@kernel
def reanchor(
    descent: Descent,
    downhill: Floats,
    factor: Factor,
    scaling: Scaling,
    penalty: Penalty,
    scratch: Scratch,
) -> None:
    """Go on from minus half the working gradient that the rows gave at the anchor."""
    anchor, count = descent.anchor, factor.parameters
    if penalty.has_kinks:
        _find_misfit(anchor, factor, scratch.point)
    else:
        multiply(anchor.misfit, factor.inverse, downhill, factor.rank, count)
    coordinates.pull_back(anchor.gradient, downhill, descent.frame, scaling)
    assign(anchor.gradient, -2.0, anchor.gradient, count)
    _begin_cycle(descent, scaling, penalty, scratch)
    anchor.is_on_rows, anchor.noise = True, ROUNDING * descent.iterate.gradient_norm
    if penalty.has_kinks and factor.rank < count:  # a dependent column's slope is a rounded sum
        anchor.noise += ROUNDING * norm(anchor.gradient, count)
        for j in range(count):
            anchor.noise += ROUNDING * abs(anchor.kinks.side[j]) * anchor.kinks.lasso[j]
    descent.verdict = GO_ON


@kernel
def _begin_cycle(descent: Descent, scaling: Scaling, penalty: Penalty, scratch: Scratch) -> None:
    frame, anchor, iterate = descent.frame, descent.anchor, descent.iterate
    coordinates.to_descent(anchor.position, anchor.point, frame, scaling, scratch.point)
    kinks.place(anchor.kinks, penalty, anchor.point, frame.unit, frame.parameters)
    assign(descent.stopping.last_position, 1.0, anchor.position, frame.parameters)
    fill(iterate.delta, 0.0, frame.parameters)
    iterate.cycle_steps = 0
    evaluate(iterate, anchor, frame)


@kernel
def descend(
    descent: Descent,
    steps: int,
    request: Request,
    factor: Factor,
    scaling: Scaling,
    penalty: Penalty,
    yardsticks: Yardsticks,
    history: Floats,
    scratch: Scratch,
) -> int:
    """Take up to `steps` steps, or as many as bring a verdict, and return how many were taken."""
    frame, anchor, iterate, rule = descent.frame, descent.anchor, descent.iterate, descent.stopping
    verdict, taken = GO_ON if descent.seconds < request.time_limit else TIME_LIMIT, 0
    while verdict == GO_ON and taken < steps:
        if is_due(descent, request):
            _locate(descent, factor, scaling, penalty, yardsticks, scratch)
            record(history, descent, request, scaling, scratch)
        verdict = stopping.judge_step(rule, iterate, anchor, frame)
        if verdict != GO_ON:
            break
        memory, threshold = descent.memory, rule.aim.threshold
        if not methods.step(iterate, memory, anchor, frame, descent.rates, threshold, scratch):
            verdict = END_CYCLE
            break
        iterate.iterations += 1
        iterate.cycle_steps += 1
        taken += 1
        evaluate(iterate, anchor, frame)
    if verdict == END_CYCLE:
        verdict = stopping.judge_cycle(rule, iterate, anchor, frame, factor, yardsticks)
    _locate(descent, factor, scaling, penalty, yardsticks, scratch)
    may_polish = descent.may_polish and iterate.iterations < rule.max_iterations
    if verdict == CONVERGED and may_polish:
        is_closer = _aim_at_each_coefficient(descent, scaling, yardsticks, scratch)
        verdict = GO_ON if is_closer else CONVERGED
    if verdict == END_CYCLE:
        _add_delta(anchor.point, descent, scaling, penalty, scratch)
        fill(iterate.delta, 0.0, frame.parameters)
        if rule.has_tolerance:  # which must be met by coefficients that can be reported
            fill(anchor.point.low, 0.0, frame.parameters)
    elif verdict != GO_ON:
        record(history, descent, request, scaling, scratch)
    descent.verdict = verdict
    return taken


@kernel
def _aim_at_each_coefficient(
    descent: Descent, scaling: Scaling, yardsticks: Yardsticks, scratch: Scratch
) -> bool:
    """Aim closer if the located fit's smallest coefficient needs it, and say whether it did."""
    descent.may_polish, aim, plain = False, descent.stopping.aim, scratch.point
    count = scaling.parameters
    copy_point(plain, descent.located, count)
    if scaling.first_slope:  # only sizes matter here, so float64 will do
        plain.high[0] += scaling.centre[count] - dot(scaling.centre, plain.high, count)
    units.translate(plain, scaling, -1.0)
    distance = math.inf
    for j in range(scaling.parameters):
        if yardsticks.sensitivity[j] > 0:
            size = abs(plain.high[j]) / yardsticks.sensitivity[j]
            distance = min(distance, _COEFFICIENT_ACCURACY * max(size, 1e-6 * yardsticks.y_size))
    frame, iterate = descent.frame, descent.iterate
    noise = _LIKELY_NOISE * gradient_noise(iterate, descent.anchor, frame)
    if not distance < min(aim.distance, (iterate.gradient_norm + noise) / (2 * frame.sigma_min)):
        return False
    stopping.set_goal(aim, aim.accuracy, distance, frame, yardsticks)
    return True


@kernel
def _add_delta(
    point: Point, descent: Descent, scaling: Scaling, penalty: Penalty, scratch: Scratch
) -> None:
    frame, delta = descent.frame, descent.iterate.delta
    coordinates.add_move(point, delta, frame, scaling, scratch.point)
    if penalty.has_kinks:
        kinks.snap(point, descent.anchor.kinks, penalty, delta, frame.parameters)


@kernel
def _locate(
    descent: Descent,
    factor: Factor,
    scaling: Scaling,
    penalty: Penalty,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> None:
    located, iterate = descent.located, descent.iterate
    copy_point(located, descent.anchor.point, factor.parameters)
    _add_delta(located, descent, scaling, penalty, scratch)
    if yardsticks.is_perfect:
        factors.drop_negligible(located, factor, 4 * yardsticks.resolution)
    loss = abs(yardsticks.loss_base + iterate.excess_loss)  # rounding can take it below zero
    descent.loss = ldexp(loss, 2 * scaling.y_exponent)
    descent.gradient_norm = ldexp(iterate.gradient_norm, scaling.y_exponent)


@inlined
def is_due(descent: Descent, request: Request) -> bool:
    """Whether the history is to have this iterate, even if it is not the last."""
    return (
        request.history_density > 0 and descent.iterate.iterations == descent.history.next_iteration
    )


@kernel
def record(
    history: Floats, descent: Descent, request: Request, scaling: Scaling, scratch: Scratch
) -> None:
    """Append the located iterate to the history, if one is kept and does not have it."""
    kept, iteration = descent.history, descent.iterate.iterations
    if request.history_density and kept.last_iteration != iteration:
        row = history[kept.rows_written]
        row[0], row[1], row[2] = iteration, descent.loss, descent.gradient_norm
        units.to_user_units(row[HISTORY_HEAD:], descent.located, scaling, scratch)
        kept.last_iteration, kept.rows_written = iteration, kept.rows_written + 1
        kept.next_iteration = iteration + 1 + iteration // request.history_density
