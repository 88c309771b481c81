"""The stage in which a penalty is chosen, one solution at a time."""

import math

from pente.model.records import HISTORY_HEAD, PATH_LENGTH
from worker.descent import crossvalidation, units
from worker.descent import factor as factors
from worker.descent import penalty as penalties
from worker.descent.crossvalidation import PENALTY
from worker.descent.jit import kernel, spliced
from worker.descent.linalg.arithmetic import assign, fill
from worker.descent.passes import folds
from worker.descent.solvers import active_set
from worker.descent.state import State

GO_ON, NEEDS_TRIANGLES, CHOSEN = range(3)

_MAX_INFLATION = 1e6  # held-out errors then keep ten digits


@kernel
def set_penalty(state: State, value: float) -> None:
    """With this value for whichever is being chosen."""
    request, deviations = state.request, state.total.spreads.deviation
    l1, l2 = crossvalidation.penalties_at(request, value)
    penalties.choose(state.penalty, l1, l2, request, state.scaling, deviations)


@spliced
def begin(state: State) -> None:
    """Lay out the grid. The factor must be that of all the rows."""
    search, factor, penalty = state.search, state.factor, state.penalty
    if not math.isnan(state.request.l1):
        crossvalidation.lay_ridge_grid(search, state.request, state.scaling, state.total.spreads)
        return
    set_penalty(state, 1e300)
    crossvalidation.start_point(search.point, penalty, factor.parameters)
    active_set.begin(state.active, factor)
    crossvalidation.solve(search.point, state.active, factor, penalty, state.scratch)
    set_penalty(state, 0.0)
    active_set.aim_by_factor(state.active, factor, penalty, search.point, 0.0)
    set_penalty(state, 1.0)
    crossvalidation.lay_lasso_grid(search, state.active, penalty, state.scaling)


@spliced
def take_step(state: State) -> int:
    """Solve one fold's complement at its next penalty. At `CHOSEN`, the state has the best."""
    search, request, factor, scratch = state.search, state.request, state.factor, state.scratch
    reduction, count = state.total.reduction, state.scaling.parameters
    if search.place == 0:
        folds.join(reduction, state.total.folds, search.fold, scratch)
    if search.fold == request.folds + request.keeps_path:
        set_penalty(state, crossvalidation.choose(search, request.folds, state.scaling.y_exponent))
        return CHOSEN
    if search.place > 0 and math.isnan(request.l1):
        crossvalidation.follow_lasso(search, state.active, factor, state.penalty, scratch)
    else:
        set_penalty(state, search.path[search.place, PENALTY])
        if search.place == 0:
            crossvalidation.start_point(search.point, state.penalty, count)
        inflation = factors.factorise(factor, reduction, state.scaling, state.penalty, scratch)
        if not inflation <= _MAX_INFLATION:
            return NEEDS_TRIANGLES
        if state.penalty.has_kinks:
            active_set.begin(state.active, factor)
        crossvalidation.solve(search.point, state.active, factor, state.penalty, scratch)
    search.solved_penalty = search.path[search.place, PENALTY]
    if search.fold == request.folds:
        coefficients = search.path[search.place][HISTORY_HEAD:]
        units.to_user_units(coefficients, search.point, state.scaling, scratch)
        search.place += 1
    else:
        _score(state)
    if search.place == PATH_LENGTH:
        search.fold, search.place = search.fold + 1, 0
    return GO_ON


@kernel
def _score(state: State) -> None:
    """Add the fold's error at this penalty, and at those after it on the same straight stretch."""
    search, scratch, count = state.search, state.scratch, state.scaling.parameters
    start, move, end = scratch.other_point.high, scratch.other_point.low, 0.0
    fill(move, 0.0, count + 1)
    if math.isnan(state.request.l1) and state.penalty.has_kinks:
        end = active_set.straight_stretch(move, state.active, search.point, state.penalty, scratch)
    assign(start, 1.0, search.point.high, count)
    start[count] = -1.0
    a, b, c = folds.error_along(state.total.folds, search.fold, start, move, scratch)
    crossvalidation.add_error(search, a)
    while search.place < PATH_LENGTH:
        lost = 1 - search.path[search.place, PENALTY] / search.solved_penalty
        if not lost < end:
            return
        crossvalidation.add_error(search, a + lost * (b + lost * c))
