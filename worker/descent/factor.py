"""Reduce the rows to a small factor R that gives the loss anywhere, and judge its rank.

The first pass sums the Gram matrix, whose Cholesky factor is R. That squares the condition number,
so unless the columns prove far from dependent a second pass finds R by Householder reflections.
"""

import math

from pente.model.records import Floats
from worker.descent import tiles
from worker.descent.jit import inlined, kernel
from worker.descent.linalg import lapack
from worker.descent.linalg.arithmetic import EPSILON, add_multiple, assign, dot, fill, norm
from worker.descent.workspace import TILE_STRIDE, Workspace

# The largest variance inflation at which Cholesky's factor is used: it then keeps 12 digits.
_MAX_INFLATION = 1e4
_BLAS_FROM = 8  # vectors; below this, the call costs more than the products


@kernel
def add_products(
    w: Workspace, sums: Floats, vectors: Floats, count: int, length: int, stride: int
) -> None:
    """Add the dot product of each pair of vectors to the upper triangle of `sums`."""
    if count >= _BLAS_FROM:
        lapack.add_products(w, sums, vectors, count, length, stride)
        return
    for i in range(count):
        for j in range(i, count):
            sums[i, j] += dot(vectors[i], vectors[j], length)


@kernel
def clear_sums(w: Workspace) -> None:
    for i in range(w.parameters + 1):
        fill(w.sums[i], 0.0, w.parameters + 1)


@kernel
def survey_tile(w: Workspace, count: int) -> None:
    total = float(count)
    if w.weighted:
        tiles.weigh(w, count)
        total = dot(w.roots, w.roots, count)
    w.total_weight += total
    tile = w.weighted_z if w.weighted else w.z
    add_products(w, w.sums, tile, w.parameters + 1, count, TILE_STRIDE)


@inlined
def _noise(w: Workspace, column: int) -> float:
    """The distance from the other columns that rounding, of the inputs or of R, could explain."""
    size = abs(w.centre[column] + w.mean[column]) + 1001 * w.spread[column]
    return float(EPSILON * size * math.sqrt(w.parameters - w.lead))


@kernel
def factor_from_survey(w: Workspace) -> bool:
    """Factor the Gram matrix. False means that the data needs `triangulate_tile`'s pass."""
    q = w.parameters
    for j in range(q + 1):
        w.mean[j] = w.sums[0, j] / w.total_weight if w.lead and j else 0.0
        square = w.sums[j, j] / w.total_weight + w.penalty[j] ** 2
        w.length[j] = math.sqrt(square)
        w.spread[j] = math.sqrt(max(square - w.mean[j] ** 2, 0.0))
    if w.rows < q and w.l2 == 0:
        return False
    for i in range(q):
        row = w.factor[i]
        for j in range(q + 1):
            row[j] = w.sums[i, j] / w.total_weight if j >= i else 0.0
        row[i] += w.penalty[i] ** 2
        for k in range(i):
            add_multiple(row[i:], -w.factor[k, i], w.factor[k][i:], q + 1 - i)
        if not row[i] * _MAX_INFLATION > w.length[i] ** 2:
            return False
        assign(row, 1 / math.sqrt(row[i]), row, q + 1)
        w.target[i], w.independent[i] = row[q], 1.0
    w.rank = q
    _invert(w)
    inflation = w.length[q] ** 2 / w.spread[q] ** 2 if w.length[q] else 1.0
    for j in range(w.lead, q):
        # The reciprocal of column j's distance from the span of all the others.
        closeness = norm_of_column(w.inverse, j, q)
        inflation = max(inflation, (closeness * w.length[j]) ** 2)
        if not closeness * _noise(w, j) < 1:
            return False
    w.contraction = 64 * EPSILON * inflation * q
    return inflation <= _MAX_INFLATION


@kernel
def norm_of_column(matrix: Floats, column: int, rows: int) -> float:
    square = 0.0
    for k in range(rows):
        square += matrix[k, column] ** 2
    return math.sqrt(square)


