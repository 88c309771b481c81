"""The descent's loop: the budget, the stop reason and the history, for every method.

Steps are taken on the factor, as a move from an anchor. When the gradient sinks into the factor's
rounding noise, the cycle ends: the move joins the anchor in double-double, and a pass over the rows
gives the true gradient there. Nothing here is ever given the exact solution.
"""

import math

from pente.model.layout import Floats, Record
from pente.model.records import CONVERGED, HISTORY_HEAD, TIME_LIMIT
from worker.descent import factor as factors
from worker.descent import units
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import assign, copy_point, dot, fill, multiply, norm
from worker.descent.request import Request
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.solvers import coordinates, methods, spectrum, stopping
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.iterate import Anchor, Iterate, evaluate
from worker.descent.solvers.methods import Memory
from worker.descent.solvers.spectrum import Rates
from worker.descent.solvers.stopping import END_CYCLE, GO_ON, ROUNDING, Stopping
from worker.descent.yardsticks import Yardsticks

# Up to this many values, another pass costs so little that the default method spends it on the
# last digits of any coefficient that is a small part of the fit.
_CHEAP_PASS = 2**16
_COEFFICIENT_ACCURACY = 5e-14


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
    located: Point  # the iterate's working coefficients, as of the last `locate`
    may_polish: bool
    verdict: int  # a stop reason, or one of `stopping`'s others
    seconds: float


@kernel
def begin(
    descent: Descent,
    request: Request,
    rows: int,
    factor: Factor,
    scaling: Scaling,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> None:
    frame, anchor, rule, count = descent.frame, descent.anchor, descent.stopping, factor.parameters
    coordinates.choose(frame, factor, scaling, request.standardize, scratch)
    spectrum.measure(frame, factor, scaling, scratch)
    spectrum.choose_rates(descent.rates, frame, request)
    stopping.begin(rule, request, frame, yardsticks)
    if rule.has_tolerance:
        tolerance = math.ldexp(request.tolerance, -scaling.y_exponent)
        rule.aim.threshold = rule.enough.threshold = tolerance
    is_cheap = rows * count <= _CHEAP_PASS
    descent.may_polish = rule.is_conjugate and is_cheap and not rule.has_tolerance
    descent.verdict, descent.seconds, descent.iterate.iterations = GO_ON, 0.0, 0
    descent.history.next_iteration, descent.history.last_iteration = 0, -1

    units.starting_point(anchor.point, scaling, request)
    factors.reduce(scratch.point, factor, anchor.point)
    for k in range(factor.rank):
        anchor.misfit[k] = factor.target[k] - dot(factor.r[k], scratch.point.high, count)
    for j in range(count):
        anchor.gradient[j] = -2 * dot(frame.basis[j], anchor.misfit, factor.rank)
    anchor.noise = ROUNDING * frame.sigma_max * factors.size_of_terms(factor, scratch.point)
    anchor.is_on_rows = False
    _begin_cycle(descent, scaling, scratch)
    stopping.limit_loss(rule, descent.iterate, yardsticks)


@kernel
def reanchor(
    descent: Descent, downhill: Floats, factor: Factor, scaling: Scaling, scratch: Scratch
) -> None:
    """Go on from minus half the working gradient that the rows gave at the anchor."""
    anchor, count = descent.anchor, factor.parameters
    multiply(anchor.misfit, factor.inverse, downhill, factor.rank, count)
    coordinates.pull_back(anchor.gradient, downhill, descent.frame, scaling)
    assign(anchor.gradient, -2.0, anchor.gradient, count)
    anchor.is_on_rows, anchor.noise = True, ROUNDING * norm(anchor.gradient, count)
    descent.verdict = GO_ON
    _begin_cycle(descent, scaling, scratch)


@kernel
def _begin_cycle(descent: Descent, scaling: Scaling, scratch: Scratch) -> None:
    frame, anchor, iterate = descent.frame, descent.anchor, descent.iterate
    coordinates.to_descent(anchor.position, anchor.point, frame, scaling, scratch.point)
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
    yardsticks: Yardsticks,
    history: Floats,
    scratch: Scratch,
) -> int:
    """Take up to `steps` steps, or as many as bring a verdict, and return how many were taken."""
    frame, anchor, iterate, rule = descent.frame, descent.anchor, descent.iterate, descent.stopping
    verdict, taken = GO_ON if descent.seconds < request.time_limit else TIME_LIMIT, 0
    while verdict == GO_ON and taken < steps:
        if request.history_density and iterate.iterations == descent.history.next_iteration:
            _record(history, descent, factor, scaling, yardsticks, scratch)
            descent.history.next_iteration += 1 + iterate.iterations // request.history_density
        verdict = stopping.judge_step(rule, iterate, anchor, frame)
        if verdict != GO_ON:
            break
        threshold = rule.aim.threshold
        if not methods.step(
            iterate, descent.memory, anchor, frame, descent.rates, threshold, scratch
        ):
            verdict = END_CYCLE
            break
        iterate.iterations += 1
        iterate.cycle_steps += 1
        taken += 1
        evaluate(iterate, anchor, frame)
    if verdict == END_CYCLE:
        verdict = stopping.judge_cycle(rule, iterate, anchor, frame, factor, yardsticks)
    if verdict != GO_ON:
        _locate(descent, factor, scaling, yardsticks, scratch)
    if verdict == CONVERGED and descent.may_polish and iterate.iterations < rule.max_iterations:
        verdict = (
            GO_ON if _aim_at_each_coefficient(descent, scaling, yardsticks, scratch) else verdict
        )
    if verdict == END_CYCLE:
        coordinates.add_move(anchor.point, iterate.delta, frame, scaling, scratch.point)
        fill(iterate.delta, 0.0, frame.parameters)
        if rule.has_tolerance:  # which must be met by coefficients that can be reported
            fill(anchor.point.low, 0.0, frame.parameters)
    elif verdict != GO_ON and request.history_density:
        is_recorded = descent.history.last_iteration == iterate.iterations
        if not is_recorded:
            _record(history, descent, factor, scaling, yardsticks, scratch)
    descent.verdict = verdict
    return taken


