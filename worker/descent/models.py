"""Write what predictions are made from, in the layout of `pente.model.records`."""

from pente.model.layout import Floats
from pente.model.records import HISTORY_HEAD, MODEL_ROWS, PATH_LENGTH
from worker.descent import statistics
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import assign
from worker.descent.request import CLASSICAL
from worker.descent.scaling import Scaling
from worker.descent.state import State

_SCALE, _ORIGIN, _LOWEST, _HIGHEST, _WORST_ROW, _MULTIPLIER, _CENTRE = range(7)
_EXACT, _DESCENT = MODEL_ROWS.index("exact"), MODEL_ROWS.index("descent")
_DIRECTIONS = len(MODEL_ROWS)


@inlined
def _slot(scaling: Scaling, column: int) -> int:
    """Where a column stands among those of the whole job."""
    if column < scaling.first_slope:
        return 0
    term = scaling.place[column] if column < scaling.parameters else scaling.terms
    return int(scaling.first_slope + term)


@kernel
def write(model: Floats, state: State) -> None:
    """The model must be all zeros, as it stays for the columns that this dataset lacks."""
    scaling, ranges, factor = state.scaling, state.total.ranges, state.factor
    exact, found, count = state.exact.point, state.descent.located, scaling.parameters
    for source in range(scaling.features + 1):
        model[_SCALE, source] = scaling.scale[source]
        model[_ORIGIN, source] = scaling.origin[source]
        model[_LOWEST, source] = ranges.lowest[source]
        model[_HIGHEST, source] = ranges.highest[source]
        model[_WORST_ROW, source] = state.total.diagnostics.worst.inputs[source]
    for j in range(count + 1):
        slot = _slot(scaling, j)
        model[_MULTIPLIER, slot], model[_CENTRE, slot] = scaling.multiplier[j], scaling.centre[j]
        if j < count:
            model[_EXACT, slot], model[_EXACT + 1, slot] = exact.high[j], exact.low[j]
            model[_DESCENT, slot], model[_DESCENT + 1, slot] = found.high[j], found.low[j]
    for k in range(factor.rank + factor.nullity):
        row, size = model[_DIRECTIONS + k], 1.0 if k < factor.rank else 1 / factor.leeway[k]
        for j in range(count):
            row[_slot(scaling, j)] = size * factor.inverse[k, j]
    if state.request.standard_errors != CLASSICAL:
        # Without a sandwich, the errors are zero or undefined.
        root = state.sandwich.root if state.has_sandwich else factor.inverse
        size = statistics.size_of_root(state)
        for k in range(factor.rank):
            row = model[_DIRECTIONS + scaling.first_slope + scaling.terms + k]
            for j in range(count):
                row[_slot(scaling, j)] = size * root[k, j]
    for place in range(PATH_LENGTH if state.request.keeps_path else 0):
        row = model[len(model) - PATH_LENGTH + place]
        assign(row, 1.0, state.search.path[place], HISTORY_HEAD + scaling.terms + 1)
