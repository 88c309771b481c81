"""Vector and double-double arithmetic. A double-double is the unevaluated sum (high, low)."""

import math

from pente.model import doubledouble
from pente.model.layout import Floats
from worker.descent.fields import Point
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.instructions import accumulate, fma, likely, power_of_two

EPSILON = 2.0**-52
ROUNDING = 16 * EPSILON  # what a short calculation may lose, relative to its terms
_LONG = 16  # from this length on, vector instructions are worth a call

two_sum = inlined(doubledouble.two_sum)


@inlined
def ldexp(value: float, exponent: int) -> float:
    """As `math.ldexp`, which is a call, and so costs ten times as much as the product."""
    if likely(abs(exponent) <= 1022):
        return value * power_of_two(exponent)
    return math.ldexp(value, exponent)


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    product = a * b
    return product, fma(a, b, -product)


@inlined
def add(high: float, low: float, other_high: float, other_low: float) -> tuple[float, float]:
    total, error = two_sum(high, other_high)
    return two_sum(total, error + (low + other_low))


@inlined
def add_product(
    high: float, low: float, factor: float, other_high: float, other_low: float
) -> tuple[float, float]:
    """Return (high, low) + factor * (other_high, other_low)."""
    product, error = two_product(factor, other_high)
    return add(high, low, product, fma(factor, other_low, error))


def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total = accumulate(total, a[i] * b[i])
    return total


def _add_multiple(target: Floats, factor: float, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] = fma(factor, source[i], target[i])


_short_dot, _long_dot = inlined(_dot), vectorised(_dot)
_add_short_multiple, _add_long_multiple = inlined(_add_multiple), vectorised(_add_multiple)


@inlined
def dot(a: Floats, b: Floats, count: int) -> float:
    return _short_dot(a, b, count) if likely(count < _LONG) else _long_dot(a, b, count)


@inlined
def add_multiple(target: Floats, factor: float, source: Floats, count: int) -> None:
    if likely(count < _LONG):
        _add_short_multiple(target, factor, source, count)
    else:
        _add_long_multiple(target, factor, source, count)


@inlined
def assign(target: Floats, factor: float, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] = factor * source[i]


@inlined
def fill(target: Floats, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@kernel
def norm(vector: Floats, count: int) -> float:
    """The 2-norm, whatever the scale."""
    square = dot(vector, vector, count)
    if likely((square > 1e-280) & (square < 1e280)):
        return math.sqrt(square)
    length = 0.0
    for i in range(count):
        length = math.hypot(length, vector[i]) if vector[i] else length
    return length


@kernel
def multiply(target: Floats, matrix: Floats, vector: Floats, rows: int, columns: int) -> None:
    for i in range(rows):
        target[i] = dot(matrix[i], vector, columns)


@kernel
def combine(target: Floats, matrix: Floats, factors: Floats, rows: int, columns: int) -> None:
    """Set `target` to the sum of the matrix's rows, each times its factor."""
    fill(target, 0.0, columns)
    for i in range(rows):
        add_multiple(target, factors[i], matrix[i], columns)


@kernel
def orthogonalise(vector: Floats, orthonormal: Floats, rows: int, columns: int) -> None:
    """Remove from `vector` its part along each row. Twice is enough (Kahan and Parlett)."""
    for _ in range(2):
        for i in range(rows):
            add_multiple(vector, -dot(orthonormal[i], vector, columns), orthonormal[i], columns)


@kernel
def norm_of_column(matrix: Floats, column: int, rows: int) -> float:
    square = 0.0
    for k in range(rows):
        square += matrix[k, column] ** 2
    return math.sqrt(square)


@kernel
def clear_square(matrix: Floats, size: int) -> None:
    for i in range(size):
        fill(matrix[i], 0.0, size)


@kernel
def copy_point(target: Point, source: Point, count: int) -> None:
    for j in range(count):
        target.high[j], target.low[j] = source.high[j], source.low[j]


@kernel
def set_point(target: Point, values: Floats, count: int) -> None:
    for j in range(count):
        target.high[j], target.low[j] = values[j], 0.0


@inlined
def add_entry(target: Point, j: int, factor: float, source: Point, k: int) -> None:
    """Add a multiple of the source's entry k to the target's entry j."""
    target.high[j], target.low[j] = add_product(
        target.high[j], target.low[j], factor, source.high[k], source.low[k]
    )


@kernel
def add_point(target: Point, factor: float, source: Point, count: int) -> None:
    for j in range(count):
        add_entry(target, j, factor, source, j)
