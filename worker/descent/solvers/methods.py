"""One step of each method. A step changes the iterate's `delta`, given its gradient there."""

import math

from pente.model.layout import Floats, Record
from worker.descent.fields import Matrix, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import (
    add_multiple,
    assign,
    combine,
    dot,
    multiply,
    norm,
    orthogonalise,
)
from worker.descent.request import GRADIENT_DESCENT, LINE_SEARCH, MOMENTUM, SEQUENTIAL
from worker.descent.scratch import Scratch
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.iterate import Anchor, Iterate
from worker.descent.solvers.spectrum import Rates


class Momentum(Record):
    velocity: Vector
    last_gradient: Vector


class Conjugate(Record):
    gradient: Vector  # by recurrence
    gradient_norm: float
    direction: Vector  # over that norm, so that no square overflows
    past_gradients: Matrix  # this cycle's, of length 1


class Memory(Record):
    """What each method keeps from one step to the next. Its first step fills it."""

    momentum: Momentum
    conjugate: Conjugate


@inlined
def step(
    iterate: Iterate,
    memory: Memory,
    anchor: Anchor,
    frame: Frame,
    rates: Rates,
    threshold: float,
    scratch: Scratch,
) -> bool:
    """Take one step. False means that the method has none left to take from this anchor."""
    if rates.method == GRADIENT_DESCENT:
        add_multiple(iterate.delta, -rates.learning_rate, iterate.gradient, frame.parameters)
    elif rates.method == SEQUENTIAL:
        _sequential(iterate, anchor, frame, rates)
    elif rates.method == MOMENTUM:
        _momentum(iterate, memory.momentum, frame, rates)
    elif rates.method == LINE_SEARCH:
        return _line_search(iterate, frame, scratch)
    else:
        return _conjugate_gradient(iterate, memory.conjugate, frame, threshold, scratch)
    return True


@kernel
def _sequential(iterate: Iterate, anchor: Anchor, frame: Frame, rates: Rates) -> None:
    for position in range(frame.first_slope, frame.parameters + frame.first_slope):
        j = position if position < frame.parameters else 0  # the intercept goes last
        slope = anchor.gradient[j] + 2 * dot(frame.basis[j], iterate.change_of_fit, frame.rank)
        change = -rates.learning_rate * slope
        iterate.delta[j] += change
        add_multiple(iterate.change_of_fit, change, frame.basis[j], frame.rank)


@kernel
def _momentum(iterate: Iterate, memory: Momentum, frame: Frame, rates: Rates) -> None:
    """Nesterov's. The gradient is linear, so the last two give the one at the point ahead."""
    velocity, last, gradient = memory.velocity, memory.last_gradient, iterate.gradient
    for j in range(frame.parameters):
        if iterate.iterations == 0:
            velocity[j], last[j] = 0.0, gradient[j]
        ahead = gradient[j] + rates.momentum * (gradient[j] - last[j])
        velocity[j] = rates.momentum * velocity[j] - rates.learning_rate * ahead
        last[j] = gradient[j]
        iterate.delta[j] += velocity[j]


@kernel
def _best_distance(change_of_fit: Floats, direction: Floats, slope: float, frame: Frame) -> float:
    """How far to go along a direction down which the loss falls by `slope`; 0 if that is unsafe.

    `change_of_fit` gets what one unit of the direction does.
    """
    count, rank = frame.parameters, frame.rank
    combine(change_of_fit, frame.basis, direction, count, rank)
    stretch = norm(change_of_fit, rank)
    # A direction flatter than the spectrum allows is rounding noise that leaves the fit alone.
    if rank < count and stretch < frame.sigma_min * norm(direction, count) / 2:
        return 0.0
    distance = slope / stretch / stretch / 2
    return distance if math.isfinite(distance) else 0.0


@kernel
def _line_search(iterate: Iterate, frame: Frame, scratch: Scratch) -> bool:
    direction = scratch.vector
    assign(direction, -1 / iterate.gradient_norm, iterate.gradient, frame.parameters)
    distance = _best_distance(scratch.other_vector, direction, iterate.gradient_norm, frame)
    if distance == 0:
        return False
    add_multiple(iterate.delta, distance, direction, frame.parameters)
    return True


@kernel
def _conjugate_gradient(
    iterate: Iterate, memory: Conjugate, frame: Frame, threshold: float, scratch: Scratch
) -> bool:
    """Each gradient is kept at right angles to all before it, so `rank` steps end a cycle."""
    count, taken, gradient = frame.parameters, iterate.cycle_steps, memory.gradient
    if taken == frame.rank:
        return False
    if taken == 0:
        assign(gradient, 1.0, iterate.gradient, count)
    orthogonalise(gradient, memory.past_gradients, taken, count)
    length = norm(gradient, count)
    if not 1e-300 < length < math.inf or (taken and length <= threshold / 2):
        return False
    assign(memory.past_gradients[taken], 1 / length, gradient, count)
    for j in range(count):
        carried = length / memory.gradient_norm * memory.direction[j] if taken else 0.0
        memory.direction[j] = carried - memory.past_gradients[taken, j]
    memory.gradient_norm = length
    change_of_fit, curvature = scratch.vector, scratch.other_vector
    distance = _best_distance(change_of_fit, memory.direction, length, frame)
    if distance == 0:
        return False
    add_multiple(iterate.delta, distance, memory.direction, count)
    multiply(curvature, frame.basis, change_of_fit, count, frame.rank)
    add_multiple(gradient, 2 * distance, curvature, count)
    return True
