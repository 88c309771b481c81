"""The passes that reduce the rows to a small matrix, from which the loss follows anywhere.

The Gram matrix is the quicker, but it squares the condition number. Where that would cost digits,
another pass finds the triangle of a QR factorisation. Neither holds any penalty, so one reduction
serves every penalty, and those of any sets of rows can be merged.
"""

from pente.model.layout import Record
from worker.descent import tiles
from worker.descent.fields import Matrix
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add_multiple, clear_square, dot
from worker.descent.linalg.lapack import Lapack, absorb_rows, add_products
from worker.descent.scaling import Scaling
from worker.descent.tiles import Tile


class Reduction(Record):
    """Of all the columns, y's too."""

    size: int
    is_triangle: bool
    total_weight: float
    matrix: Matrix  # the Gram matrix's upper half, or the triangle with a column in each row


@kernel
def begin(reduction: Reduction, size: int, is_triangle: bool) -> None:
    reduction.size, reduction.is_triangle, reduction.total_weight = size, is_triangle, 0.0
    clear_square(reduction.matrix, size)


@kernel
def add_tile(reduction: Reduction, scaling: Scaling, tile: Tile, lapack: Lapack) -> None:
    reduction.total_weight += dot(tile.roots, tile.roots, tile.rows)
    columns = tile.z
    if scaling.weighted or reduction.is_triangle:
        tiles.weigh(tile, reduction.size)
        columns = tile.weighted_z
    if reduction.is_triangle:
        absorb_rows(reduction.matrix, columns, reduction.size, tile.rows, lapack)
    else:
        add_products(reduction.matrix, columns, reduction.size, tile.rows, lapack)


@kernel
def merge(reduction: Reduction, later: Reduction, lapack: Lapack) -> None:
    """`later` is lost."""
    reduction.total_weight += later.total_weight
    if reduction.is_triangle:
        absorb_rows(reduction.matrix, later.matrix, reduction.size, reduction.size, lapack)
    else:
        for i in range(reduction.size):
            add_multiple(reduction.matrix[i], 1.0, later.matrix[i], reduction.size)
