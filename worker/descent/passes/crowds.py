"""Where most of each input's values lie, so that those far outside can be told.

An input's *crowd* is its values within a standard deviation of its mean. A few wild values make
that deviation huge, so the crowd is then just the ordinary rows, and far narrower than the range.
An ordinary input shows a wide crowd in its first tile, and is not looked at again.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent.factor import Factor
from worker.descent.fields import Indices, Vector
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.instructions import choose, larger, smaller
from worker.descent.passes.ranges import Ranges
from worker.descent.scaling import Scaling

# A value is not wild unless it is this many times farther from the crowd than the crowd is wide.
WILD_RATIO = 50
_FEW_ROWS = 8


class Crowds(Record):
    """By column, for first powers alone. Values are the inputs times their scales."""

    lowest: Vector
    highest: Vector
    count: Indices
    smallest: Vector  # the least magnitude of any value that is not zero
    farthest_row: Indices  # the first row at the far end of the range, or -1 until it is found


@kernel
def begin(crowds: Crowds, columns: int) -> None:
    for j in range(columns):
        crowds.lowest[j], crowds.highest[j], crowds.smallest[j] = math.inf, -math.inf, math.inf
        crowds.count[j], crowds.farthest_row[j] = 0, -1


@inlined
def width(crowds: Crowds, column: int) -> float:
    return float(max(crowds.highest[column] - crowds.lowest[column], 0.0))


@inlined
def deviation(scaling: Scaling, factor: Factor, column: int) -> tuple[float, float]:
    """The mean and the standard deviation of a column's scaled input."""
    multiplier = scaling.multiplier[column]
    mean = (scaling.centre[column] + factor.mean[column]) / multiplier
    return mean + scaling.origin[scaling.source[column]], factor.spread[column] / multiplier


@inlined
def farthest(scaling: Scaling, ranges: Ranges, column: int, mean: float) -> float:
    """The input that is farthest from the scaled mean, in the user's units."""
    source = scaling.source[column]
    lowest, highest, scale = ranges.lowest[source], ranges.highest[source], scaling.scale[source]
    return float(lowest if mean - lowest * scale > highest * scale - mean else highest)


@kernel
def add_tile(
    crowds: Crowds,
    scaling: Scaling,
    ranges: Ranges,
    factor: Factor,
    block: Floats,
    start: int,
    count: int,
    row: int,
) -> None:
    """The tile's first row is the dataset's number `row`."""
    for j in range(scaling.first_slope, scaling.parameters + 1):
        if scaling.power[j] != 1:
            continue
        mean, spread = deviation(scaling, factor, j)
        source, extreme = scaling.source[j], farthest(scaling, ranges, j, mean)
        values, scale = block[source][start:], scaling.scale[source]
        wide = 2 * abs(extreme * scale - mean) / WILD_RATIO
        reach = 0.999 * spread
        if width(crowds, j) <= wide:  # a few rows usually show that there is nothing wild
            _widen(crowds, j, values, min(count, _FEW_ROWS), scale, mean, reach)
        if width(crowds, j) <= wide:
            place = _look_closely(crowds, j, values, count, scale, mean, reach, extreme, wide)
            if crowds.farthest_row[j] < 0 and place < count:
                crowds.farthest_row[j] = row + place


@inlined
def _widen(
    crowds: Crowds, j: int, values: Floats, count: int, scale: float, mean: float, reach: float
) -> None:
    lowest, highest = crowds.lowest[j], crowds.highest[j]
    for i in range(count):
        value = values[i] * scale
        is_inside = abs(value - mean) < reach
        lowest = smaller(lowest, choose(is_inside, value, math.inf))
        highest = larger(highest, choose(is_inside, value, -math.inf))
    crowds.lowest[j], crowds.highest[j] = lowest, highest


@vectorised
def _look_closely(
    crowds: Crowds,
    j: int,
    values: Floats,
    count: int,
    scale: float,
    mean: float,
    reach: float,
    extreme: float,
    wide: float,
) -> int:
    """Count the crowd if it stays narrow. Return the extreme's place then, or else `count`."""
    _widen(crowds, j, values, count, scale, mean, reach)
    if width(crowds, j) > wide:
        return count
    inside, smallest, place = 0, crowds.smallest[j], count
    for i in range(count):
        inside += abs(values[i] * scale - mean) < reach
        smallest = smaller(smallest, abs(values[i]) * scale if values[i] else math.inf)
        place = min(place, i if values[i] == extreme else count)
    crowds.count[j] += inside
    crowds.smallest[j] = smallest
    return place


@kernel
def merge(crowds: Crowds, later: Crowds, columns: int) -> None:
    for j in range(columns):
        crowds.lowest[j] = min(crowds.lowest[j], later.lowest[j])
        crowds.highest[j] = max(crowds.highest[j], later.highest[j])
        crowds.smallest[j] = min(crowds.smallest[j], later.smallest[j])
        crowds.count[j] += later.count[j]
        if crowds.farthest_row[j] < 0:
            crowds.farthest_row[j] = later.farthest_row[j]
