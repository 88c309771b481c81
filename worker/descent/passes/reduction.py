"""The passes that reduce the rows to a small matrix, from which the loss follows anywhere.

The Gram matrix is the quicker, but it squares the condition number. Where that would cost digits,
another pass finds the triangle of a QR factorisation. Neither holds any penalty, so one reduction
serves every penalty, and those of any sets of rows can be merged.
"""

from pente.model.layout import Floats, Record
from worker.descent import tiles
from worker.descent.fields import Matrix
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add_multiple, clear_square, dot
from worker.descent.linalg.lapack import BLAS_PRODUCTS_FROM, Lapack, absorb_rows, add_products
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
    roots = tile.roots
    reduction.total_weight += dot(roots, roots, tile.padded_rows) if scaling.weighted else tile.rows
    columns = tile.z
    if scaling.weighted or reduction.is_triangle:
        tiles.weigh(tile, reduction.size)
        columns = tile.weighted_z
    is_own_loop = reduction.size < BLAS_PRODUCTS_FROM and not reduction.is_triangle
    rows = tile.padded_rows if is_own_loop else tile.rows
    add_rows(reduction.matrix, reduction.is_triangle, columns, reduction.size, rows, lapack)


@kernel
def merge(reduction: Reduction, later: Reduction, lapack: Lapack) -> None:
    """`later` is lost."""
    reduction.total_weight += later.total_weight
    add_matrix(reduction.matrix, reduction.is_triangle, later.matrix, reduction.size, lapack)


@kernel
def add_rows(
    matrix: Floats, is_triangle: bool, columns: Floats, size: int, rows: int, lapack: Lapack
) -> None:
    """Add weighted rows, which a triangle overwrites."""
    if is_triangle:
        absorb_rows(matrix, columns, size, rows, lapack)
    else:
        add_products(matrix, columns, size, rows, lapack)


@kernel
def add_matrix(matrix: Floats, is_triangle: bool, other: Floats, size: int, lapack: Lapack) -> None:
    """Add the rows that another matrix of the same kind stands for. A triangle overwrites it."""
    if is_triangle:
        absorb_rows(matrix, other, size, size, lapack)
    else:
        for i in range(size):
            add_multiple(matrix[i], 1.0, other[i], size)
