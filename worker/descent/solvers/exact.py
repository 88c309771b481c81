"""The exact solution: solved on the factor, then refined against the rows."""

import math

from worker.descent.factor import norm_of_column
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add, combine, fill, multiply, norm
from worker.descent.passes import residuals
from worker.descent.workspace import Workspace

_MAX_PASSES = 10
# What double-double arithmetic resolves, relative to the terms that it sums.
RESOLUTION = 2.0**-90


@kernel
def solve(w: Workspace) -> None:
    """Solve on the factor, and begin the first pass of refinement."""
    q = w.parameters
    combine(w.exact, w.inverse, w.target, w.rank, q)
    fill(w.exact_low, 0.0, q)
    square = 0.0
    for j in range(w.lead, q):
        square += (norm_of_column(w.inverse, j, w.rank) * w.spread[j]) ** 2
    w.amplification = max(math.sqrt(square), 1.0)
    w.y_mean_square = (w.centre[q] + w.mean[q]) ** 2 + w.spread[q] ** 2
    is_constant = w.lowest[w.features] == w.highest[w.features]
    size = math.sqrt(w.y_mean_square) if is_constant or w.spread[q] == 0 else w.spread[q]
    w.y_size = size if size > 0 else 1.0
    w.passes, w.last_move = 0, math.inf
    residuals.begin_pass(w, w.exact, w.exact_low)


@kernel
def refine(w: Workspace) -> bool:
    """Take the Newton step that the finished pass gives. False means that another pass has begun.

    The pass's statistics stand for the solution's only if the step is tiny beside the residuals.
    """
    q = w.parameters
    loss = residuals.end_pass(w)
    multiply(w.product, w.inverse, w.moments, w.rank, q)
    combine(w.spare, w.inverse, w.product, w.rank, q)
    move = norm(w.product, w.rank)
    terms = w.length[q]
    for j in range(q):
        w.exact[j], w.exact_low[j] = add(w.exact[j], w.exact_low[j], w.spare[j], 0.0)
        terms += abs(w.exact[j]) * w.length[j]
    floor = RESOLUTION * terms
    settled = (
        move <= 1e-11 * math.sqrt(loss) and w.contraction * move * w.amplification <= 1e-20 * terms
    )
    w.passes += 1
    if not (settled or move <= floor or move > w.last_move / 2 or w.passes == _MAX_PASSES):
        w.last_move = move
        residuals.begin_pass(w, w.exact, w.exact_low)
        return False
    if math.sqrt(loss) <= 2 * floor:
        _make_perfect(w, floor)
    else:
        w.exact_loss, w.mean_square_residual = loss, w.squares / w.total_weight
        w.durbin_watson, w.max_abs_residual = w.differences / w.squares, w.largest_residual
    return True


@kernel
def _make_perfect(w: Workspace, floor: float) -> None:
    """The fit passes through every point: what is left is the arithmetic's own noise."""
    w.exact_loss = w.mean_square_residual = w.max_abs_residual = 0.0
    w.durbin_watson = math.nan
    for j in range(w.parameters):
        if abs(w.exact[j]) * w.length[j] <= floor:
            w.exact[j] = w.exact_low[j] = 0.0