@kernel
def _invert(w: Workspace) -> None:
    """Invert the leading triangle of `w.factor`, a column at a time, by back-substitution."""
    for k in range(w.rank):
        column = w.inverse[k]
        fill(column, 0.0, w.parameters)
        column[k] = 1 / w.factor[k, k]
        for i in range(k - 1, -1, -1):
            column[i] = -dot(w.factor[i][i + 1 :], column[i + 1 :], k - i) / w.factor[i, i]


@kernel
def begin_triangle(w: Workspace) -> None:
    """Centre on the means that the survey found. The penalty's rows are a triangle already."""
    clear_sums(w)
    for j in range(w.parameters + 1):
        w.centre[j] += w.mean[j]
        w.sums[j, j] = w.penalty[j] * math.sqrt(w.total_weight)


@kernel
def triangulate_tile(w: Workspace, count: int) -> None:
    tiles.weigh(w, count)
    lapack.absorb_rows(w, w.parameters + 1, count)


@kernel
def factor_from_triangle(w: Workspace) -> None:
    """Keep the columns that stand clear of rounding, and express the rest by them."""
    q, lead = w.parameters, w.lead
    for j in range(q + 1):
        column = w.sums[j]
        assign(column, 1 / math.sqrt(w.total_weight), column, q + 1)
        w.order[j] = j
        w.mean[j] = column[0] / w.sums[0, 0] if lead and j else 0.0
        w.length[j] = norm(column, q + 1)
        w.spread[j] = norm(column[lead:], q + 1 - lead)
        if lead <= j < q and w.spread[j] <= _noise(w, j):
            w.spread[j] = 0.0
            fill(column[lead:], 0.0, q + 1 - lead)
    _pivot(w)
    for k in range(w.rank):
        w.target[k] = w.sums[q, k]
        for position in range(q):
            w.factor[k, position] = w.sums[w.order[position], k]
    _invert(w)
    for k in range(w.rank):
        _restore_order(w, w.factor[k])
        _restore_order(w, w.inverse[k])
    condition = 0.0
    for position in range(q):
        j = w.order[position]
        w.independent[j] = position < w.rank
        condition += norm_of_column(w.inverse, j, w.rank) * w.length[j]
        if position >= w.rank:
            fill(w.mix[j], 0.0, q)
            for k in range(w.rank):
                add_multiple(w.mix[j], w.factor[k, j], w.inverse[k], q)
    w.contraction = 64 * EPSILON * condition


@kernel
def _restore_order(w: Workspace, row: Floats) -> None:
    assign(w.spare, 1.0, row, w.parameters)
    for position in range(w.parameters):
        row[w.order[position]] = w.spare[position]


@kernel
def _pivot(w: Workspace) -> None:
    """Householder QR that takes next the column farthest from those taken, in units of its noise.

    Unlike singular values, its errors do not depend on how the columns are scaled, and their noise
    can differ by twelve orders of magnitude.
    """
    q = w.parameters
    for k in range(w.lead, q):
        best, clearance, left = -1, 1.0, q + 1 - k
        for position in range(k, q):
            j = w.order[position]
            if w.spread[j] > 0:
                ratio = norm(w.sums[j][k:], left) / _noise(w, j)
                if ratio > clearance:
                    best, clearance = position, ratio
        if best < 0:
            w.rank = k
            return
        w.order[k], w.order[best] = w.order[best], w.order[k]
        reflector = w.sums[w.order[k]][k:]
        diagonal = -math.copysign(norm(reflector, left), reflector[0])
        reflector[0] -= diagonal
        assign(reflector, 1 / norm(reflector, left), reflector, left)
        for position in range(k + 1, q + 1):
            column = w.sums[w.order[position]][k:]
            add_multiple(column, -2 * dot(reflector, column, left), reflector, left)
        fill(reflector, 0.0, left)
        reflector[0] = diagonal
    w.rank = q
