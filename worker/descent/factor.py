"""From a reduction of the rows, and a penalty, to a factor R that gives the loss anywhere."""

import math

from pente.model.layout import Floats, Record
from worker.descent.fields import Indices, Marks, Matrix, Point, Vector
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.linalg.arithmetic import (
    EPSILON,
    add_entry,
    add_multiple,
    assign,
    clear_square,
    copy_point,
    dot,
    fill,
    norm,
    norm_of_column,
)
from worker.descent.linalg.lapack import absorb_rows
from worker.descent.passes.reduction import Reduction
from worker.descent.penalty import Penalty
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch

# In units of a column's last place: a thousand for the sums behind R, and one for the inputs.
_FACTOR_ROUNDING = 1001


class Factor(Record):
    """The loss at working coefficients c is |target - R c|² plus a constant."""

    parameters: int
    rank: int
    nullity: int  # how many directions leave the objective as it is
    is_from_triangle: bool
    total_weight: float
    r: Matrix  # rank x parameters
    target: Vector
    # The first `rank` rows are the transpose of R's right inverse that is zero on dependent
    # columns. Each later row k leaves the fit unchanged, and is 1 on the column `order[k]`.
    inverse: Matrix
    order: Indices  # the independent columns, then the dependent ones
    # By later row: a point whose product with that row is within this, times its distance from
    # the data, may owe it to the columns' noise.
    leeway: Vector
    contraction: float  # what one step of refinement on this factor leaves of an error

    # By column, y's too. The sizes are root mean squares, and count the penalty.
    mean: Vector
    spread: Vector  # about the mean
    length: Vector  # about the centre
    noise: Vector  # the distance from other columns that rounding could explain
    closeness: Vector  # one over the distance from the span of the other independent columns
    independent: Marks


@inlined
def _noise(factor: Factor, scaling: Scaling, column: int) -> float:
    """Both the rounding of the inputs and that of R count."""
    size = (
        abs(scaling.centre[column] + factor.mean[column]) + _FACTOR_ROUNDING * factor.length[column]
    )
    if scaling.power[column] == 1:
        size += abs(scaling.origin[scaling.source[column]]) * scaling.multiplier[column]
    return float(EPSILON * size * math.sqrt(scaling.parameters - scaling.first_slope))


@kernel
def factorise(
    factor: Factor, reduction: Reduction, scaling: Scaling, penalty: Penalty, scratch: Scratch
) -> float:
    """Return by what factor rounding errors were amplified, beyond those of QR itself."""
    factor.is_from_triangle, inflation = reduction.is_triangle, 1.0
    if reduction.is_triangle:
        _from_triangle(factor, reduction, scaling, penalty, scratch)
    else:
        inflation = _from_gram(factor, reduction, scaling, penalty)
    factor.nullity = factor.parameters - factor.rank
    return inflation


@spliced
def _from_gram(factor: Factor, gram: Reduction, scaling: Scaling, penalty: Penalty) -> float:
    """Take Cholesky's factor, and return the largest variance inflation of any column.

    The factor loses as many digits as that number has. If it is infinite, there is no factor.
    """
    count, weight = gram.size - 1, gram.total_weight
    factor.parameters, factor.rank, factor.total_weight = count, count, weight
    for j in range(count + 1):
        factor.mean[j] = gram.matrix[0, j] / weight if scaling.first_slope and j else 0.0
        square = gram.matrix[j, j] / weight + penalty.ridge[j] ** 2
        factor.length[j] = math.sqrt(square)
        factor.spread[j] = math.sqrt(max(square - factor.mean[j] ** 2, 0.0))
        factor.noise[j] = _noise(factor, scaling, j)
    for i in range(count):
        row = factor.r[i]
        fill(row, 0.0, i)
        for j in range(i, count + 1):
            row[j] = gram.matrix[i, j] / weight
        row[i] += penalty.ridge[i] ** 2
        for k in range(i):
            add_multiple(row[i:], -factor.r[k, i], factor.r[k][i:], count + 1 - i)
        if not row[i] > 1e-8 * factor.length[i] ** 2:
            return math.inf
        assign(row, 1 / math.sqrt(row[i]), row, count + 1)
        factor.target[i], factor.independent[i], factor.order[i] = row[count], True, i
    _invert(factor)
    inflation = (factor.length[count] / factor.spread[count]) ** 2 if factor.length[count] else 1.0
    for j in range(count):
        factor.closeness[j] = norm_of_column(factor.inverse, j, count)
        if j >= scaling.first_slope:
            inflation = max(inflation, (factor.closeness[j] * factor.length[j]) ** 2)
            if not factor.closeness[j] * factor.noise[j] < 1:
                return math.inf
    factor.contraction = 64 * EPSILON * inflation * count
    return float(inflation)


@kernel
def _invert(factor: Factor) -> None:
    """Invert the leading triangle of R, a column at a time, by back-substitution."""
    for k in range(factor.rank):
        column = factor.inverse[k]
        fill(column, 0.0, factor.parameters)
        column[k] = 1 / factor.r[k, k]
        for i in range(k - 1, -1, -1):
            column[i] = -dot(factor.r[i][i + 1 :], column[i + 1 :], k - i) / factor.r[i, i]


