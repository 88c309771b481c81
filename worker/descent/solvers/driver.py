"""The descent's loop: the budget, the stop reasons and the history, for every method.

Steps are taken on the factor, as a move `delta` from an anchor. When the gradient sinks into the
factor's rounding noise, the cycle ends: the move joins the anchor in double-double, and a pass over
the rows gives the true gradient there. The exact solution steers nothing here. It only supplies
the constant term of the loss, and the distance behind `estimated_iterations`.
"""

import math

from pente.model.records import (
    CONVERGED,
    DIVERGED,
    HISTORY_HEAD,
    MAX_ITERATIONS,
    STALLED,
    TIME_LIMIT,
    Floats,
)
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import EPSILON, add_multiple, assign, dot, fill, norm
from worker.descent.passes import residuals
from worker.descent.solvers import coordinates, methods, spectrum
from worker.descent.solvers.methods import CONJUGATE_GRADIENT
from worker.descent.workspace import REANCHOR, REPORT, Workspace

# The relative error that the gradient must bound when no tolerance is given.
_ACCURACY = 1e-8
_CONJUGATE_ACCURACY = 1e-12
_ROUNDING = 16 * EPSILON
_DIVERGENCE = 1e6
# Steps between looks for a stall. It is odd, so that bouncing between two points is not a stall.
_STRIDE = 63
# Cycles that may fail to halve the move before the descent gives up.
_STRIKES = 3


@kernel
def begin(w: Workspace) -> None:
    q = w.parameters
    coordinates.choose(w)
    if w.rank < q:
        coordinates.shorten_exact(w)
    spectrum.measure(w)
    spectrum.choose_rates(w)
    if math.isnan(w.tolerance):
        # The fit is within |gradient| / (2 sigma_min) of the best, in RMS.
        accuracy = _CONJUGATE_ACCURACY if w.method == CONJUGATE_GRADIENT else _ACCURACY
        w.threshold = accuracy * w.y_size * 2 * w.sigma_min / w.amplification
    else:
        w.threshold = math.ldexp(w.tolerance, -w.y_exponent)
    w.iterations = w.strikes = w.next_recorded = w.anchored_on_rows = 0
    w.last_recorded, w.last_move, w.seconds = -1, math.inf, 0.0

    coordinates.from_user_units(w, w.anchor, w.anchor_low)
    residuals.reduce_to_point(w, w.anchor, w.anchor_low)
    _settle_anchor(w)
    terms = w.length[q]
    for j in range(q):
        w.anchor_gradient[j] = -2 * dot(w.basis[j], w.anchor_misfit, w.rank)
        terms += abs(w.point[j]) * w.length[j]
    w.anchor_noise = _ROUNDING * w.sigma_max * terms
    _evaluate(w)
    w.loss_limit = min(_DIVERGENCE * max(w.loss, w.y_mean_square), 1e300)
    w.estimated_iterations = math.nan
    if w.method < methods.LINE_SEARCH:
        coordinates.to_descent(w, w.spare, w.exact, w.centre[q])
        add_multiple(w.spare, -1.0, w.origin, q)
        w.estimated_iterations = spectrum.estimate_iterations(w, norm(w.spare, q))


@kernel
def _settle_anchor(w: Workspace) -> None:
    """Start a cycle at `w.anchor`, which `w.point` holds in reduced form."""
    q = w.parameters
    for k in range(w.rank):
        w.anchor_misfit[k] = w.target[k] - dot(w.factor[k], w.point, q)
    coordinates.to_descent(w, w.origin, w.anchor, w.centre[q])
    assign(w.snapshot, 1.0, w.origin, q)
    fill(w.delta, 0.0, q)
    w.cycle_steps = 0


@kernel
def reanchor(w: Workspace) -> None:
    """Take the gradient from the pass that has just ended."""
    residuals.end_pass(w)
    coordinates.pull_back(w, w.anchor_gradient, w.moments)
    assign(w.anchor_gradient, -2.0, w.anchor_gradient, w.parameters)
    w.anchored_on_rows = 1
    w.anchor_noise = _ROUNDING * norm(w.anchor_gradient, w.parameters)
    _settle_anchor(w)
    _evaluate(w)


@kernel
def _evaluate(w: Workspace) -> None:
    """Set the loss and the gradient at the iterate."""
    q, rank = w.parameters, w.rank
    assign(w.image, w.delta[0], w.basis[0], rank)
    for j in range(1, q):
        add_multiple(w.image, w.delta[j], w.basis[j], rank)
    loss = w.exact_loss
    for k in range(rank):
        loss += (w.anchor_misfit[k] - w.image[k]) ** 2
    for j in range(q):
        w.gradient[j] = w.anchor_gradient[j] + 2 * dot(w.basis[j], w.image, rank)
    w.loss, w.gradient_norm = loss, norm(w.gradient, q)


