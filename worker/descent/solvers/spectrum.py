"""The ends of the Hessian's spectrum, and the step sizes and step counts that follow from them.

The Hessian is 2 B'B, where B is the factor in the descent's coordinates, so an eigenvalue is twice
a squared singular value of B. Directions that do not change the fit are left out.
"""

import math

from pente.model.layout import Record
from worker.descent.factor import Factor
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import assign, dot, fill, norm, set_point
from worker.descent.linalg.lapack import add_products, largest_eigenvalue
from worker.descent.request import GRADIENT_DESCENT, MOMENTUM, SEQUENTIAL, Request
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.solvers import coordinates
from worker.descent.solvers.coordinates import Frame


class Rates(Record):
    """NaN where the method has no use for one."""

    method: int
    learning_rate: float
    momentum: float
    stable_rate: float


@kernel
def measure(frame: Frame, factor: Factor, scaling: Scaling, scratch: Scratch) -> None:
    """Find B's extreme singular values.

    The smallest is taken from the inverse's largest, which keeps its digits at any condition.
    """
    count, rank, rows = frame.parameters, frame.rank, scratch.matrix
    if count == rank == 2 and _measure_square(frame, factor):
        return
    for k in range(rank):
        for j in range(count):
            rows[k, j] = frame.basis[j, k]
    frame.sigma_max = _largest_singular_value(scratch, rank, count)
    for k in range(rank):
        set_point(scratch.point, factor.inverse[k], count)
        coordinates.move_to_descent(rows[k], scratch.point, frame, scaling)
        if rank < count:
            coordinates.project(rows[k], rows[k], frame, scratch.vector)
    frame.sigma_min = min(1 / _largest_singular_value(scratch, rank, count), frame.sigma_max)


@inlined
def _measure_square(frame: Frame, factor: Factor) -> bool:
    """The closed form for a straight line. False if its squares leave the range of float64.

    The singular values' product is the determinant, and both factors of B are triangles.
    """
    basis, r = frame.basis, factor.r
    a, b, c, d = basis[0, 0], basis[0, 1], basis[1, 0], basis[1, 1]
    total, difference = (a + d) ** 2 + (b - c) ** 2, (a - d) ** 2 + (b + c) ** 2
    determinant = abs(r[0, 0] * r[1, 1] - r[0, 1] * r[1, 0]) * frame.unit[0] * frame.unit[1]
    frame.sigma_max = (math.sqrt(total) + math.sqrt(difference)) / 2
    frame.sigma_min = min(determinant / frame.sigma_max, frame.sigma_max)
    return 1e-140 < frame.sigma_min <= frame.sigma_max < 1e140


@kernel
def _largest_singular_value(scratch: Scratch, rank: int, count: int) -> float:
    """Of `scratch.matrix`."""
    rows, square, size = scratch.matrix, scratch.other_matrix, 0.0
    for k in range(rank):
        length = norm(rows[k], count)
        if not length < math.inf:
            return math.inf
        size = max(size, length)
    if rank <= 1 or size < 1e-300:
        return size
    for k in range(rank):
        assign(rows[k], 1 / size, rows[k], count)
        fill(square[k], 0.0, rank)
    add_products(square, rows, rank, count, scratch.lapack)
    return size * math.sqrt(largest_eigenvalue(square, rank, scratch.lapack))


@kernel
def _diagonal_range(frame: Frame) -> tuple[float, float]:
    smallest, largest = math.inf, 0.0
    for j in range(frame.parameters):
        entry = 2 * dot(frame.basis[j], frame.basis[j], frame.rank)
        smallest, largest = min(smallest, entry), max(largest, entry)
    return smallest, largest


@kernel
def choose_rates(rates: Rates, frame: Frame, request: Request, asked: float) -> None:
    """Fill in the stable bound, any momentum, and the learning rate if `asked` is NaN."""
    lambda_max, lambda_min = 2 * frame.sigma_max**2, 2 * frame.sigma_min**2
    rate, is_asked = math.nan, not math.isnan(asked)
    rates.method, rates.momentum, rates.stable_rate = request.method, math.nan, 2 / lambda_max
    if request.method == GRADIENT_DESCENT:
        # The rate that is best in theory nears the stable bound as the condition grows.
        rate = min(2 / (lambda_max + lambda_min), 1.9 / lambda_max)
    elif request.method == SEQUENTIAL:
        rates.stable_rate = 2 / _diagonal_range(frame)[1]
        rate = rates.stable_rate / 2
    elif request.method == MOMENTUM:
        rate = 1 / lambda_max
        root = math.sqrt((asked if is_asked else rate) * lambda_min)
        mu = max((1 - root) / (1 + root), 0.0) if math.isnan(request.momentum) else request.momentum
        rates.momentum, rates.stable_rate = mu, 2 * (1 + mu) / ((1 + 2 * mu) * lambda_max)
    rates.learning_rate = asked if is_asked else rate


@kernel
def _decay(rates: Rates, step: float) -> float:
    """The log of what one iteration leaves of a mode whose eigenvalue times the rate is `step`."""
    mu = rates.momentum if rates.method == MOMENTUM else 0.0
    # The mode shrinks by the larger root z of z² - (1 + mu) (1 - step) z + mu (1 - step). Solving
    # for 1 - z keeps the digits of a slow mode.
    half = (1 - mu + (1 + mu) * step) / 2
    if half * half < step:
        return math.log(mu * (1 - step)) / 2
    far = half + math.sqrt(half * half - step)
    return max(math.log1p(-min(step / far, 1.0)), math.log(abs(1 - far)))


@kernel
def estimate_iterations(
    rates: Rates, frame: Frame, gradient_norm: float, threshold: float, distance: float
) -> float:
    """Steps for the slowest and the fastest mode to pass the threshold, from `distance` away."""
    rate = rates.learning_rate
    if not (rate < rates.stable_rate and threshold > 0):
        return math.nan
    if gradient_norm <= threshold:
        return 0.0
    lambda_min = 2 * frame.sigma_min**2
    slow, fast = rate * lambda_min, rate * 2 * frame.sigma_max**2
    if rates.method == SEQUENTIAL:
        # First-order estimates: a sweep has no closed spectrum.
        smallest, largest = _diagonal_range(frame)
        slow, fast = slow / (1 + (slow - rate * smallest) / 2), rate * largest
    slow_gradient = min(lambda_min * distance, gradient_norm)
    slow_steps = math.log(threshold / max(slow_gradient, threshold)) / _decay(rates, slow)
    fast_steps = math.log(threshold / gradient_norm) / _decay(rates, fast)
    return max(slow_steps, fast_steps, 1.0)
