"""Conjugate gradient, with each gradient kept at right angles to all before it.

With kinks it runs on one *face* at a time: the coefficients that are between kinks. Meeting a kink
starts it again on a smaller face. At a face's minimum, all that want to leave their kinks join it.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent.fields import Matrix, Vector
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import (
    ROUNDING,
    add_multiple,
    assign,
    combine,
    multiply,
    norm,
    orthogonalise,
)
from worker.descent.scratch import Scratch
from worker.descent.solvers import kinks as kink
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.iterate import Anchor, Iterate, gradient_noise


class Conjugate(Record):
    steps: int  # since the last start
    gradient: Vector  # by recurrence
    gradient_norm: float
    direction: Vector  # over that norm, so that no square overflows
    past_gradients: Matrix  # of length 1

    # The moves between which each coefficient stays on the face. They are equal if it is held.
    face_size: int
    lowest: Vector
    highest: Vector


@kernel
def best_distance(change_of_fit: Floats, direction: Floats, slope: float, frame: Frame) -> float:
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
def _turn(memory: Conjugate, count: int, negligible: float) -> bool:
    """Find the next direction, unless what is left of the gradient is negligible."""
    steps, gradient = memory.steps, memory.gradient
    orthogonalise(gradient, memory.past_gradients, steps, count)
    length = norm(gradient, count)
    if not max(negligible, 1e-300) < length < math.inf:
        return False
    assign(memory.past_gradients[steps], 1 / length, gradient, count)
    for j in range(count):
        carried = length / memory.gradient_norm * memory.direction[j] if steps else 0.0
        memory.direction[j] = carried - memory.past_gradients[steps, j]
    memory.gradient_norm, memory.steps = length, steps + 1
    return True


@kernel
def step(
    iterate: Iterate, memory: Conjugate, frame: Frame, threshold: float, scratch: Scratch
) -> bool:
    """Without kinks, `rank` steps end a cycle."""
    count, change_of_fit, curvature = frame.parameters, scratch.vector, scratch.other_vector
    memory.steps = iterate.cycle_steps
    if memory.steps == 0:
        assign(memory.gradient, 1.0, iterate.gradient, count)
    if memory.steps == frame.rank or not _turn(
        memory, count, threshold / 2 if memory.steps else 0.0
    ):
        return False
    distance = best_distance(change_of_fit, memory.direction, memory.gradient_norm, frame)
    if distance == 0:
        return False
    add_multiple(iterate.delta, distance, memory.direction, count)
    multiply(curvature, frame.basis, change_of_fit, count, frame.rank)
    add_multiple(memory.gradient, 2 * distance, curvature, count)
    return True


@kernel
def step_on_faces(
    iterate: Iterate,
    memory: Conjugate,
    anchor: Anchor,
    frame: Frame,
    threshold: float,
    scratch: Scratch,
) -> bool:
    """A cycle ends at a face's minimum from which no coefficient wants to leave its kink."""
    if iterate.cycle_steps > 200 * frame.parameters:
        return False  # rounding has it going round in circles
    noise = gradient_noise(iterate, anchor, frame)
    # Only a factor of full rank has no direction along which noise would be followed without end.
    negligible = threshold / 2 if frame.rank == frame.parameters else noise
    if iterate.cycle_steps == 0 or memory.steps < 0:
        _choose_face(
            memory, iterate, anchor, frame, noise if iterate.cycle_steps == 0 else math.inf
        )
    for _ in range(2):
        has_turned = memory.steps < memory.face_size and _turn(memory, frame.parameters, negligible)
        if has_turned and _move_on_face(iterate, memory, frame, scratch):
            return True
        if not _choose_face(memory, iterate, anchor, frame, noise):
            break
    return False


@kernel
def _choose_face(
    memory: Conjugate, iterate: Iterate, anchor: Anchor, frame: Frame, least_slope: float
) -> bool:
    """Start again, releasing those at a kink that are steeper than this. Say if there were any."""
    kinks, has_released = anchor.kinks, False
    memory.steps = memory.face_size = 0
    for j in range(frame.parameters):
        move, slope = iterate.delta[j], iterate.steepest[j]
        is_at_kink = kink.is_at_kink(kinks, j, move)
        if is_at_kink and not abs(slope) > least_slope:
            memory.gradient[j], memory.lowest[j], memory.highest[j] = 0.0, move, move
            continue
        lowest, highest = kinks.lowest[j], kinks.highest[j]
        if kinks.lasso[j] > 0 and kink.side_of(kinks, j, move, -slope) > 0:
            lowest = max(lowest, kinks.zero[j])
        elif kinks.lasso[j] > 0:
            highest = min(highest, kinks.zero[j])
        memory.gradient[j], memory.lowest[j], memory.highest[j] = slope, lowest, highest
        memory.face_size += 1
        has_released |= is_at_kink
    return has_released


@kernel
def _move_on_face(iterate: Iterate, memory: Conjugate, frame: Frame, scratch: Scratch) -> bool:
    """Go along the direction to its minimum, or to the first kink."""
    count, direction, delta = frame.parameters, memory.direction, iterate.delta
    change_of_fit, curvature = scratch.vector, scratch.other_vector
    combine(change_of_fit, frame.basis, direction, count, frame.rank)
    stretch, blocker = norm(change_of_fit, frame.rank), -1
    distance = memory.gradient_norm / stretch / stretch / 2
    if frame.rank < count and stretch <= ROUNDING * frame.sigma_max * norm(direction, count):
        distance = math.inf  # the fit stays as it is, and only the lasso falls
    for j in range(count):
        kink_ahead = memory.highest[j] if direction[j] > 0 else memory.lowest[j]
        if direction[j] != 0 and (kink_ahead - delta[j]) / direction[j] < distance:
            distance, blocker = (kink_ahead - delta[j]) / direction[j], j
    if not distance < math.inf:
        return False
    multiply(curvature, frame.basis, change_of_fit, count, frame.rank)
    for j in range(count):
        if memory.lowest[j] < memory.highest[j]:
            move = delta[j] + distance * direction[j]
            delta[j] = min(max(move, memory.lowest[j]), memory.highest[j])
            memory.gradient[j] += 2 * distance * curvature[j]
    if blocker >= 0:
        delta[blocker] = (
            memory.highest[blocker] if direction[blocker] > 0 else memory.lowest[blocker]
        )
        memory.steps = -1  # the next step chooses the smaller face
    return True