@kernel
def descend(w: Workspace, history: Floats, steps: int) -> int:
    """Take up to `steps` steps, or as many as end the stage, and return how many were taken."""
    if w.seconds >= w.time_limit:
        _stop(w, TIME_LIMIT)
        return 0
    for taken in range(steps):
        if w.history_density and w.iterations == w.next_recorded:
            record(w, history)
            w.next_recorded += 1 + w.iterations // w.history_density
        if _has_ended(w):
            return taken
        if not methods.step(w):
            _end_cycle(w)
            return taken
        w.iterations += 1
        w.cycle_steps += 1
        _evaluate(w)
    return steps


@inlined
def _has_ended(w: Workspace) -> bool:
    """Stop the descent, or end the cycle, if either is due."""
    if not w.loss <= w.loss_limit:
        _stop(w, DIVERGED)
        return True
    at_stride = w.cycle_steps % _STRIDE == 0
    if w.gradient_norm <= w.threshold or at_stride:
        noise = w.anchor_noise + _ROUNDING * w.sigma_max * norm(w.delta, w.parameters) * w.sigma_max
        if w.gradient_norm + noise <= w.threshold:
            _stop(w, CONVERGED)
            return True
        # Conjugate gradient goes on below the noise, where the flattest directions are found.
        if w.gradient_norm <= noise and w.method != CONJUGATE_GRADIENT:
            _end_cycle(w)
            return True
        if at_stride and w.cycle_steps and w.method != CONJUGATE_GRADIENT and not _has_moved(w):
            _stop(w, STALLED)
            return True
    if w.iterations == w.max_iterations:
        _stop(w, MAX_ITERATIONS)
        return True
    return False


@kernel
def _has_moved(w: Workspace) -> bool:
    """Whether the iterate, as float64, has changed since the last look."""
    moved = False
    for j in range(w.parameters):
        value = w.origin[j] + w.delta[j]
        moved |= value != w.snapshot[j]
        w.snapshot[j] = value
    return moved


@kernel
def _end_cycle(w: Workspace) -> None:
    q = w.parameters
    if w.anchored_on_rows:
        move = norm(w.image, w.rank)
        w.strikes += not move < w.last_move / 2
        w.last_move = move
        exhausted = w.strikes == _STRIKES or w.cycle_steps == 0
        if _cycle_error(w) <= (_ACCURACY if exhausted else _CONJUGATE_ACCURACY):
            _stop(w, CONVERGED)
            return
        if exhausted:
            _stop(w, STALLED)
            return
    coordinates.move(w, w.anchor, w.anchor_low, w.delta)
    fill(w.delta, 0.0, q)
    if not math.isnan(w.tolerance):
        fill(w.anchor_low, 0.0, q)  # a tolerance must be met by coefficients that can be reported
    residuals.begin_pass(w, w.anchor, w.anchor_low)
    w.stage = REANCHOR


@kernel
def _cycle_error(w: Workspace) -> float:
    """The relative error that a whole cycle of conjugate gradient shows, where it shows one.

    On ill-conditioned data no gradient that can be computed is small enough to bound the error.
    But a cycle solves the problem that its true gradient poses, so its move was the error.
    """
    trusted = w.sigma_max * EPSILON < w.sigma_min / 16
    if not (w.method == CONJUGATE_GRADIENT and math.isnan(w.tolerance) and trusted):
        return math.inf
    change = size = 0.0
    for j in range(w.lead, w.parameters):
        change += (w.delta[j] * w.unit[j] * w.spread[j]) ** 2
        size += (w.anchor[j] * w.spread[j]) ** 2
    slopes = math.sqrt(change) / max(math.sqrt(size), w.y_size)
    return float(max(slopes, w.last_move / w.y_size)) if w.cycle_steps else math.inf


@inlined
def _stop(w: Workspace, reason: int) -> None:
    w.stop_reason, w.stage = reason, REPORT


@kernel
def locate(w: Workspace) -> None:
    """Put the iterate's working coefficients in `w.spare` and `w.spare_low`."""
    for j in range(w.parameters):
        w.spare[j], w.spare_low[j] = w.anchor[j], w.anchor_low[j]
    coordinates.move(w, w.spare, w.spare_low, w.delta)


@kernel
def record(w: Workspace, history: Floats) -> None:
    """Append the iterate to the history."""
    row = history[w.recorded]
    row[0] = w.iterations
    row[1] = math.ldexp(w.loss, 2 * w.y_exponent)
    row[2] = math.ldexp(w.gradient_norm, w.y_exponent)
    locate(w)
    coordinates.to_user_units(w, row[HISTORY_HEAD:], w.spare, w.spare_low)
    w.recorded += 1
    w.last_recorded = w.iterations
