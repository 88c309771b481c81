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
def error_along(
    folds: Folds, fold: int, start: Floats, move: Floats, scratch: Scratch
) -> tuple[float, float, float]:
    """One fold's mean squared error at `start` + t `move` is a + b t + c t². Return a, b and c.

    The last entry is y's: -1 in `start`, and 0 in `move`.
    """
    matrix, size, weight = folds.stack[fold * folds.size :], folds.size, folds.weights[fold]
    a = b = c = 0.0
    if folds.is_triangle:
        misfit, change = scratch.vector, scratch.other_vector
        combine(misfit, matrix, start, size, size)
        combine(change, matrix, move, size, size)
        for j in range(size):
            a, b, c = a + misfit[j] ** 2, b + 2 * misfit[j] * change[j], c + change[j] ** 2
        return a / weight, b / weight, c / weight
    for j in range(size):
        # The Gram matrix is symmetric, and only its upper triangle is kept.
        on_start, on_move = matrix[j, j] * start[j] / 2, matrix[j, j] * move[j] / 2
        on_start += dot(matrix[j][j + 1 :], start[j + 1 :], size - j - 1)
        on_move += dot(matrix[j][j + 1 :], move[j + 1 :], size - j - 1)
        a, c = a + start[j] * on_start, c + move[j] * on_move
        b += start[j] * on_move + move[j] * on_start
    return 2 * a / weight, 2 * b / weight, 2 * c / weight
