"""The penalty on the coefficients, in working coordinates."""

import math

from pente.model.layout import Record
from worker.descent.fields import Point, Vector
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add_product, fill
from worker.descent.scaling import Scaling


class Penalty(Record):
    has_ridge: bool
    ridge: Vector  # the penalty is the sum of (ridge * coefficient)²


@kernel
def choose(penalty: Penalty, scaling: Scaling, l2: float) -> None:
    penalty.has_ridge = l2 > 0
    fill(penalty.ridge, 0.0, scaling.parameters + 1)
    if penalty.has_ridge:
        for j in range(scaling.first_slope, scaling.parameters):
            penalty.ridge[j] = math.ldexp(math.sqrt(l2), -scaling.exponent[j])


@kernel
def value(penalty: Penalty, point: Point, parameters: int) -> float:
    total = 0.0
    for j in range(parameters):
        total += (penalty.ridge[j] * point.high[j]) ** 2
    return total


@kernel
def add_pull(moments: Point, weight: float, penalty: Penalty, point: Point, count: int) -> None:
    """Add minus half the penalty's gradient at `point`, times `weight`."""
    for j in range(count):
        if penalty.ridge[j] > 0:
            pull, pull_low = add_product(0.0, 0.0, penalty.ridge[j], point.high[j], point.low[j])
            pull, pull_low = add_product(0.0, 0.0, penalty.ridge[j], pull, pull_low)
            moments.high[j], moments.low[j] = add_product(
                moments.high[j], moments.low[j], -weight, pull, pull_low
            )
