"""The pass over the rows that were held out: how well the exact solution predicts them."""

import math

from pente.model.layout import Floats, Record
from worker.descent import tiles
from worker.descent.factor import Factor
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.arithmetic import fill
from worker.descent.linalg.lapack import Lapack
from worker.descent.passes.ranges import Ranges
from worker.descent.request import LOG, LOG1P, LOG10, SQRT, Request
from worker.descent.scaling import Scaling
from worker.descent.tiles import Tile


class Intervals(Record):
    """What a prediction interval is made of, in y's working scale. NaN if there is none."""

    critical_value: float
    residual_variance: float  # of a row of weight 1, in the working weights


class Holdout(Record):
    """Over the rows that have a prediction. Sums are of y's own units times `unit`."""

    rows: int
    covered: int
    unit: float
    absolute_errors: float
    squared_errors: float
    mean: float  # of y
    squared_deviations: float  # from that mean


@kernel
def begin(holdout: Holdout, request: Request, scaling: Scaling) -> None:
    holdout.rows = holdout.covered = 0
    holdout.absolute_errors = holdout.squared_errors = 0.0
    holdout.mean = holdout.squared_deviations = 0.0
    holdout.unit = 1.0 if request.y_transform else scaling.scale[scaling.features]


@inlined
def _in_own_units(value: float, transform: int) -> float:
    if transform == LOG:
        return math.exp(value)
    if transform == LOG10:
        return math.pow(10.0, value)
    if transform == LOG1P:
        return math.expm1(value)
    return max(value, 0.0) ** 2 if transform == SQRT else value


@vectorised
def find_predictable(
    is_predictable: Floats,
    request: Request,
    ranges: Ranges,
    factor: Factor,
    tile: Tile,
    block: Floats,
    start: int,
    lapack: Lapack,
) -> None:
    """Mark with 1 each row whose levels were fitted, and that the data determines."""
    terms, leverage = request.terms, tile.temporary_low
    fill(is_predictable, 1.0, tile.rows)
    for source in range(request.features):
        for i in range(tile.rows if terms.levels[source] else 0):
            is_predictable[i] *= ranges.has_level[
                terms.first_level[source] + int(block[source, start + i])
            ]
    if factor.nullity:
        tiles.whiten(tile, factor.inverse, factor.parameters, factor.parameters, lapack)
        tiles.sum_squares(leverage, tile, factor.rank)
        for k in range(factor.rank, factor.rank + factor.nullity):
            for i in range(tile.rows):
                is_predictable[i] *= (tile.whitened[k, i] / factor.leeway[k]) ** 2 <= leverage[i]


@vectorised
def add_tile(
    holdout: Holdout,
    intervals: Intervals,
    transform: int,
    y_scale: float,
    tile: Tile,
    y: Floats,
    is_predictable: Floats,
    fit_variance: Floats,
) -> None:
    """The tile's residuals must have been filled."""
    for i in range(tile.rows):
        if not is_predictable[i]:
            continue
        variance = fit_variance[i] + intervals.residual_variance / tile.weights[i]
        holdout.covered += abs(tile.residual[i]) <= intervals.critical_value * math.sqrt(variance)
        actual, error = _in_own_units(y[i], transform) * holdout.unit, tile.residual[i]
        if transform:
            error = actual - _in_own_units(y[i] - error / y_scale, transform)
        holdout.rows += 1
        holdout.absolute_errors += abs(error)
        holdout.squared_errors += error**2
        deviation = actual - holdout.mean  # Welford's update
        holdout.mean += deviation / holdout.rows
        holdout.squared_deviations += deviation * (actual - holdout.mean)
