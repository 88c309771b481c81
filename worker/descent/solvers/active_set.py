"""The exact minimum of a factor's quadratic under a lasso and bounds, by an active-set method.

Coefficients are either held at a kink or *free*. The free ones are solved for by a QR factor of
their columns, which is updated as one meets a kink or another is released (Lawson and Hanson).
It ends when no held coefficient could lower the objective: those are the optimality conditions.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent.factor import Factor
from worker.descent.fields import Indices, Marks, Matrix, Point, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import (
    ROUNDING,
    add,
    add_multiple,
    assign,
    dot,
    fill,
    norm,
)
from worker.descent.penalty import Penalty, is_at_kink, sign
from worker.descent.scratch import Scratch


class ActiveSet(Record):
    parameters: int
    rank: int
    columns: Matrix  # Q'R with a column in each row, where Q makes the free ones a triangle
    size: int
    free: Indices  # in the triangle's order
    is_free: Marks
    is_passed_over: Marks  # rounding alone made it look worth releasing
    # Minus half the gradient, with the lasso's slope taken on each coefficient's `side` of zero.
    downhill: Vector
    side: Vector
    doubt: float  # how far from the truth the fit behind `downhill` may be
    residual: float  # the RMS of the residuals behind it
    travelled: float  # by the fit, since `downhill` was given


@kernel
def begin(active: ActiveSet, factor: Factor) -> None:
    active.parameters, active.rank, active.size = factor.parameters, factor.rank, 0
    for j in range(factor.parameters):
        active.is_free[j] = False
        for k in range(factor.rank):
            active.columns[j, k] = factor.r[k, j]


@kernel
def aim_by_factor(
    active: ActiveSet, factor: Factor, penalty: Penalty, point: Point, terms: float
) -> None:
    """Fill `downhill` without the rows. `terms` is the size of the point's terms."""
    for j in range(factor.parameters):
        active.downhill[j] = -sign(point.high[j]) * penalty.lasso[j] / 2
    for k in range(factor.rank):
        misfit = factor.target[k] - dot(factor.r[k], point.high, factor.parameters)
        add_multiple(active.downhill, misfit, factor.r[k], factor.parameters)
    active.doubt, active.residual = ROUNDING * terms, factor.length[factor.parameters]


@kernel
def solve(
    active: ActiveSet, point: Point, factor: Factor, penalty: Penalty, scratch: Scratch
) -> bool:
    """Move a point within the bounds, whose `downhill` has been filled, to the minimum.

    False means that rounding kept it from settling.
    """
    count, step = active.parameters, scratch.vector
    active.travelled = 0.0
    for j in range(count):
        active.side[j], active.is_passed_over[j] = sign(point.high[j]), False
    for _ in range(100 * count + 100):
        for j in range(count):
            if not (active.is_free[j] or is_at_kink(penalty, point, j)):
                _release(active, j, factor, step)
        if not _minimise_free(active, point, penalty, scratch):
            continue
        j, direction = _steepest_held(active, point, factor, penalty)
        if j < 0:
            return True
        if point.high[j] == 0:
            _change_side(active, penalty, j, direction)
        if not _release(active, j, factor, step):
            _trade(active, point, factor, penalty, j, direction, step)
    return False


@inlined
def _change_side(active: ActiveSet, penalty: Penalty, j: int, side: float) -> None:
    active.downhill[j] += (active.side[j] - side) * penalty.lasso[j] / 2
    active.side[j] = side


@inlined
def _gain(active: ActiveSet, point: Point, penalty: Penalty, j: int, direction: float) -> float:
    """Half the rate at which the objective falls as a coefficient moves up (1) or down (-1)."""
    bound = penalty.highest[j] if direction > 0 else penalty.lowest[j]
    if point.high[j] == bound and point.low[j] == 0:
        return -math.inf
    side = active.side[j] if point.high[j] else direction
    return float(direction * (active.downhill[j] + (active.side[j] - side) * penalty.lasso[j] / 2))


@inlined
def _noise(active: ActiveSet, factor: Factor, penalty: Penalty, j: int) -> float:
    fit = active.doubt + ROUNDING * active.travelled
    return float(factor.length[j] * fit + ROUNDING * penalty.lasso[j])


