"""How a dataset's inputs become the columns that the kernels work on, with no rounding.

Columns are numbered: the intercept's (if there is one), the coefficients', then y's. A plain power
is z = (input * scale - origin)^power * multiplier - centre, where both factors are powers of two.
Any other column is the product of its parts in the same way, with no origins.
Coefficients on these columns are the *working* coordinates.
"""

import math

from pente.model.layout import Record
from worker.descent.fields import Indices, Vector
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.linalg.arithmetic import ldexp
from worker.descent.linalg.instructions import biased_exponent
from worker.descent.passes.ranges import Ranges
from worker.descent.request import NOT_PLAIN, SD_UNITS, Request, TermTable

# The most binary orders of magnitude that an origin may put between a power and its coefficient.
_MAX_SHIFT_BITS = 400


class Scaling(Record):
    features: int
    weighted: bool
    first_slope: int  # the first coefficient's column: 1 with an intercept, else 0
    parameters: int  # also the number of y's column
    weight_scale: float
    y_exponent: int
    is_centred: bool
    is_shifted: bool  # whether any origin is not zero

    terms: int  # in the whole job: a dataset lacks those of the levels that it does not hold

    # By input.
    input_exponent: Indices
    scale: Vector
    origin: Vector
    baseline: Indices  # a category's

    # By column.
    place: Indices  # its term's number, where its coefficient stands in a result
    source: Indices  # which input, for a plain power
    power: Indices  # 0 for a column that is not a plain power
    lower: Indices  # the column of the next lower power of that input; 0 below the first
    higher: Indices  # and of the next higher; -1 above the last
    exponent: Indices  # the column in the user's units, over 2 to this, is z + centre
    multiplier: Vector
    centre: Vector

    # By term.
    column: Indices


@inlined
def _exponent(magnitude: float) -> int:
    """As `math.frexp` gives it, within a bound."""
    return max(biased_exponent(abs(magnitude)) - 1022, -1000) if magnitude else 0


@kernel
def choose(scaling: Scaling, request: Request, ranges: Ranges) -> None:
    """Bring each column, and its penalty, to at most 1, and centre it near its mean."""
    terms, y = request.terms, request.features
    scaling.features, scaling.weighted, scaling.terms = y, request.weighted, terms.count
    scaling.first_slope, scaling.is_shifted = int(request.fit_intercept), False
    scaling.is_centred = request.is_centred
    # Weights of 1 stay 1, and so give the very bits that no weights give.
    scaling.weight_scale = ldexp(2.0, -_exponent(ranges.largest_weight))
    for source in range(y + 1):
        _scale_input(scaling, request, ranges, source)
    scaling.place[0], scaling.exponent[0] = terms.count, 0
    scaling.multiplier[0], scaling.centre[0] = 1.0, 0.0
    count = scaling.first_slope
    for term in range(terms.count):
        if _is_held(scaling, terms, ranges, term):
            scaling.place[count], scaling.column[term] = term, count
            count += 1
    for column in range(count + 2):  # Huber's objective has one more column than y's
        scaling.centre[column] = 0.0
        scaling.source[column] = scaling.power[column] = 0
        scaling.lower[column], scaling.higher[column] = 0, -1
    for column in range(scaling.first_slope, count):
        _scale_column(scaling, request, ranges, column)
    scaling.parameters, scaling.y_exponent = count, scaling.input_exponent[y]
    scaling.source[count], scaling.power[count] = y, 1
    scaling.exponent[count], scaling.multiplier[count] = scaling.y_exponent, 1.0
    scaling.centre[count] = ranges.mean[y] * scaling.scale[y] if scaling.is_centred else 0.0


@spliced
def _scale_input(scaling: Scaling, request: Request, ranges: Ranges, source: int) -> None:
    terms, lowest, highest = request.terms, ranges.lowest[source], ranges.highest[source]
    exponent = scaling.input_exponent[source] = _exponent(max(-lowest, highest))
    scale = scaling.scale[source] = ldexp(1.0, -exponent)
    scaling.origin[source] = 0.0
    # A penalty or a bound is on the coefficients of the plain powers, so rules out another origin.
    is_free = request.l1 == 0 and request.l2 == 0 and not request.has_bounds
    if terms.degree[source] > 1 and request.fit_intercept and is_free:
        scaling.origin[source] = _origin(lowest * scale, highest * scale, terms.degree[source])
        scaling.is_shifted |= scaling.origin[source] != 0
    if terms.levels[source]:
        scaling.baseline[source] = _baseline(terms, ranges, source)


@kernel
def _baseline(terms: TermTable, ranges: Ranges, source: int) -> int:
    """As `pente.model.terms.Category` describes it."""
    start, asked = terms.first_level[source], terms.baseline[source]
    if asked >= 0 and ranges.has_level[start + asked]:
        return int(asked)
    first = by_rank = int(ranges.lowest[source])
    for code in range(first, terms.levels[source]):
        if ranges.has_level[start + code]:
            if terms.rank[start + code] < 0:
                return first
            by_rank = code if terms.rank[start + code] < terms.rank[start + by_rank] else by_rank
    return by_rank


@spliced
def _is_held(scaling: Scaling, terms: TermTable, ranges: Ranges, term: int) -> bool:
    is_held = True
    for part in range(terms.first_part[term], terms.first_part[term + 1]):
        source, level = terms.source[part], terms.level[part]
        if level >= 0:
            is_baseline = terms.is_contrast[part] != 0 and level == scaling.baseline[source]
            is_held &= ranges.has_level[terms.first_level[source] + level] != 0 and not is_baseline
    return is_held


@spliced
def _scale_column(scaling: Scaling, request: Request, ranges: Ranges, column: int) -> None:
    terms, term = request.terms, scaling.place[column]
    is_plain, first = terms.lower[term] != NOT_PLAIN, terms.first_part[term]
    if is_plain:
        scaling.source[column], scaling.power[column] = terms.source[first], terms.power[first]
        if terms.lower[term] >= 0:
            scaling.lower[column] = scaling.column[terms.lower[term]]
            scaling.higher[scaling.lower[column]] = column
    exponent, largest, mean = 0, 1.0, 1.0
    for part in range(first, terms.first_part[term + 1]):
        source, power = terms.source[part], terms.power[part]
        if terms.level[part] >= 0:
            mean = 0.0  # most rows are of other levels
            continue
        scale, origin = scaling.scale[source], scaling.origin[source] if is_plain else 0.0
        lowest, highest = ranges.lowest[source] * scale, ranges.highest[source] * scale
        exponent += scaling.input_exponent[source] * power
        for _ in range(power):
            largest *= max(origin - lowest, highest - origin)
            mean *= ranges.mean[source] * scale - origin
    total = exponent if 0.5 <= largest <= 1 else exponent + _exponent(largest)
    if request.l2 > 0 and request.penalty_units != SD_UNITS:
        total = max(total, _exponent(math.sqrt(request.l2)))
    multiplier = ldexp(1.0, exponent - total) if total != exponent else 1.0
    scaling.exponent[column], scaling.multiplier[column] = total, multiplier
    scaling.centre[column] = mean * multiplier if scaling.is_centred else 0.0


@inlined
def _origin(lowest: float, highest: float, degree: int) -> float:
    """The middle of a range that lies far from zero, where plain powers would be nearly alike."""
    width = highest - lowest
    if width == 0 or max(lowest, -highest) <= width / 4:
        return 0.0
    return (lowest + highest) / 2 if (2 - _exponent(width)) * degree <= _MAX_SHIFT_BITS else 0.0
