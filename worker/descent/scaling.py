"""How a dataset's inputs become the columns that the kernels work on, with no rounding.

Columns are numbered: the intercept's (if there is one), the coefficients', then y's. A column is
z = (input * scale - origin)^power * multiplier - centre, where both factors are powers of two.
Coefficients on these columns are the *working* coordinates.
"""

import math

from pente.model.layout import Record
from worker.descent.fields import Indices, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.passes.ranges import Ranges
from worker.descent.request import Request

# The most binary orders of magnitude that an origin may put between a power and its coefficient.
_MAX_SHIFT_BITS = 400


class Scaling(Record):
    features: int
    weighted: bool
    first_slope: int  # the first coefficient's column: 1 with an intercept, else 0
    parameters: int  # also the number of y's column
    weight_scale: float
    y_exponent: int
    is_shifted: bool  # whether any origin is not zero

    # By input.
    scale: Vector
    origin: Vector

    # By column.
    source: Indices  # which input
    power: Indices
    lower: Indices  # the column of the next lower power of that input; 0 below the first
    higher: Indices  # and of the next higher; 0 above the last
    exponent: Indices  # a power of the input, over 2 to this, is that power of z + centre
    multiplier: Vector
    centre: Vector


@inlined
def _exponent(magnitude: float) -> int:
    return max(math.frexp(magnitude)[1], -1000)


@kernel
def choose(scaling: Scaling, request: Request, ranges: Ranges) -> None:
    """Bring each column, and its penalty, to at most 1, and centre it near its mean."""
    scaling.features, scaling.weighted = request.features, request.weighted
    scaling.first_slope, scaling.is_shifted = int(request.fit_intercept), False
    # Weights of 1 stay 1, and so give the very bits that no weights give.
    scaling.weight_scale = math.ldexp(2.0, -_exponent(ranges.largest_weight))
    scaling.power[0] = scaling.higher[0] = scaling.exponent[0] = 0
    scaling.multiplier[0], scaling.centre[0] = 1.0, 0.0
    column = scaling.first_slope
    for source in range(request.features):
        _add_powers(scaling, ranges, source, column, request.degree, request.l2)
        column += request.degree
    _add_powers(scaling, ranges, request.features, column, 1, 0.0)
    scaling.parameters, scaling.y_exponent = column, scaling.exponent[column]


@kernel
def _add_powers(
    scaling: Scaling, ranges: Ranges, source: int, first: int, degree: int, l2: float
) -> None:
    """Lay out powers 1 to `degree` of an input, from column `first` on."""
    exponent = _exponent(max(-ranges.lowest[source], ranges.highest[source]))
    scale = math.ldexp(1.0, -exponent)
    lowest, highest = ranges.lowest[source] * scale, ranges.highest[source] * scale
    # A penalty is on the coefficients of the plain powers, so it rules out another origin.
    origin = _origin(lowest, highest, degree) if scaling.first_slope and l2 == 0 else 0.0
    scaling.scale[source], scaling.origin[source] = scale, origin
    scaling.is_shifted |= origin != 0
    largest, mean = max(origin - lowest, highest - origin), ranges.mean[source] * scale - origin
    largest_power = mean_power = 1.0
    for power in range(1, degree + 1):
        column = first + power - 1
        largest_power, mean_power = largest_power * largest, mean_power * mean
        total = exponent * power
        if power > 1 or origin != 0:
            total += _exponent(largest_power)
        if l2 > 0:
            total = max(total, _exponent(math.sqrt(l2)))
        extra = exponent * power - total
        multiplier = math.ldexp(1.0, extra) if extra else 1.0
        scaling.source[column], scaling.power[column] = source, power
        scaling.lower[column] = column - 1 if power > 1 else 0
        scaling.higher[column] = column + 1 if power < degree else 0
        scaling.exponent[column], scaling.multiplier[column] = total, multiplier
        scaling.centre[column] = mean_power * multiplier if scaling.first_slope else 0.0


@inlined
def _origin(lowest: float, highest: float, degree: int) -> float:
    """The middle of a range that lies far from zero, where plain powers would be nearly alike."""
    width = highest - lowest
    if degree == 1 or width == 0 or max(lowest, -highest) <= width / 4:
        return 0.0
    return (lowest + highest) / 2 if (2 - _exponent(width)) * degree <= _MAX_SHIFT_BITS else 0.0