@kernel
def _steepest_held(
    active: ActiveSet, point: Point, factor: Factor, penalty: Penalty
) -> tuple[int, float]:
    """The coefficient that most wants to move, or -1, and which way."""
    best, best_direction, steepest = -1, 0.0, 0.0
    for j in range(active.parameters):
        if not (active.is_free[j] or active.is_passed_over[j]):
            up, down = _gain(active, point, penalty, j, 1.0), _gain(active, point, penalty, j, -1.0)
            gain = max(up, down)
            if gain > _noise(active, factor, penalty, j) and gain > steepest * factor.length[j]:
                best, best_direction, steepest = (
                    j,
                    1.0 if up > down else -1.0,
                    gain / factor.length[j],
                )
    return best, best_direction


@kernel
def _release(active: ActiveSet, j: int, factor: Factor, reflector: Floats) -> bool:
    """Add a column to the triangle by a Householder reflection, unless it depends on the rest."""
    size, left = active.size, active.rank - active.size
    column = active.columns[j][size:]
    distance = norm(column, left)
    if left == 0 or not distance > min(factor.noise[j], factor.length[j]):
        return False
    diagonal = -math.copysign(distance, column[0])
    assign(reflector, 1.0, column, left)
    reflector[0] -= diagonal
    assign(reflector, 1 / norm(reflector, left), reflector, left)
    for other in range(active.parameters):
        if not active.is_free[other]:
            rest = active.columns[other][size:]
            add_multiple(rest, -2 * dot(reflector, rest, left), reflector, left)
    fill(column, 0.0, left)
    column[0], active.free[size], active.is_free[j], active.size = diagonal, j, True, size + 1
    return True


@kernel
def _hold(active: ActiveSet, j: int) -> None:
    """Take a column out of the triangle, and close the gap by Givens rotations."""
    active.is_free[j], active.size, has_gap = False, active.size - 1, False
    for k in range(active.size):
        has_gap |= active.free[k] == j
        if has_gap:
            active.free[k] = active.free[k + 1]
            column = active.columns[active.free[k]]
            length = math.hypot(column[k], column[k + 1])
            cosine, sine = column[k] / length, column[k + 1] / length
            for other in range(active.parameters):
                a, b = active.columns[other, k], active.columns[other, k + 1]
                active.columns[other, k] = cosine * a + sine * b
                active.columns[other, k + 1] = cosine * b - sine * a
            column[k + 1] = 0.0


@kernel
def _back_substitute(values: Floats, active: ActiveSet) -> None:
    """From a change of fit, in Q's coordinates, to the free coefficients' that makes it."""
    for k in range(active.size - 1, -1, -1):
        column = active.columns[active.free[k]]
        values[k] /= column[k]
        add_multiple(values, -values[k], column, k)


@inlined
def _next_kink(active: ActiveSet, penalty: Penalty, j: int, direction: float) -> float:
    bound = penalty.highest[j] if direction > 0 else penalty.lowest[j]
    is_towards_zero = penalty.lasso[j] > 0 and active.side[j] * direction < 0
    return float(0.0 if is_towards_zero and bound * direction >= 0 else bound)


@inlined
def _steps_to(value: float, point: Point, j: int, step: float) -> float:
    return float(((value - point.high[j]) - point.low[j]) / step)


@kernel
def _advance(
    active: ActiveSet, point: Point, penalty: Penalty, step: Floats, count: int, most: float
) -> tuple[float, int]:
    """Move the first `count` of `free` by `most` steps, or until one meets a kink and is held.

    Return how many steps that was, and that coefficient or -1.
    """
    blocker, kink = -1, 0.0
    for k in range(count):
        j = active.free[k]
        ahead = _next_kink(active, penalty, j, step[k])
        room = _steps_to(ahead, point, j, step[k])
        if step[k] != 0 and room <= most and room < math.inf:
            most, blocker, kink = max(room, 0.0), j, ahead
    for k in range(count if most < math.inf else 0):
        j = active.free[k]
        point.high[j], point.low[j] = add(point.high[j], point.low[j], most * step[k], 0.0)
    if blocker >= 0:
        point.high[blocker], point.low[blocker] = kink, 0.0
        if kink == 0:
            _change_side(active, penalty, blocker, 0.0)
        if active.is_free[blocker]:
            _hold(active, blocker)
        for j in range(active.parameters if most > 0 else 0):
            active.is_passed_over[j] = False
        active.is_passed_over[blocker] = most == 0
    return most, blocker


@kernel
def _newton_step(step: Floats, change_of_fit: Floats, pull: Floats, active: ActiveSet) -> None:
    """The free coefficients' step that takes up their `pull`, in the triangle's order.

    `pull` is left holding how much that step takes off each coefficient's `downhill`.
    """
    for k in range(active.size):
        column = active.columns[active.free[k]]
        known = dot(column, change_of_fit, k)
        step[k] = change_of_fit[k] = (pull[active.free[k]] - known) / column[k]
    for j in range(active.parameters):
        if not active.is_free[j]:
            pull[j] = dot(active.columns[j], step, active.size)
    _back_substitute(step, active)


