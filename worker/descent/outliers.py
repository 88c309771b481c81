"""Judge whether some rows are wildly out of scale with the rest."""

import math

from pente.model.layout import Record
from worker.descent.factor import Factor
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import dot, ldexp
from worker.descent.passes import crowds as crowd
from worker.descent.passes.crowds import WILD_RATIO, Crowds
from worker.descent.passes.diagnostics import WorstRow
from worker.descent.passes.ranges import Ranges
from worker.descent.scaling import Scaling

# Plain noise gives a column or a residual that is named about once in this many datasets.
_ODDS = 1e6
_WILD_T = 10  # standard deviations of the other rows' residuals


class Outlier(Record):
    """All NaN if there is none."""

    row: float
    source: float  # the input that shows it
    value: float  # of that input
    residual: float  # if it is the residual that is out of scale


@kernel
def dwarfs_rows(crowds: Crowds, scaling: Scaling, factor: Factor) -> bool:
    """Whether an error that is tiny beside a whole column could be large for some of its rows."""
    for j in range(scaling.first_slope, scaling.parameters + 1):
        width = crowd.width(crowds, j)
        if 0 < width < 1e-3 * factor.spread[j] / scaling.multiplier[j]:
            return True
        # If the crowd is one value, it may be the wild one. Scaled inputs reach about 1.
        if width == 0 and crowds.smallest[j] < 1e-6:
            return True
    return False


@kernel
def hides_rows(crowds: Crowds, scaling: Scaling, factor: Factor) -> bool:
    """Whether a column seems dependent only because its ordinary rows are lost in its noise."""
    for position in range(factor.rank, factor.parameters):
        column = factor.order[position]
        while scaling.power[column] > 1:
            column = scaling.lower[column]
        size = crowd.width(crowds, column) or crowds.smallest[column]
        size = (size * scaling.multiplier[column]) ** scaling.power[factor.order[position]]
        if size < 1e-9 * factor.spread[factor.order[position]]:
            return True
    return False


@kernel
def look_in_columns(
    outlier: Outlier,
    crowds: Crowds,
    columns: int,
    rows: int,
    scaling: Scaling,
    ranges: Ranges,
    factor: Factor,
) -> None:
    """Name the value in the first `columns` that is farthest from its crowd, if it is wild."""
    outlier.row = outlier.source = outlier.value = outlier.residual = math.nan
    wildest = float(WILD_RATIO)
    for j in range(scaling.first_slope, columns):
        if crowds.farthest_row[j] < 0 or 2 * crowds.count[j] <= rows:
            continue
        mean, spread = crowd.deviation(scaling, factor, j)
        extreme, width = crowd.farthest(scaling, ranges, j, mean), crowd.width(crowds, j)
        scaled = extreme * scaling.scale[scaling.source[j]]
        ratio = max(scaled - crowds.highest[j], crowds.lowest[j] - scaled) / width
        # More than a third of the rows are a second crowd, and a few rows can be close by chance.
        is_rare = abs(scaled - mean) > 1.4 * spread
        is_chance = math.log(ratio) * (crowds.count[j] - 1) < math.log(_ODDS)
        if width > 0 and ratio > wildest and is_rare and not is_chance:
            wildest, outlier.row = ratio, crowds.farthest_row[j]
            outlier.source, outlier.value = scaling.source[j], extreme


@kernel
def look_in_residuals(
    outlier: Outlier, worst: WorstRow, squares: float, rows: int, scaling: Scaling, factor: Factor
) -> None:
    """Name the worst row if a fit without it would miss it by far more than it misses the rest."""
    count, freedom = factor.parameters, rows - factor.rank - 1
    if freedom < 1:
        return
    leverage = 0.0
    for k in range(factor.rank):
        leverage += dot(factor.inverse[k], worst.z, count) ** 2
    leverage *= worst.weight / factor.total_weight
    own = worst.weight * worst.residual**2 / max(1 - leverage, 1e-9)
    if own * freedom <= _WILD_T**2 * (squares - own):
        return
    # Where the other rows are fitted to their last digits, those digits are not what is meant.
    floor = (1e-4 * factor.spread[count]) ** 2 * worst.weight
    t_squared = own / max((squares - own) / freedom, floor)
    # Student's t passes this with a chance below (1 + t² / freedom)^(-freedom / 2).
    if t_squared > _WILD_T**2 and (
        math.log1p(t_squared / freedom) * freedom / 2 > math.log(_ODDS * rows / 10)
    ):
        outlier.row, outlier.source = worst.number, scaling.features
        outlier.value = worst.inputs[scaling.features]
        outlier.residual = ldexp(worst.residual, scaling.y_exponent)
