"""The three BLAS and LAPACK routines that kernels call, from SciPy's build.

They are bound by symbol name, because a kernel that holds an address cannot be cached. Fortran
sees each matrix transposed: its lower triangle is the upper one here.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from pente.model.records import Floats
from worker.descent.jit import kernel
from worker.descent.workspace import SIDE, TILE_STRIDE, Workspace

_LOWER, _TRANSPOSE, _NO_VECTORS = b"LTN"


def _bind(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"pente_{name}", address)
    return types.ExternalFunction(f"pente_{name}", types.void(*[types.uintp] * arguments))


_dsyrk = _bind("blas", "dsyrk", 10)
_dtpqrt = _bind("lapack", "dtpqrt", 12)
_dsyev = _bind("lapack", "dsyev", 9)


@kernel
def add_products(
    w: Workspace, sums: Floats, vectors: Floats, count: int, length: int, stride: int
) -> None:
    """Add the dot product of each pair of vectors to the upper triangle of `sums`."""
    w.arguments[0], w.arguments[1], w.arguments[2], w.arguments[3] = count, length, stride, SIDE
    w.letters[0], w.letters[1] = _LOWER, _TRANSPOSE
    w.constants[0] = 1.0
    numbers, letters, one = w.arguments.ctypes.data, w.letters.ctypes.data, w.constants.ctypes.data
    _dsyrk(
        letters, letters + 1, numbers, numbers + 4,
        one, vectors.ctypes.data, numbers + 8, one, sums.ctypes.data, numbers + 12,
    )  # fmt: skip


@kernel
def absorb_rows(w: Workspace, columns: int, rows: int) -> None:
    """Update a QR factor (`w.sums`, a column to a row) by `w.weighted_z`, which is lost."""
    w.arguments[0], w.arguments[1], w.arguments[2] = rows, columns, 0
    w.arguments[3], w.arguments[4], w.arguments[5] = min(columns, 8), SIDE, TILE_STRIDE
    numbers = w.arguments.ctypes.data
    _dtpqrt(
        numbers, numbers + 4, numbers + 8, numbers + 12, w.sums.ctypes.data, numbers + 16,
        w.weighted_z.ctypes.data, numbers + 20, w.scratch.ctypes.data, numbers + 12,
        w.square.ctypes.data, numbers + 24,
    )  # fmt: skip


@kernel
def largest_eigenvalue(w: Workspace, size: int) -> float:
    """Of the symmetric matrix in the upper triangle of `w.square`. `w.scratch` is lost too."""
    w.arguments[0], w.arguments[1], w.arguments[2] = size, SIDE, 64 * SIDE
    w.letters[0], w.letters[1] = _NO_VECTORS, _LOWER
    numbers, letters = w.arguments.ctypes.data, w.letters.ctypes.data
    _dsyev(
        letters, letters + 1, numbers, w.square.ctypes.data, numbers + 4,
        w.product.ctypes.data, w.scratch.ctypes.data, numbers + 8, numbers + 12,
    )  # fmt: skip
    return float(w.product[size - 1])