@kernel
def straight_stretch(
    move: Floats, active: ActiveSet, point: Point, penalty: Penalty, scratch: Scratch
) -> float:
    """As the lasso loses a share t of its strength, the minimum at `point` moves by t `move`.

    Return the t at which that line ends, because a coefficient meets a kink or leaves one.
    """
    step, pull, end = scratch.vector, scratch.point.high, 1.0
    for j in range(active.parameters):
        pull[j], move[j] = active.side[j] * penalty.lasso[j] / 2, 0.0
    _newton_step(step, scratch.other_vector, pull, active)
    for k in range(active.size):
        j = active.free[k]
        move[j] = step[k]
        if active.downhill[j] != 0:  # the point is not the minimum
            return 0.0
        if step[k] != 0:
            end = min(end, _steps_to(_next_kink(active, penalty, j, step[k]), point, j, step[k]))
    for j in range(active.parameters):
        if not active.is_free[j]:
            for direction in (1.0, -1.0):
                side = active.side[j] if point.high[j] else direction
                growth = direction * (side * penalty.lasso[j] / 2 - pull[j])
                gain = _gain(active, point, penalty, j, direction)
                if gain + growth * end > 0:
                    end = -gain / growth if gain < 0 else 0.0
    return end


@kernel
def _minimise_free(active: ActiveSet, point: Point, penalty: Penalty, scratch: Scratch) -> bool:
    """Take the Newton step in the free coefficients. False means that a kink cut it short."""
    step, change_of_fit, size = scratch.vector, scratch.other_vector, active.size
    change_of_downhill = scratch.point.high
    assign(change_of_downhill, 1.0, active.downhill, active.parameters)
    _newton_step(step, change_of_fit, change_of_downhill, active)
    share, blocker = _advance(active, point, penalty, step, size, 1.0)
    add_multiple(active.downhill, -share, change_of_downhill, active.parameters)
    active.travelled += share * norm(change_of_fit, size)
    return blocker < 0


@kernel
def _neutral_move(
    step: Floats, active: ActiveSet, factor: Factor, j: int, direction: float
) -> float:
    """Find how the free coefficients make up for a move of a dependent one, which follows them.

    Return the noise of the columns in that move.
    """
    assign(step, -direction, active.columns[j], active.size)
    _back_substitute(step, active)
    step[active.size], active.free[active.size], noise = direction, j, 0.0
    for k in range(active.size + 1):
        noise += abs(step[k]) * factor.noise[active.free[k]]
    return noise


@kernel
def _trade(
    active: ActiveSet,
    point: Point,
    factor: Factor,
    penalty: Penalty,
    j: int,
    direction: float,
    step: Floats,
) -> None:
    """Move a dependent coefficient, with the fit unchanged, until some coefficient meets a kink."""
    noise, blocker = _neutral_move(step, active, factor, j, direction), -1
    if direction * active.downhill[j] > noise * active.residual:
        _, blocker = _advance(active, point, penalty, step, active.size + 1, math.inf)
    if point.high[j] == 0:
        _change_side(active, penalty, j, 0.0)
    active.is_passed_over[j] |= blocker < 0


@kernel
def find_ties(
    active: ActiveSet, point: Point, factor: Factor, penalty: Penalty, step: Floats
) -> None:
    """At the minimum, cut the factor's neutral directions down to those that cost nothing.

    Those are the dependencies among the free columns and the held ones that could move for free.
    """
    count = factor.parameters
    for position in range(factor.rank, count):
        fill(factor.inverse[position], 0.0, count)
    room, factor.nullity = count - factor.rank, 0
    for j in range(count):
        if active.is_free[j] or factor.nullity == room:
            continue
        gain = max(_gain(active, point, penalty, j, 1.0), _gain(active, point, penalty, j, -1.0))
        noise = _neutral_move(step, active, factor, j, 1.0)
        if gain < -64 * _noise(active, factor, penalty, j) - noise * active.residual:
            continue
        position, size = factor.rank + factor.nullity, active.size
        neutral = factor.inverse[position]
        for k in range(size + 1):
            neutral[active.free[k]] = step[k]
        if _release(active, j, factor, step):
            fill(neutral, 0.0, count)
        else:
            factor.leeway[position], factor.nullity = 8 * noise + 1e-150, factor.nullity + 1