@kernel
def _aim_at_each_coefficient(
    descent: Descent, scaling: Scaling, yardsticks: Yardsticks, scratch: Scratch
) -> bool:
    """Aim closer if the located fit's smallest coefficient needs it, and say whether it did."""
    descent.may_polish, aim, plain = False, descent.stopping.aim, scratch.point
    copy_point(plain, descent.located, scaling.parameters)
    units.uncentre(plain, scratch.other_point, scaling)
    units.translate(plain, scaling, -1.0)
    distance = math.inf
    for j in range(scaling.parameters):
        if yardsticks.sensitivity[j] > 0:
            size = abs(plain.high[j]) / yardsticks.sensitivity[j]
            distance = min(distance, _COEFFICIENT_ACCURACY * max(size, 1e-6 * yardsticks.y_size))
    if not distance < aim.distance:
        return False
    stopping.set_goal(aim, aim.accuracy, distance, descent.frame, yardsticks)
    return True


@kernel
def _locate(
    descent: Descent, factor: Factor, scaling: Scaling, yardsticks: Yardsticks, scratch: Scratch
) -> None:
    located, frame = descent.located, descent.frame
    copy_point(located, descent.anchor.point, frame.parameters)
    coordinates.add_move(located, descent.iterate.delta, frame, scaling, scratch.point)
    if yardsticks.is_perfect:
        factors.drop_negligible(located, factor, 4 * yardsticks.resolution)


@kernel
def _record(
    history: Floats,
    descent: Descent,
    factor: Factor,
    scaling: Scaling,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> None:
    """Append the iterate to the history."""
    row, iterate = history[descent.history.rows_written], descent.iterate
    row[0] = descent.history.last_iteration = iterate.iterations
    row[1] = math.ldexp(yardsticks.least_loss + iterate.excess_loss, 2 * scaling.y_exponent)
    row[2] = math.ldexp(iterate.gradient_norm, scaling.y_exponent)
    _locate(descent, factor, scaling, yardsticks, scratch)
    units.to_user_units(row[HISTORY_HEAD:], descent.located, scaling, scratch)
    descent.history.rows_written += 1
