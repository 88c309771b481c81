"""Measure where the descent stopped against the exact solution."""

import math

from pente.model.figures import Summary
from pente.model.layout import Floats
from pente.model.records import AGREEMENT
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent import units
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import EPSILON, add_point, copy_point, dot, multiply
from worker.descent.penalty import Penalty
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.yardsticks import Yardsticks

_CLOSE = 0.05  # standard errors
_INVISIBLE = 1e-12  # of the smallest y, as a change in any row's fit


@kernel
def measure(
    summary: Summary,
    found: Point,
    exact: Point,
    factor: Factor,
    scaling: Scaling,
    penalty: Penalty,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> float:
    """Write both relative errors and whether they agree, and return the gap in the loss."""
    count, is_unique = factor.parameters, factor.nullity == 0
    difference, reduced, change_of_fit = scratch.point, scratch.other_point, scratch.vector
    copy_point(difference, found, count)
    add_point(difference, -1.0, exact, count)
    distance = size = 0.0
    for j in range(scaling.first_slope, count):
        distance += (difference.high[j] * factor.spread[j]) ** 2
        size += (exact.high[j] * factor.spread[j]) ** 2
    slopes = math.sqrt(distance) / max(math.sqrt(size), yardsticks.y_size)
    summary.coefficient_error = slopes if is_unique else math.nan

    if penalty.has_kinks:
        copy_point(reduced, difference, count)
    else:
        factors.reduce(reduced, factor, difference)
    multiply(change_of_fit, factor.r, reduced.high, factor.rank, count)
    gap = dot(change_of_fit, change_of_fit, factor.rank)
    apart = math.sqrt(abs(gap - penalties.ridge_value(penalty, reduced, count)))
    apart -= EPSILON * math.sqrt(yardsticks.y_mean_square)
    summary.prediction_error = 0.0 if apart < 0 else apart / yardsticks.y_size
    summary.agrees = summary.prediction_error <= AGREEMENT and (
        slopes <= AGREEMENT or not is_unique
    )
    return gap


@kernel
def gap_at_kinks(
    found: Point, exact: Point, downhill: Floats, penalty: Penalty, count: int
) -> float:
    """What leaving the exact solution's kinks and signs adds to the loss, beyond the quadratic."""
    gap = 0.0
    for j in range(count):
        if penalties.is_at_kink(penalty, exact, j):
            gap -= 2 * downhill[j] * (found.high[j] - exact.high[j])
        gap += penalty.lasso[j] * (
            abs(found.high[j]) - penalties.sign(exact.high[j]) * found.high[j]
        )
    return abs(gap)


@kernel
def agree_one_by_one(
    found: Floats,
    exact: Floats,
    smallest_y: float,
    scaling: Scaling,
    yardsticks: Yardsticks,
    scratch: Scratch,
) -> bool:
    """Whether each coefficient, in the user's units, has six digits or cannot be told apart.

    An error that is tiny beside a wild row can still be larger than every other row.
    """
    plain, allowed = scratch.vector, scratch.other_vector
    invisible = _INVISIBLE * min(smallest_y, yardsticks.y_size)
    for j in range(scaling.parameters):
        plain[j] = max(_CLOSE * yardsticks.standard_error * yardsticks.sensitivity[j], invisible)
    units.write_plain(allowed, plain, 1.0, scaling)
    for j in range(scaling.parameters):
        k = scaling.place[j]
        if not abs(found[k] - exact[k]) <= max(AGREEMENT * abs(exact[k]), allowed[k]):
            return False
    return True