@spliced
def _from_triangle(
    factor: Factor, triangle: Reduction, scaling: Scaling, penalty: Penalty, scratch: Scratch
) -> None:
    """Keep the columns that stand clear of rounding, and express the rest by them."""
    count, first, columns = triangle.size - 1, scaling.first_slope, scratch.matrix
    factor.parameters, factor.total_weight = count, triangle.total_weight
    for j in range(count + 1):
        assign(columns[j], 1 / math.sqrt(triangle.total_weight), triangle.matrix[j], count + 1)
    if penalty.has_ridge:
        clear_square(scratch.other_matrix, count + 1)
        for j in range(count):
            scratch.other_matrix[j, j] = penalty.ridge[j]
        absorb_rows(columns, scratch.other_matrix, count + 1, count, scratch.lapack)
    for j in range(count + 1):
        column = columns[j]
        factor.order[j] = j
        factor.mean[j] = column[0] / columns[0, 0] if first and j else 0.0
        factor.length[j] = norm(column, count + 1)
        factor.spread[j] = norm(column[first:], count + 1 - first)
        factor.noise[j] = _noise(factor, scaling, j)
        if first <= j < count and factor.spread[j] <= factor.noise[j]:
            factor.spread[j] = 0.0
            fill(column[first:], 0.0, count + 1 - first)
    factor.rank = _pivot(factor, columns, first)
    for k in range(factor.rank):
        factor.target[k] = columns[count, k]
        for position in range(count):
            factor.r[k, position] = columns[factor.order[position], k]
    _invert(factor)
    for k in range(factor.rank):
        _restore_order(factor.r[k], factor, scratch.vector)
        _restore_order(factor.inverse[k], factor, scratch.vector)
    condition = 0.0
    for position in range(count):
        j = factor.order[position]
        factor.independent[j] = position < factor.rank
        factor.closeness[j] = norm_of_column(factor.inverse, j, factor.rank)
        condition += factor.closeness[j] * factor.length[j]
        if position >= factor.rank:
            neutral = factor.inverse[position]
            fill(neutral, 0.0, count)
            for k in range(factor.rank):
                add_multiple(neutral, -factor.r[k, j], factor.inverse[k], count)
            neutral[j], factor.leeway[position] = 1.0, 1e-150
            for i in range(first, count):
                factor.leeway[position] += 8 * abs(neutral[i]) * factor.noise[i]
    factor.contraction = 64 * EPSILON * condition


@kernel
def _restore_order(row: Floats, factor: Factor, copy: Floats) -> None:
    assign(copy, 1.0, row, factor.parameters)
    for position in range(factor.parameters):
        row[factor.order[position]] = copy[position]


@kernel
def _pivot(factor: Factor, columns: Floats, first: int) -> int:
    """Householder QR that takes next the column farthest from those taken, in units of its noise.

    Unlike singular values, its errors do not depend on how the columns are scaled, and their noise
    can differ by twelve orders of magnitude. It sets `factor.order`, and returns the rank.
    """
    count, order = factor.parameters, factor.order
    for k in range(first, count):
        best, clearance, left = -1, 1.0, count + 1 - k
        for position in range(k, count):
            j = order[position]
            if factor.spread[j] > 0:
                ratio = norm(columns[j][k:], left) / factor.noise[j]
                if ratio > clearance:
                    best, clearance = position, ratio
        if best < 0:
            return k
        order[k], order[best] = order[best], order[k]
        reflector = columns[order[k]][k:]
        diagonal = -math.copysign(norm(reflector, left), reflector[0])
        reflector[0] -= diagonal
        assign(reflector, 1 / norm(reflector, left), reflector, left)
        for position in range(k + 1, count + 1):
            column = columns[order[position]][k:]
            add_multiple(column, -2 * dot(reflector, column, left), reflector, left)
        fill(reflector, 0.0, left)
        reflector[0] = diagonal
    return count


@kernel
def reduce(reduced: Point, factor: Factor, point: Point) -> None:
    """Find the coefficients that give the same fit as `point` from independent columns alone."""
    copy_point(reduced, point, factor.parameters)
    for position in range(factor.rank, factor.parameters):
        dependent = factor.order[position]
        if point.high[dependent] != 0:
            for j in range(factor.parameters):
                add_entry(reduced, j, -factor.inverse[position, j], point, dependent)
        reduced.high[dependent] = reduced.low[dependent] = 0.0


@kernel
def size_of_terms(factor: Factor, point: Point) -> float:
    """How large y and the parts of its fit are. Rounding errors are relative to this."""
    terms = factor.length[factor.parameters]
    for j in range(factor.parameters):
        terms += abs(point.high[j]) * factor.length[j]
    return float(terms)


@kernel
def drop_negligible(point: Point, factor: Factor, resolution: float) -> None:
    """Zero each coefficient that an error of `resolution` in the fit could have made."""
    for j in range(factor.parameters):
        if abs(point.high[j]) <= resolution * factor.closeness[j]:
            point.high[j] = point.low[j] = 0.0
