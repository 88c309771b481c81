"""The reduction of the rows, kept apart for each fold. Row i is in fold i mod their number."""

from pente.model.layout import Floats, Record
from worker.descent.fields import ByFold, Stack
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import assign, clear_square, combine, dot
from worker.descent.linalg.lapack import Lapack
from worker.descent.passes import reduction as reductions
from worker.descent.passes.reduction import Reduction
from worker.descent.scratch import Scratch
from worker.descent.tiles import Tile


class Folds(Record):
    count: int
    size: int
    is_triangle: bool
    weights: ByFold  # each fold's total
    stack_rows: int
    stack: Stack  # each fold's matrix, as a `Reduction` has it, one below the other


@kernel
def begin(folds: Folds, count: int, size: int, is_triangle: bool) -> None:
    folds.count, folds.size, folds.is_triangle = count, size, is_triangle
    folds.stack_rows = count * size
    for fold in range(count):
        folds.weights[fold] = 0.0
        clear_square(folds.stack[fold * folds.size :], size)


@vectorised
def add_tile(folds: Folds, tile: Tile, row: int, lapack: Lapack) -> None:
    """The tile's first row is the dataset's number `row`."""
    stride, roots = folds.count, tile.temporary
    for first in range(min(stride, tile.rows)):
        fold, count = (row + first) % stride, (tile.rows - first - 1) // stride + 1
        for i in range(count):
            roots[i] = tile.roots[first + i * stride]
        for j in range(folds.size):
            target, values = tile.weighted_z[j], tile.z[j][first:]
            for i in range(count):
                target[i] = values[i * stride] * roots[i]
        folds.weights[fold] += dot(roots, roots, count)
        matrix = folds.stack[fold * folds.size :]
        reductions.add_rows(matrix, folds.is_triangle, tile.weighted_z, folds.size, count, lapack)


@kernel
def merge(folds: Folds, later: Folds, lapack: Lapack) -> None:
    """`later` is lost."""
    for fold in range(folds.count):
        folds.weights[fold] += later.weights[fold]
        matrix, more = folds.stack[fold * folds.size :], later.stack[fold * folds.size :]
        reductions.add_matrix(matrix, folds.is_triangle, more, folds.size, lapack)


@kernel
def join(reduction: Reduction, folds: Folds, left_out: int, scratch: Scratch) -> None:
    """The reduction of all rows but one fold's, or of all if no fold has that number."""
    reductions.begin(reduction, folds.size, folds.is_triangle)
    for fold in range(folds.count):
        if fold != left_out:
            for j in range(folds.size):
                assign(scratch.matrix[j], 1.0, folds.stack[fold * folds.size + j], folds.size)
            reduction.total_weight += folds.weights[fold]
            reductions.add_matrix(
                reduction.matrix, folds.is_triangle, scratch.matrix, folds.size, scratch.lapack
            )


@kernel
def mean_squared_error(folds: Folds, fold: int, coefficients: Floats, room: Floats) -> float:
    """On one fold's rows. `coefficients` must end in -1, for y."""
    matrix, size, total = folds.stack[fold * folds.size :], folds.size, 0.0
    if folds.is_triangle:
        combine(room, matrix, coefficients, size, size)
        return dot(room, room, size) / folds.weights[fold]
    for j in range(size):
        beyond = dot(matrix[j][j + 1 :], coefficients[j + 1 :], size - j - 1)
        total += coefficients[j] * (matrix[j, j] * coefficients[j] + 2 * beyond)
    return max(total, 0.0) / folds.weights[fold]
