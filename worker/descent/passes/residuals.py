"""The pass that takes residuals, and their products with each column, in double-double.

It is what makes the exact solution and the descent more accurate than the factor they work on.
"""

import math

from pente.model.records import Floats
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add, add_product, dot, fill, two_product, two_sum
from worker.descent.linalg.instructions import accumulate, fma, larger
from worker.descent.workspace import Workspace


@kernel
def reduce_to_point(w: Workspace, high: Floats, low: Floats) -> None:
    """Set `w.point` to the coefficients that give the same fit from independent columns alone."""
    for j in range(w.parameters):
        w.point[j] = high[j] if w.independent[j] else 0.0
        w.point_low[j] = low[j] if w.independent[j] else 0.0
    for d in range(w.parameters):
        if not w.independent[d] and high[d] != 0:
            for j in range(w.parameters):
                w.point[j], w.point_low[j] = add_product(
                    w.point[j], w.point_low[j], w.mix[d, j], high[d], low[d]
                )


@kernel
def begin_pass(w: Workspace, high: Floats, low: Floats) -> None:
    reduce_to_point(w, high, low)
    fill(w.moments, 0.0, w.parameters)
    fill(w.moments_low, 0.0, w.parameters)
    w.squares = w.squares_low = w.differences = w.largest_residual = 0.0


@kernel
def residual_tile(w: Workspace, count: int) -> None:
    _subtract_fit(w, count)
    squares = _describe(w, count)
    high, low = w.residual, w.residual_low
    if w.weighted:
        for i in range(count):
            product, error = two_product(high[i], w.weights[i])
            high[i], low[i] = product, fma(low[i], w.weights[i], error)
    # By Cauchy-Schwarz, `pivot` is at least four times the sum of the products' magnitudes. Adding
    # and removing it rounds each product to a grid on which their sum is exact in any order (Rump).
    bound = 4 * math.sqrt(squares * w.total_weight)
    for j in range(w.parameters):
        z, z_low, pivot = w.z[j], w.z_low[j], bound * w.length[j]
        coarse = fine = 0.0
        for i in range(count):
            part = fma(z[i], high[i], pivot) - pivot
            rest = fma(z[i], low[i], fma(z_low[i], high[i], fma(z[i], high[i], -part)))
            coarse = accumulate(coarse, part)
            fine = accumulate(fine, rest)
        w.moments[j], w.moments_low[j] = add(w.moments[j], w.moments_low[j], coarse, fine)


@kernel
def _subtract_fit(w: Workspace, count: int) -> None:
    high, low = w.residual, w.residual_low
    y, y_low = w.z[w.parameters], w.z_low[w.parameters]
    level, level_low = (w.point[0], w.point_low[0]) if w.lead else (0.0, 0.0)
    for i in range(count):
        high[i], error = two_sum(y[i], -level)
        low[i] = error + (y_low[i] - level_low)
    for j in range(w.lead, w.parameters):
        z, z_low, factor, factor_low = w.z[j], w.z_low[j], -w.point[j], -w.point_low[j]
        for i in range(count):
            product, product_error = two_product(z[i], factor)
            high[i], error = two_sum(high[i], product)
            low[i] += fma(z[i], factor_low, fma(z_low[i], factor, product_error)) + error
    for i in range(count):
        high[i], low[i] = two_sum(high[i], low[i])


@kernel
def _describe(w: Workspace, count: int) -> float:
    """Add the tile to the residuals' statistics, and return its weighted sum of squares."""
    largest = w.largest_residual
    for i in range(count):
        largest = larger(largest, abs(w.residual[i]))
    w.largest_residual = largest
    scaled = w.residual
    if w.weighted:
        scaled = w.power
        for i in range(count):
            scaled[i] = w.residual[i] * w.roots[i]
    differences = (scaled[0] - w.last_residual) ** 2 if w.cursor else 0.0
    following = scaled[1:]
    for i in range(count - 1):
        differences = accumulate(differences, (following[i] - scaled[i]) ** 2)
    w.differences += differences
    w.last_residual = scaled[count - 1]
    squares = dot(scaled, scaled, count)
    w.squares, w.squares_low = add(w.squares, w.squares_low, squares, 0.0)
    return squares


@kernel
def end_pass(w: Workspace) -> float:
    """Leave minus half the gradient at `w.point` in `w.moments`, and return the loss there."""
    loss = w.squares / w.total_weight
    for j in range(w.parameters):
        high, low = w.moments[j], w.moments_low[j]
        if w.penalty[j] > 0:
            pull, pull_low = add_product(0.0, 0.0, w.penalty[j], w.point[j], w.point_low[j])
            loss += pull**2
            pull, pull_low = add_product(0.0, 0.0, w.penalty[j], pull, pull_low)
            high, low = add_product(high, low, -w.total_weight, pull, pull_low)
        w.moments[j] = (high + low) / w.total_weight if w.independent[j] else 0.0
    for d in range(w.parameters):
        if not w.independent[d]:
            w.moments[d] = dot(w.mix[d], w.moments, w.parameters)
    return float(loss)
