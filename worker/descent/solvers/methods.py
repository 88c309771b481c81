"""One step of each method. A step changes the iterate's `delta`, given its gradient there.

With kinks, each fixed step is followed by the proximal map.
"""

from pente.model.layout import Record
from worker.descent.fields import Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import (
    add_multiple,
    assign,
    dot,
)
from worker.descent.request import GRADIENT_DESCENT, LINE_SEARCH, MOMENTUM, SEQUENTIAL
from worker.descent.scratch import Scratch
from worker.descent.solvers import conjugate
from worker.descent.solvers.conjugate import Conjugate
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.iterate import Anchor, Iterate
from worker.descent.solvers.kinks import Kinks, proximal
from worker.descent.solvers.spectrum import Rates


class Momentum(Record):
    velocity: Vector
    last_gradient: Vector  # without the lasso's slope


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
        for j in range(frame.parameters if anchor.kinks.is_any else 0):
            iterate.delta[j] = proximal(anchor.kinks, j, iterate.delta[j], rates.learning_rate)
    elif rates.method == SEQUENTIAL:
        _sequential(iterate, anchor, frame, rates)
    elif rates.method == MOMENTUM:
        _momentum(iterate, memory.momentum, anchor.kinks, frame, rates)
    elif rates.method == LINE_SEARCH:
        return _line_search(iterate, frame, scratch)
    elif anchor.kinks.is_any:
        return conjugate.step_on_faces(iterate, memory.conjugate, anchor, frame, threshold, scratch)
    else:
        return conjugate.step(iterate, memory.conjugate, frame, threshold, scratch)
    return True


@kernel
def _sequential(iterate: Iterate, anchor: Anchor, frame: Frame, rates: Rates) -> None:
    for position in range(frame.first_slope, frame.parameters + frame.first_slope):
        j = position if position < frame.parameters else 0  # the intercept goes last
        slope = anchor.gradient[j] + 2 * dot(frame.basis[j], iterate.change_of_fit, frame.rank)
        change = -rates.learning_rate * slope
        move = iterate.delta[j] + change
        if anchor.kinks.is_any:
            move = proximal(anchor.kinks, j, move, rates.learning_rate)
            change = move - iterate.delta[j]
        iterate.delta[j] = move
        add_multiple(iterate.change_of_fit, change, frame.basis[j], frame.rank)


@kernel
def _momentum(iterate: Iterate, memory: Momentum, kinks: Kinks, frame: Frame, rates: Rates) -> None:
    """Nesterov's. The gradient is linear, so the last two give the one at the point ahead."""
    velocity, last, gradient = memory.velocity, memory.last_gradient, iterate.gradient
    for j in range(frame.parameters):
        smooth = gradient[j] - kinks.side[j] * kinks.lasso[j] if kinks.is_any else gradient[j]
        if iterate.iterations == 0:
            velocity[j], last[j] = 0.0, smooth
        ahead = gradient[j] + rates.momentum * (smooth - last[j])
        velocity[j] = rates.momentum * velocity[j] - rates.learning_rate * ahead
        last[j], move = smooth, iterate.delta[j] + velocity[j]
        if kinks.is_any:
            move = proximal(kinks, j, move, rates.learning_rate)
            velocity[j] = move - iterate.delta[j]
        iterate.delta[j] = move


@kernel
def _line_search(iterate: Iterate, frame: Frame, scratch: Scratch) -> bool:
    direction = scratch.vector
    assign(direction, -1 / iterate.gradient_norm, iterate.gradient, frame.parameters)
    distance = conjugate.best_distance(
        scratch.other_vector, direction, iterate.gradient_norm, frame
    )
    if distance == 0:
        return False
    add_multiple(iterate.delta, distance, direction, frame.parameters)
    return True
