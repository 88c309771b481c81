"""Turn a few rows at a time into scaled, centred columns, with no rounding."""

import math

from pente.model.records import Floats
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import assign, dot, fill, two_product, two_sum
from worker.descent.linalg.instructions import accumulate, fma, larger, smaller
from worker.descent.workspace import Workspace

# How many binary orders of magnitude a column may stray from the scale that its first rows set.
_LEEWAY = 100


@inlined
def _exponent(magnitude: float) -> int:
    return max(math.frexp(magnitude)[1], -1000)


@inlined
def _input_exponent(w: Workspace, source: int) -> int:
    return _exponent(max(-w.lowest[source], w.highest[source]))


@kernel
def widen_ranges(w: Workspace, block: Floats, start: int, count: int) -> None:
    for source in range(w.features + 1):
        values = block[source][start:]
        lowest, highest = w.lowest[source], w.highest[source]
        for i in range(count):
            lowest = smaller(lowest, values[i])
            highest = larger(highest, values[i])
        w.lowest[source], w.highest[source] = lowest, highest
    if w.weighted:
        weights = block[w.features + 1][start:]
        largest = w.largest_weight
        for i in range(count):
            largest = larger(largest, weights[i])
        w.largest_weight = largest


@kernel
def choose_scales(w: Workspace) -> None:
    """Pick powers of two that bring each column, and its penalty, to at most 1 on the rows seen."""
    # Weights of 1 stay 1, and so give the very bits that no weights give.
    w.weight_scale = math.ldexp(2.0, -_exponent(w.largest_weight)) if w.weighted else 1.0
    w.penalty[0], w.multiplier[0], w.exponent[0] = 0.0, 1.0, 0.0
    column = w.lead
    for source in range(w.features + 1):
        exponent = _input_exponent(w, source)
        w.scale[source] = math.ldexp(1.0, -exponent)
        largest = max(-w.lowest[source], w.highest[source]) * w.scale[source]
        is_feature = source < w.features
        root = math.sqrt(w.l2) if is_feature else 0.0
        for power in range(1, w.degree + 1 if is_feature else 2):
            total = exponent * power
            if power > 1:
                total += _exponent(largest**power)
            if root > 0:
                total = max(total, _exponent(root))
            extra = exponent * power - total
            w.exponent[column] = total
            w.multiplier[column] = math.ldexp(1.0, extra) if extra else 1.0
            w.penalty[column] = math.ldexp(root, -total) if root > 0 else 0.0
            column += 1
    w.y_exponent = int(w.exponent[w.parameters])


@kernel
def scales_hold(w: Workspace) -> bool:
    """Whether the scales chosen on the first rows suit all the rows."""
    for source in range(w.features + 1):
        stray = _input_exponent(w, source) + _exponent(w.scale[source]) - 1
        if abs(stray) * w.degree > _LEEWAY:
            return False
    return bool(not w.weighted or w.largest_weight * w.weight_scale < 2.0**_LEEWAY)


@kernel
def load(w: Workspace, block: Floats, start: int, count: int) -> None:
    """Fill `w.z` (a double-double), `w.weights` and their `w.roots` from `count` rows."""
    if w.weighted:
        assign(w.weights, w.weight_scale, block[w.features + 1][start:], count)
        for i in range(count):
            w.roots[i] = math.sqrt(w.weights[i])
    else:
        fill(w.weights, 1.0, count)
    if w.lead:
        fill(w.z[0], 1.0, count)
        fill(w.z_low[0], 0.0, count)
    column = w.lead
    for source in range(w.features + 1):
        values, scale = block[source][start:], w.scale[source]
        high, low = w.z[column], w.z_low[column]
        multiplier, centre = w.multiplier[column], w.centre[column]
        for i in range(count):
            high[i], low[i] = two_sum(values[i] * scale * multiplier, -centre)
        if source < w.features and w.degree > 1:
            _load_powers(w, values, scale, column, count)
        column += w.degree


@kernel
def _load_powers(w: Workspace, values: Floats, scale: float, first: int, count: int) -> None:
    assign(w.power, scale, values, count)
    fill(w.power_low, 0.0, count)
    for column in range(first + 1, first + w.degree):
        high, low = w.z[column], w.z_low[column]
        multiplier, centre = w.multiplier[column], w.centre[column]
        for i in range(count):
            x = values[i] * scale
            power, error = two_product(w.power[i], x)
            error = fma(w.power_low[i], x, error)
            w.power[i], w.power_low[i] = power, error
            centred, rest = two_sum(power * multiplier, -centre)
            high[i], low[i] = two_sum(centred, rest + error * multiplier)


@kernel
def centre_on_first_rows(w: Workspace, block: Floats, start: int, count: int) -> None:
    """Set each centre to the mean of these rows. A constant column becomes exactly zero."""
    fill(w.centre, 0.0, w.parameters + 1)
    if not w.lead:
        return
    load(w, block, start, count)
    total = dot(w.weights, w.z[0], count)
    for column in range(1, w.parameters + 1):
        values = w.z[column]
        first, offset = values[0], 0.0
        for i in range(count):
            offset = accumulate(offset, w.weights[i] * (values[i] - first))
        w.centre[column] = first + offset / total if total > 0 else first


@kernel
def weigh(w: Workspace, count: int) -> None:
    """Fill `w.weighted_z` with the tile's rows, each times the root of its weight."""
    roots = w.roots if w.weighted else w.weights
    for column in range(w.parameters + 1):
        target, values = w.weighted_z[column], w.z[column]
        for i in range(count):
            target[i] = values[i] * roots[i]
