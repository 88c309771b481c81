"""The penalties and the bounds on the coefficients, in working coordinates.

The lasso and the bounds give the objective *kinks*: values of one coefficient at which its slope
jumps. Between kinks the objective is a quadratic.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent.fields import Point, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import add_product, ldexp
from worker.descent.request import HUBER, SD_UNITS, Request
from worker.descent.scaling import Scaling

_OVERWHELMING = 1e150  # a greater penalty could change nothing, and might overflow


class Penalty(Record):
    """The objective gains (ridge * c)² + lasso * |c| for each coefficient c."""

    l1: float  # as the user gave them
    l2: float
    has_ridge: bool
    has_kinks: bool
    ridge: Vector
    lasso: Vector
    lowest: Vector
    highest: Vector


@kernel
def choose(
    penalty: Penalty, l1: float, l2: float, request: Request, scaling: Scaling, deviations: Floats
) -> None:
    """`deviations` has each column's standard deviation, if the penalty is in those units."""
    penalty.l1, penalty.l2, penalty.has_ridge = l1, l2, l2 > 0
    penalty.has_kinks = l1 > 0 or request.has_bounds
    # Huber's objective is in y's units, and the squared error in their square.
    y_exponent = scaling.y_exponent
    loss_exponent = y_exponent if request.objective == HUBER else 2 * y_exponent
    for j in range(scaling.parameters + 2):
        penalty.ridge[j] = penalty.lasso[j] = 0.0
        penalty.lowest[j], penalty.highest[j] = -math.inf, math.inf
    for j in range(scaling.parameters if penalty.has_ridge or penalty.has_kinks else 0):
        to_user = y_exponent - scaling.exponent[j]
        penalty.lowest[j] = ldexp(request.lowest[scaling.place[j]], -to_user)
        penalty.highest[j] = ldexp(request.highest[scaling.place[j]], -to_user)
        if j >= scaling.first_slope:
            size, exponent = 1.0, to_user
            if request.penalty_units == SD_UNITS:
                size, exponent = deviations[j], y_exponent
            lasso = ldexp(l1 * size, exponent - loss_exponent)
            half, odd = divmod(2 * exponent - loss_exponent, 2)
            ridge = ldexp(math.sqrt(l2) * math.sqrt(1 + odd) * size, half)
            penalty.lasso[j], penalty.ridge[j] = (
                min(lasso, _OVERWHELMING),
                min(ridge, _OVERWHELMING),
            )


@kernel
def multiply(target: Penalty, penalty: Penalty, factor: float, count: int) -> None:
    """The same bounds, with `factor` times the penalties."""
    target.has_ridge, target.has_kinks = penalty.has_ridge, penalty.has_kinks
    for j in range(count):
        target.ridge[j] = penalty.ridge[j] * math.sqrt(factor)
        target.lasso[j] = penalty.lasso[j] * factor
        target.lowest[j], target.highest[j] = penalty.lowest[j], penalty.highest[j]


@inlined
def sign(value: float) -> float:
    return 1.0 if value > 0 else -1.0 if value < 0 else 0.0


@inlined
def is_at_bound(penalty: Penalty, point: Point, j: int) -> bool:
    value = point.high[j]
    return bool(point.low[j] == 0 and (value == penalty.lowest[j] or value == penalty.highest[j]))


@inlined
def is_at_kink(penalty: Penalty, point: Point, j: int) -> bool:
    return bool(is_at_bound(penalty, point, j) or (point.high[j] == 0 and penalty.lasso[j] > 0))


@kernel
def clip(point: Point, penalty: Penalty, count: int) -> None:
    """Move each coefficient that is out of bounds onto its bound."""
    for j in range(count):
        if point.high[j] - penalty.lowest[j] + point.low[j] < 0:
            point.high[j], point.low[j] = penalty.lowest[j], 0.0
        elif point.high[j] - penalty.highest[j] + point.low[j] > 0:
            point.high[j], point.low[j] = penalty.highest[j], 0.0


@kernel
def ridge_value(penalty: Penalty, point: Point, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += (penalty.ridge[j] * point.high[j]) ** 2
    return total


@kernel
def lasso_value(penalty: Penalty, point: Point, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += penalty.lasso[j] * abs(point.high[j])
    return total


@kernel
def add_pull(moments: Point, weight: float, penalty: Penalty, point: Point, count: int) -> None:
    """Add minus half the ridge's gradient at `point`, times `weight`."""
    for j in range(count):
        if penalty.ridge[j] > 0:
            pull, pull_low = add_product(0.0, 0.0, penalty.ridge[j], point.high[j], point.low[j])
            pull, pull_low = add_product(0.0, 0.0, penalty.ridge[j], pull, pull_low)
            moments.high[j], moments.low[j] = add_product(
                moments.high[j], moments.low[j], -weight, pull, pull_low
            )
