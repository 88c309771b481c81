"""The pass behind Huber's objective: its value, its gradient and its curvature at one point.

With u = r / sigma, a row is an *inlier* if |u| is within the threshold t. An inlier adds
sigma (1 + u²) to the objective, and an outlier sigma (1 + 2 t |u| - t²). Only inliers give it any
curvature, which in the coefficients and sigma together is 2 / sigma times the products of (z, u).
"""

import math

from pente.model.layout import Record
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import dot, fill
from worker.descent.linalg.instructions import accumulate
from worker.descent.tiles import Tile

# An outlier that is given any weight gets this much at least, so that it counts in the rank.
_LEAST_WEIGHT = 1e-20
# A search that enters a flat stretch of the objective stops at its edge, where some row is just at
# the threshold. That row curves the objective on one side only, so it does not make the minimum
# unique. At the minimum, a row gives curvature only within this much of the threshold.
_WELL_INSIDE = 1 - 1e-7


class Clip(Record):
    threshold: float
    sigma: float
    # How much of its weight in iteratively reweighted least squares an outlier gets. At 1 the
    # quadratic lies above the objective, and at 0 it is Newton's.
    damping: float
    rounding: float  # a residual this small is no outlier's, whatever sigma is


class Clipped(Record):
    objective: float  # times the total weight, and without the penalty
    squares: float  # of the residuals before clipping
    outliers: int


@kernel
def begin(sums: Clipped) -> None:
    sums.objective = sums.squares = 0.0
    sums.outliers = 0


@vectorised
def add_tile(sums: Clipped, clip: Clip, tile: Tile, parameters: int) -> float:
    """Sum the tile's residuals, and then replace them by their clipped u.

    `weighted_z` gets the columns, u, and a column of zeros, all weighted for the curvature. The sum
    of those weights is returned.
    """
    threshold, sigma, count = clip.threshold, clip.sigma, tile.rows
    roots, inlier_u = tile.temporary, tile.weighted_z[parameters]
    objective, squares, outliers = 0.0, 0.0, 0
    least_weight = _LEAST_WEIGHT if clip.damping > 0 else 0.0
    curved_within = threshold if clip.damping > 0 else threshold * _WELL_INSIDE
    for i in range(count):
        size = abs(tile.residual[i])
        u = tile.residual[i] / sigma
        is_inlier, clipped = abs(u) <= threshold, min(max(u, -threshold), threshold)
        loss = sigma + (size * abs(u) if is_inlier else threshold * (2 * size - threshold * sigma))
        objective = accumulate(objective, tile.weights[i] * loss)
        squares = accumulate(squares, tile.weights[i] * size * size)
        outliers += (not is_inlier) & (size > clip.rounding)
        share = max(clip.damping * threshold / abs(u), least_weight)
        share = 1.0 if abs(u) <= curved_within else share
        roots[i] = tile.roots[i] * math.sqrt(share)
        inlier_u[i] = roots[i] * clipped if is_inlier else 0.0
        tile.residual[i], tile.residual_low[i] = clipped, 0.0
    for j in range(parameters):
        target, values = tile.weighted_z[j], tile.z[j]
        for i in range(count):
            target[i] = values[i] * roots[i]
    fill(tile.weighted_z[parameters + 1], 0.0, count)
    sums.objective += objective
    sums.squares += squares
    sums.outliers += outliers
    return dot(roots, roots, count)


@kernel
def merge(sums: Clipped, later: Clipped) -> None:
    sums.objective += later.objective
    sums.squares += later.squares
    sums.outliers += later.outliers


@vectorised
def clip_residuals(tile: Tile, limit: float, unit: float) -> None:
    """Clip the tile's residuals as scores need them, and mark the rows that give curvature."""
    per_unit = 1 / unit
    for i in range(tile.rows):
        tile.is_usable[i] = abs(tile.residual[i]) <= limit * _WELL_INSIDE
        tile.residual[i] = min(max(tile.residual[i], -limit), limit) * per_unit
