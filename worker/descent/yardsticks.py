"""The sizes that errors are measured against. They say nothing of where the solution lies."""

import math

from pente.model.layout import Record
from worker.descent import units
from worker.descent.factor import Factor
from worker.descent.fields import Point, Vector
from worker.descent.jit import kernel
from worker.descent.passes.ranges import Ranges
from worker.descent.scaling import Scaling


class Yardsticks(Record):
    """Distances between fits are root mean squares over the rows, in y's working scale."""

    # From the factor.
    y_varies: bool
    y_size: float  # y's standard deviation, or its RMS if it is constant
    y_mean_square: float
    y_squares: float  # the weighted sum that R² compares the residuals' with
    amplification: float  # bounds the standardised slopes' error by the fit's
    sensitivity: Vector  # bounds each plain coefficient's error by the fit's

    # From the exact solution's residuals.
    least_loss: float
    loss_base: float  # the loss is this plus the factor's part and the lasso
    standard_error: float  # a fit this far off is one standard error off in some coefficient
    resolution: float  # a distance that the arithmetic cannot tell from none
    is_perfect: bool
    dwarfs_rows: bool  # `y_size` is set by a few wild rows, and means nothing to the rest


@kernel
def measure(
    yardsticks: Yardsticks, factor: Factor, scaling: Scaling, ranges: Ranges, room: Point
) -> None:
    """Fill in those that follow from the factor."""
    count, y = scaling.parameters, scaling.features
    spread, is_constant = factor.spread[count], ranges.lowest[y] == ranges.highest[y]
    yardsticks.y_varies = spread > 0 and not (scaling.first_slope and is_constant)
    yardsticks.y_mean_square = (scaling.centre[count] + factor.mean[count]) ** 2 + spread**2
    yardsticks.y_squares = spread**2 * factor.total_weight
    size = spread if yardsticks.y_varies else math.sqrt(yardsticks.y_mean_square)
    yardsticks.y_size = size if size > 0 else 1.0
    square = 0.0
    for j in range(scaling.first_slope, count):
        square += (factor.closeness[j] * factor.spread[j]) ** 2
    yardsticks.amplification = max(math.sqrt(square), 1.0)
    units.plain_norms(yardsticks.sensitivity, factor.inverse, factor.rank, scaling, room)
