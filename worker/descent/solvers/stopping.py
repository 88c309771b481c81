"""When a descent has come close enough, when it needs a truer gradient, and when it must stop."""

import math

from pente.model.layout import Record
from pente.model.records import CONVERGED, DIVERGED, MAX_ITERATIONS, STALLED
from worker.descent.factor import Factor
from worker.descent.fields import Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import EPSILON, norm
from worker.descent.request import CONJUGATE_GRADIENT, Request
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.exact import NEGLIGIBLE
from worker.descent.solvers.iterate import Anchor, Iterate, gradient_noise
from worker.descent.yardsticks import Yardsticks

# Beside the stop reasons, a verdict may be one of these.
GO_ON, END_CYCLE = -1, -2

# The relative error that any method must reach, and that conjugate gradient aims for.
_ACCURACY, _CONJUGATE_ACCURACY = 1e-8, 1e-12
_DIVERGENCE = 1e6
# Steps between looks for a stall. It is odd, so that bouncing between two points is not a stall.
_STRIDE = 63
# Cycles that may fail to halve the move before the descent gives up.
_STRIKES = 3


class Goal(Record):
    """How close to come."""

    accuracy: float  # relative to the whole fit
    distance: float  # from the best fit, whatever the whole fit's size
    threshold: float  # a gradient this small shows both


class Stopping(Record):
    aim: Goal
    enough: Goal  # what will do if the steps run out, or stop gaining
    is_conjugate: bool
    has_tolerance: bool
    max_iterations: int
    max_excess_loss: float
    last_position: Vector
    last_cycle_move: float
    strikes: int


@kernel
def begin(stopping: Stopping, request: Request, frame: Frame, yardsticks: Yardsticks) -> None:
    stopping.is_conjugate = request.method == CONJUGATE_GRADIENT
    stopping.has_tolerance = not math.isnan(request.tolerance)
    stopping.max_iterations = request.max_iterations
    stopping.strikes, stopping.last_cycle_move = 0, math.inf
    negligible = max(NEGLIGIBLE * yardsticks.standard_error, 2 * yardsticks.resolution)
    needed = negligible if yardsticks.dwarfs_rows else math.inf
    set_goal(stopping.enough, _ACCURACY, needed, frame, yardsticks)
    if stopping.is_conjugate:
        if yardsticks.dwarfs_rows and yardsticks.is_perfect:
            negligible = 0.0  # the small rows need every digit that there is
        set_goal(stopping.aim, _CONJUGATE_ACCURACY, negligible, frame, yardsticks)
    else:
        set_goal(stopping.aim, _ACCURACY, needed, frame, yardsticks)


@kernel
def set_goal(
    goal: Goal, accuracy: float, distance: float, frame: Frame, yardsticks: Yardsticks
) -> None:
    goal.accuracy, goal.distance = accuracy, distance
    # The fit is within |gradient| / (2 sigma_min) of the best, in RMS.
    relative = accuracy * yardsticks.y_size / yardsticks.amplification
    goal.threshold = min(relative, distance) * 2 * frame.sigma_min


@kernel
def limit_loss(stopping: Stopping, iterate: Iterate, yardsticks: Yardsticks) -> None:
    """Fix, at the first iterate, what will count as divergence."""
    start = max(yardsticks.loss_base + iterate.excess_loss, yardsticks.y_mean_square)
    stopping.max_excess_loss = min(_DIVERGENCE * start, 1e300) - yardsticks.loss_base


@kernel
def _unless_enough(
    reason: int, stopping: Stopping, iterate: Iterate, anchor: Anchor, frame: Frame
) -> int:
    bound = iterate.gradient_norm + gradient_noise(iterate, anchor, frame)
    return CONVERGED if bound <= stopping.enough.threshold else reason


@inlined
def judge_step(stopping: Stopping, iterate: Iterate, anchor: Anchor, frame: Frame) -> int:
    """The verdict before each step."""
    if not iterate.excess_loss <= stopping.max_excess_loss:
        return DIVERGED
    is_at_stride = iterate.cycle_steps % _STRIDE == 0
    if iterate.gradient_norm <= stopping.aim.threshold or is_at_stride:
        noise = gradient_noise(iterate, anchor, frame)
        if iterate.gradient_norm + noise <= stopping.aim.threshold:
            return CONVERGED
        # Conjugate gradient goes on below the noise, where the flattest directions are found.
        if not stopping.is_conjugate:
            if iterate.gradient_norm <= noise:
                return END_CYCLE
            if (
                is_at_stride
                and iterate.cycle_steps
                and not _has_moved(stopping, iterate, anchor, frame)
            ):
                return STALLED
    if iterate.iterations == stopping.max_iterations:
        return _unless_enough(MAX_ITERATIONS, stopping, iterate, anchor, frame)
    return GO_ON


@kernel
def _has_moved(stopping: Stopping, iterate: Iterate, anchor: Anchor, frame: Frame) -> bool:
    """Whether the iterate, as float64, has changed since the last look."""
    moved = False
    for j in range(frame.parameters):
        position = anchor.position[j] + iterate.delta[j]
        moved |= position != stopping.last_position[j]
        stopping.last_position[j] = position
    return moved


@kernel
def judge_cycle(
    stopping: Stopping,
    iterate: Iterate,
    anchor: Anchor,
    frame: Frame,
    factor: Factor,
    yardsticks: Yardsticks,
) -> int:
    """The verdict when a cycle has no more to give. `END_CYCLE` asks for another.

    On ill-conditioned data no gradient that can be computed is small enough to bound the error.
    But a cycle of conjugate gradient solves the problem that its true gradient poses, so its move
    was the error.
    """
    if not anchor.is_on_rows:
        return END_CYCLE
    is_own_rule = stopping.is_conjugate and not stopping.has_tolerance
    if is_own_rule and anchor.kinks.is_any and iterate.cycle_steps == 0:
        return CONVERGED  # the true gradient meets the optimality conditions, to its last digits
    move = norm(iterate.change_of_fit, frame.rank)
    stopping.strikes += not move < stopping.last_cycle_move / 2
    stopping.last_cycle_move = move
    is_exhausted = stopping.strikes == _STRIKES or iterate.cycle_steps == 0
    is_trusted = frame.sigma_max * EPSILON < frame.sigma_min / 16 and iterate.cycle_steps > 0
    if is_own_rule and is_trusted:
        change = size = 0.0
        for j in range(frame.first_slope, frame.parameters):
            change += (iterate.delta[j] * frame.unit[j] * factor.spread[j]) ** 2
            size += (anchor.point.high[j] * factor.spread[j]) ** 2
        slopes = math.sqrt(change) / max(math.sqrt(size), yardsticks.y_size)
        if is_exhausted and anchor.kinks.is_any and frame.rank < frame.parameters:
            slopes = 0.0  # it may be wandering among solutions that are equally good
        goal = stopping.enough if is_exhausted else stopping.aim
        if max(slopes, move / yardsticks.y_size) <= goal.accuracy and move <= goal.distance:
            return CONVERGED
    return _unless_enough(STALLED, stopping, iterate, anchor, frame) if is_exhausted else END_CYCLE
