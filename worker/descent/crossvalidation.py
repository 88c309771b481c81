"""Choose a penalty by cross-validation, from the folds' reductions alone.

Each fold's complement is solved along the whole grid of penalties, each solution starting from the
one before. Then so are all the rows, for the path that a single fit reports. The lasso's path is
straight between its kinks, so a fold needs a solution only after each of those.
"""

import math

from pente.model.layout import Record
from pente.model.records import HISTORY_HEAD, PATH_LENGTH
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent.factor import Factor
from worker.descent.fields import PathRows, Point
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import ROUNDING, combine, fill, ldexp
from worker.descent.passes.spreads import Spreads
from worker.descent.penalty import Penalty
from worker.descent.request import SD_UNITS, Request
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.solvers import active_set
from worker.descent.solvers.active_set import ActiveSet

# The columns of a row of the path, before its coefficients.
PENALTY, ERROR, ERROR_SE = range(HISTORY_HEAD)


class Search(Record):
    fold: int  # the one left out; after the last comes one that leaves out none
    place: int  # on the grid
    point: Point
    solved_penalty: float  # the last on the grid for which `point` was found
    # Until `choose`, the errors are in y's working scale, and `ERROR_SE` sums squared deviations.
    path: PathRows


@inlined
def penalties_at(request: Request, value: float) -> tuple[float, float]:
    """l1 and l2, with this value for the one that is being chosen."""
    return (value, request.l2) if math.isnan(request.l1) else (request.l1, value)


@kernel
def start_point(point: Point, penalty: Penalty, count: int) -> None:
    fill(point.high, 0.0, count)
    fill(point.low, 0.0, count)
    penalties.clip(point, penalty, count)


@kernel
def solve(
    point: Point, active: ActiveSet, factor: Factor, penalty: Penalty, scratch: Scratch
) -> None:
    """Move to the minimum on the factor. With kinks, the active set must have begun on it."""
    if penalty.has_kinks:
        terms = factors.size_of_terms(factor, point)
        active_set.aim_by_factor(active, factor, penalty, point, terms)
        active_set.solve(active, point, factor, penalty, scratch)
    else:
        combine(point.high, factor.inverse, factor.target, factor.rank, factor.parameters)
        fill(point.low, 0.0, factor.parameters)


@kernel
def follow_lasso(
    search: Search, active: ActiveSet, factor: Factor, penalty: Penalty, scratch: Scratch
) -> None:
    """From the minimum at the last l1 to that at this one. Only the lasso's slope changes."""
    point, ratio = search.point, search.path[search.place, PENALTY] / search.solved_penalty
    for j in range(factor.parameters):
        lasso = penalty.lasso[j]
        active.downhill[j] += (active.side[j] - ratio * penalties.sign(point.high[j])) * lasso / 2
        penalty.lasso[j] = ratio * lasso
    active.doubt += ROUNDING * active.travelled
    active_set.solve(active, point, factor, penalty, scratch)


@kernel
def lay_lasso_grid(search: Search, active: ActiveSet, penalty: Penalty, scaling: Scaling) -> None:
    """From the least l1 that holds every slope as near zero as it may be, to a thousandth of that.

    `active` must hold the solution under an overwhelming lasso, and `penalty` be for an l1 of 1.
    """
    top = 0.0
    for j in range(scaling.first_slope, scaling.parameters):
        pull = active.downhill[j]
        may_follow = penalty.highest[j] > 0 if pull > 0 else penalty.lowest[j] < 0
        if penalty.lasso[j] > 0 and may_follow:
            top = max(top, 2 * abs(pull) / penalty.lasso[j])
    top = top if 0 < top < math.inf else 1.0
    _lay_grid(search, top, top / 1000)


@kernel
def lay_ridge_grid(search: Search, request: Request, scaling: Scaling, spreads: Spreads) -> None:
    """From a thousand times the largest variance of a feature to a millionth of the smallest."""
    smallest, largest = math.inf, 0.0
    for j in range(scaling.first_slope, scaling.parameters):
        variance = ldexp(spreads.deviation[j], scaling.exponent[j]) ** 2
        if 1e-280 < variance < 1e280 and request.penalty_units != SD_UNITS:
            smallest, largest = min(smallest, variance), max(largest, variance)
    _lay_grid(search, 1e3 * largest if largest else 1e3, 1e-6 * smallest if largest else 1e-6)


@kernel
def _lay_grid(search: Search, top: float, bottom: float) -> None:
    search.fold = search.place = 0
    decades = math.log10(top) - math.log10(bottom)
    for place in range(PATH_LENGTH):
        row = search.path[place]
        row[PENALTY] = top * math.pow(10.0, -decades * place / (PATH_LENGTH - 1))
        row[ERROR] = row[ERROR_SE] = 0.0


@inlined
def add_error(search: Search, error: float) -> None:
    """Welford's update, over the folds. The search then goes on to the next penalty."""
    row, error = search.path[search.place], max(error, 0.0)
    deviation = error - row[ERROR]
    row[ERROR] += deviation / (search.fold + 1)
    row[ERROR_SE] += deviation * (error - row[ERROR])
    search.place += 1


@kernel
def choose(search: Search, folds: int, y_exponent: int) -> float:
    """Return the largest penalty with the least error, and put the errors in the user's units."""
    best = 0
    for place in range(PATH_LENGTH):
        if search.path[place, ERROR] < search.path[best, ERROR]:
            best = place
    for place in range(PATH_LENGTH):
        row = search.path[place]
        row[ERROR] = ldexp(row[ERROR], 2 * y_exponent)
        row[ERROR_SE] = ldexp(math.sqrt(row[ERROR_SE] / (folds - 1) / folds), 2 * y_exponent)
    return float(search.path[best, PENALTY])
