"""The few BLAS and LAPACK routines that kernels call, from SciPy's build.

They are bound by symbol name, because a kernel that holds an address cannot be cached. Fortran
sees each matrix transposed: its lower triangle is the upper one here.
"""

from typing import Annotated, Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address
from numpy.typing import NDArray

from pente.model.layout import Floats, Record
from worker.descent.fields import SIDE, Matrix, Vector
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import combine
from worker.descent.linalg.instructions import accumulate_product

_LOWER, _TRANSPOSE, _NO = b"LTN"
# With fewer vectors than these, BLAS spends longer on copying them than on the products.
BLAS_PRODUCTS_FROM, _BLAS_TRANSFORM_FROM = 36, 8


class Lapack(Record):
    """Fortran takes every argument by address, and allocates nothing itself."""

    integers: Annotated[NDArray[np.int32], np.dtype(("i4", (8,)))]
    letters: Annotated[NDArray[np.uint8], np.dtype(("u1", (8,)))]
    one_and_zero: Annotated[Floats, np.dtype(("f8", (2,)))]
    eigenvalues: Vector
    reflectors: Matrix
    work: Matrix


def _bind(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"pente_{name}", address)
    return types.ExternalFunction(f"pente_{name}", types.void(*[types.uintp] * arguments))


_dsyrk = _bind("blas", "dsyrk", 10)
_dgemm = _bind("blas", "dgemm", 13)
_dtpqrt = _bind("lapack", "dtpqrt", 12)
_dsyev = _bind("lapack", "dsyev", 9)


@kernel
def add_products(sums: Floats, vectors: Floats, count: int, length: int, lapack: Lapack) -> None:
    """Add the dot product of each pair of vectors to the upper triangle of `sums`."""
    if count < BLAS_PRODUCTS_FROM:
        _add_few_products(sums, vectors, count, length)
        return
    sizes = lapack.integers
    sizes[0], sizes[1], sizes[2], sizes[3] = count, length, vectors.shape[1], SIDE
    lapack.letters[0], lapack.letters[1], lapack.one_and_zero[0] = _LOWER, _TRANSPOSE, 1.0
    numbers, letters, one = (
        sizes.ctypes.data,
        lapack.letters.ctypes.data,
        lapack.one_and_zero.ctypes.data,
    )
    _dsyrk(
        letters, letters + 1, numbers, numbers + 4,
        one, vectors.ctypes.data, numbers + 8, one, sums.ctypes.data, numbers + 12,
    )  # fmt: skip


@vectorised
def _add_few_products(sums: Floats, vectors: Floats, count: int, length: int) -> None:
    """Four at a time, which share the reading of one vector."""
    last = count - 1
    for i in range(count):
        own = vectors[i]
        for j in range(i, count, 4):
            a, b = vectors[j], vectors[min(j + 1, last)]
            c, d = vectors[min(j + 2, last)], vectors[min(j + 3, last)]
            with_a = with_b = with_c = with_d = 0.0
            for k in range(length):
                with_a = accumulate_product(with_a, own[k], a[k])
                with_b = accumulate_product(with_b, own[k], b[k])
                with_c = accumulate_product(with_c, own[k], c[k])
                with_d = accumulate_product(with_d, own[k], d[k])
            for step, product in enumerate((with_a, with_b, with_c, with_d)):
                if j + step < count:
                    sums[i, j + step] += product


@kernel
def transform(
    target: Floats,
    matrix: Floats,
    vectors: Floats,
    rows: int,
    count: int,
    length: int,
    lapack: Lapack,
) -> None:
    """Set each of the target's rows to the vectors, combined by that row of the matrix."""
    if count < _BLAS_TRANSFORM_FROM:
        for k in range(rows):
            combine(target[k], vectors, matrix[k], count, length)
        return
    sizes, constants = lapack.integers, lapack.one_and_zero
    sizes[0], sizes[1], sizes[2], sizes[3], sizes[4] = length, rows, count, vectors.shape[1], SIDE
    lapack.letters[0], constants[0], constants[1] = _NO, 1.0, 0.0
    numbers, no, one = sizes.ctypes.data, lapack.letters.ctypes.data, constants.ctypes.data
    _dgemm(
        no, no, numbers, numbers + 4, numbers + 8, one, vectors.ctypes.data, numbers + 12,
        matrix.ctypes.data, numbers + 16, one + 8, target.ctypes.data, numbers + 12,
    )  # fmt: skip


@kernel
def absorb_rows(triangle: Floats, values: Floats, columns: int, rows: int, lapack: Lapack) -> None:
    """Update a QR factor by more rows, which are lost. Both hold a column in each of their rows."""
    sizes = lapack.integers
    sizes[0], sizes[1], sizes[2] = rows, columns, 0
    sizes[3], sizes[4], sizes[5] = min(columns, 8), SIDE, values.shape[1]
    numbers = sizes.ctypes.data
    _dtpqrt(
        numbers, numbers + 4, numbers + 8, numbers + 12, triangle.ctypes.data, numbers + 16,
        values.ctypes.data, numbers + 20, lapack.reflectors.ctypes.data, numbers + 12,
        lapack.work.ctypes.data, numbers + 24,
    )  # fmt: skip


@kernel
def largest_eigenvalue(upper: Floats, size: int, lapack: Lapack) -> float:
    """Of the symmetric matrix with this upper triangle, which is lost."""
    sizes = lapack.integers
    sizes[0], sizes[1], sizes[2] = size, SIDE, 64 * SIDE
    lapack.letters[0], lapack.letters[1] = _NO, _LOWER
    numbers, letters = sizes.ctypes.data, lapack.letters.ctypes.data
    _dsyev(
        letters, letters + 1, numbers, upper.ctypes.data, numbers + 4,
        lapack.eigenvalues.ctypes.data, lapack.work.ctypes.data, numbers + 8, numbers + 12,
    )  # fmt: skip
    return float(lapack.eigenvalues[size - 1])
