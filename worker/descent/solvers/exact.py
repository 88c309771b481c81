"""The exact solution: solved on the factor, then refined against the rows."""

import math

from pente.model.layout import Record
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add, combine, dot, multiply, norm
from worker.descent.passes import residuals as residual_pass
from worker.descent.passes.residuals import Residuals
from worker.descent.penalty import Penalty
from worker.descent.scratch import Scratch
from worker.descent.solvers import active_set
from worker.descent.solvers.active_set import ActiveSet
from worker.descent.units import RESOLUTION
from worker.descent.yardsticks import Yardsticks

_MAX_PASSES = 10
# How much of a standard error the arithmetic may leave in doubt.
NEGLIGIBLE = 0.01


class Exact(Record):
    point: Point
    passes: int
    last_move: float
    squares: float  # the weighted sum of the squared residuals
    free_parameters: int  # that are independent, and not held at a kink
    is_held: bool  # by a lasso or a bound, so that it has no standard errors
    sigma: float  # Huber's
    last_pass: Point  # in Huber's search
    is_resolved: bool  # whether the arithmetic's errors are negligible for every row


@kernel
def refine(
    exact: Exact,
    yardsticks: Yardsticks,
    active: ActiveSet,
    residuals: Residuals,
    factor: Factor,
    penalty: Penalty,
    rows: int,
    scratch: Scratch,
) -> bool:
    """Take the step that a pass at the solution gives. False asks for another pass.

    The pass's statistics stand for the solution's only if the step is tiny beside the residuals.
    """
    count, point = factor.parameters, exact.point
    residual, is_optimal = math.sqrt(residuals.squares / factor.total_weight), True
    loss = residuals.squares / factor.total_weight + penalties.ridge_value(penalty, point, count)
    if penalty.has_kinks:
        loss += penalties.lasso_value(penalty, point, count)
        residual_pass.find_downhill(active.downhill, residuals, factor, penalty, point)
        active.doubt, active.residual = RESOLUTION * factors.size_of_terms(factor, point), residual
        is_optimal = active_set.solve(active, point, factor, penalty, scratch)
        move = active.travelled
    else:
        step, change_of_fit, residual = scratch.vector, scratch.other_vector, math.sqrt(loss)
        residual_pass.find_downhill(step, residuals, factor, penalty, point)
        multiply(change_of_fit, factor.inverse, step, factor.rank, count)
        combine(step, factor.inverse, change_of_fit, factor.rank, count)
        for j in range(count):
            point.high[j], point.low[j] = add(point.high[j], point.low[j], step[j], 0.0)
        move = norm(change_of_fit, factor.rank)
    terms = factors.size_of_terms(factor, point)
    resolution, error_left = RESOLUTION * terms, factor.contraction * move
    is_settled = move <= 1e-11 * residual and error_left * yardsticks.amplification <= 1e-20 * terms
    is_stuck = move > exact.last_move / 2
    exact.passes, exact.last_move = exact.passes + 1, move
    if not (is_settled or is_stuck or move <= resolution or exact.passes == _MAX_PASSES):
        return False

    freedom = max(rows - factor.rank, 1)
    yardsticks.resolution = max(resolution, move if is_stuck else min(error_left, move))
    yardsticks.is_perfect = math.sqrt(loss) <= 2 * resolution
    if yardsticks.is_perfect:  # what is left is the arithmetic's own noise
        loss = exact.squares = 0.0
        factors.drop_negligible(point, factor, resolution)
        penalties.clip(point, penalty, count)
    else:
        exact.squares = residuals.squares
    yardsticks.least_loss, yardsticks.standard_error = loss, math.sqrt(loss / freedom)
    exact.is_resolved = (
        is_optimal and yardsticks.resolution <= NEGLIGIBLE * yardsticks.standard_error
    )
    yardsticks.loss_base = loss
    if penalty.has_kinks:
        yardsticks.y_size = max(yardsticks.y_size, residual)  # bounds can force the fit far from y
        yardsticks.loss_base -= penalties.lasso_value(penalty, point, count)
        for k in range(factor.rank):
            yardsticks.loss_base -= (factor.target[k] - dot(factor.r[k], point.high, count)) ** 2
    return True
