"""The pass that takes residuals, and their products with each column, in double-double.

It is what makes the exact solution and the descent more accurate than the factor they work on.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent import penalty as penalties
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import (
    add,
    add_point,
    add_product,
    dot,
    fill,
    two_product,
    two_sum,
)
from worker.descent.linalg.instructions import accumulate, fma
from worker.descent.penalty import Penalty
from worker.descent.scaling import Scaling
from worker.descent.tiles import Tile


class Residuals(Record):
    moments: Point  # the weighted sum of the residual times each column
    squares: float
    squares_low: float


@kernel
def begin(residuals: Residuals, parameters: int) -> None:
    fill(residuals.moments.high, 0.0, parameters)
    fill(residuals.moments.low, 0.0, parameters)
    residuals.squares = residuals.squares_low = 0.0


@vectorised
def subtract_fit(tile: Tile, scaling: Scaling, point: Point) -> None:
    """Fill the tile's residuals at these working coefficients."""
    high, low, count = tile.residual, tile.residual_low, tile.padded_rows
    y, y_low = tile.z[scaling.parameters], tile.z_low[scaling.parameters]
    level, level_low = (point.high[0], point.low[0]) if scaling.first_slope else (0.0, 0.0)
    ones = tile.z[0]  # but for the padding, or unless the level is zero anyway
    for i in range(count):
        high[i], error = two_sum(y[i], -level * ones[i])
        low[i] = error + (y_low[i] - level_low * ones[i])
    for j in range(scaling.first_slope, scaling.parameters):
        z, z_low, slope, slope_low = tile.z[j], tile.z_low[j], -point.high[j], -point.low[j]
        for i in range(count):
            product, product_error = two_product(z[i], slope)
            high[i], error = two_sum(high[i], product)
            low[i] += fma(z[i], slope_low, fma(z_low[i], slope, product_error)) + error
    for i in range(count):
        high[i], low[i] = two_sum(high[i], low[i])


@vectorised
def add_tile(residuals: Residuals, factor: Factor, tile: Tile) -> None:
    """The tile's residuals must have been filled."""
    high, low, count = tile.temporary, tile.temporary_low, tile.padded_rows
    for i in range(count):
        product, error = two_product(tile.residual[i], tile.weights[i])
        high[i], low[i] = product, fma(tile.residual_low[i], tile.weights[i], error)
    squares = dot(high, tile.residual, count)
    residuals.squares, residuals.squares_low = add(
        residuals.squares, residuals.squares_low, squares, 0.0
    )
    # By Cauchy-Schwarz, `pivot` is at least four times the sum of the products' magnitudes. Adding
    # and removing it rounds each product to a grid on which their sum is exact in any order (Rump).
    bound, moments = 4 * math.sqrt(squares * factor.total_weight), residuals.moments
    for j in range(factor.parameters):
        z, z_low, pivot = tile.z[j], tile.z_low[j], bound * factor.length[j]
        coarse = fine = 0.0
        for i in range(count):
            part = fma(z[i], high[i], pivot) - pivot
            rest = fma(z[i], low[i], fma(z_low[i], high[i], fma(z[i], high[i], -part)))
            coarse = accumulate(coarse, part)
            fine = accumulate(fine, rest)
        moments.high[j], moments.low[j] = add(moments.high[j], moments.low[j], coarse, fine)


@kernel
def merge(residuals: Residuals, later: Residuals, parameters: int) -> None:
    add_point(residuals.moments, 1.0, later.moments, parameters)
    residuals.squares, residuals.squares_low = add(
        residuals.squares, residuals.squares_low, later.squares, later.squares_low
    )


@kernel
def find_downhill(
    downhill: Floats, residuals: Residuals, factor: Factor, penalty: Penalty, point: Point
) -> None:
    """Minus half the gradient at the pass's point, with the lasso's slope on that side of zero."""
    penalties.add_pull(residuals.moments, factor.total_weight, penalty, point, factor.parameters)
    _less_lasso(downhill, residuals.moments, factor, penalty, point)


@kernel
def find_reduced_downhill(
    downhill: Floats,
    residuals: Residuals,
    factor: Factor,
    penalty: Penalty,
    reduced: Point,
    point: Point,
) -> None:
    """The same at `point`, from a pass at its reduced form, as if each dependence were exact."""
    count, moments = factor.parameters, residuals.moments
    penalties.add_pull(moments, factor.total_weight, penalty, reduced, count)
    for position in range(factor.rank, count):
        dependent = factor.order[position]
        moments.high[dependent] = moments.low[dependent] = 0.0
        moments.high[dependent] = -dot(factor.inverse[position], moments.high, count)
    _less_lasso(downhill, moments, factor, penalty, point)


@kernel
def _less_lasso(
    downhill: Floats, moments: Point, factor: Factor, penalty: Penalty, point: Point
) -> None:
    """At the minimum the two cancel, so the difference is taken before any rounding."""
    weight = factor.total_weight
    for j in range(factor.parameters):
        pull = penalties.sign(point.high[j]) * penalty.lasso[j] / 2
        downhill[j] = add_product(moments.high[j], moments.low[j], -weight, pull, 0.0)[0] / weight
