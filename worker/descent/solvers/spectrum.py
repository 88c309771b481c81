"""The ends of the Hessian's spectrum, and the step sizes and step counts that follow from them.

The Hessian is 2 B'B, where B is the factor in the descent's coordinates, so an eigenvalue is twice
a squared singular value of B. Directions that do not change the fit are left out.
"""

import math

from worker.descent.factor import add_products
from worker.descent.jit import kernel
from worker.descent.linalg import lapack
from worker.descent.linalg.arithmetic import assign, dot, fill, norm
from worker.descent.solvers import coordinates
from worker.descent.solvers.methods import GRADIENT_DESCENT, MOMENTUM, SEQUENTIAL
from worker.descent.workspace import SIDE, Workspace


@kernel
def measure(w: Workspace) -> None:
    """Find B's extreme singular values.

    The smallest is taken from the inverse's largest, which keeps its digits at any condition.
    """
    q = w.parameters
    for k in range(w.rank):
        for j in range(q):
            w.scratch[k, j] = w.basis[j, k]
    w.sigma_max = _largest_singular_value(w)
    for k in range(w.rank):
        coordinates.to_descent(w, w.scratch[k], w.inverse[k], 0.0)
        if w.rank < q:
            coordinates.project(w, w.scratch[k], w.scratch[k])
    w.sigma_min = min(1 / _largest_singular_value(w), w.sigma_max)


@kernel
def _largest_singular_value(w: Workspace) -> float:
    """Of `w.scratch`, which is lost."""
    rank, q = w.rank, w.parameters
    size = 0.0
    for k in range(rank):
        length = norm(w.scratch[k], q)
        if not length < math.inf:
            return math.inf
        size = max(size, length)
    if rank <= 1 or size < 1e-300:
        return size
    for k in range(rank):
        assign(w.scratch[k], 1 / size, w.scratch[k], q)
        fill(w.square[k], 0.0, rank)
    add_products(w, w.square, w.scratch, rank, q, SIDE)
    if rank > 2:
        return size * math.sqrt(lapack.largest_eigenvalue(w, rank))
    a, b, c = w.square[0, 0], w.square[0, 1], w.square[1, 1]
    return size * math.sqrt((a + c + math.sqrt((a - c) ** 2 + 4 * b * b)) / 2)


@kernel
def _diagonal_range(w: Workspace) -> tuple[float, float]:
    smallest, largest = math.inf, 0.0
    for j in range(w.parameters):
        entry = 2 * dot(w.basis[j], w.basis[j], w.rank)
        smallest, largest = min(smallest, entry), max(largest, entry)
    return smallest, largest


@kernel
def choose_rates(w: Workspace) -> None:
    """Fill in the learning rate and momentum that were not asked for, and the stable bound."""
    lambda_max, lambda_min = 2 * w.sigma_max**2, 2 * w.sigma_min**2
    rate, asked = math.nan, not math.isnan(w.asked_learning_rate)
    w.momentum, w.stable_rate = math.nan, 2 / lambda_max
    if w.method == GRADIENT_DESCENT:
        # The rate that is best in theory nears the stable bound as the condition grows.
        rate = min(2 / (lambda_max + lambda_min), 1.9 / lambda_max)
    elif w.method == SEQUENTIAL:
        w.stable_rate = 2 / _diagonal_range(w)[1]
        rate = w.stable_rate / 2
    elif w.method == MOMENTUM:
        rate = 1 / lambda_max
        root = math.sqrt((w.asked_learning_rate if asked else rate) * lambda_min)
        mu = max((1 - root) / (1 + root), 0.0) if math.isnan(w.asked_momentum) else w.asked_momentum
        w.momentum, w.stable_rate = mu, 2 * (1 + mu) / ((1 + 2 * mu) * lambda_max)
    w.learning_rate = w.asked_learning_rate if asked else rate


@kernel
def _decay(w: Workspace, step: float) -> float:
    """The log of what one iteration leaves of a mode whose eigenvalue times the rate is `step`."""
    mu = w.momentum if w.method == MOMENTUM else 0.0
    # The mode shrinks by the larger root z of z² - (1 + mu) (1 - step) z + mu (1 - step). Solving
    # for 1 - z keeps the digits of a slow mode.
    half = (1 - mu + (1 + mu) * step) / 2
    if half * half < step:
        return math.log(mu * (1 - step)) / 2
    far = half + math.sqrt(half * half - step)
    return max(math.log1p(-min(step / far, 1.0)), math.log(abs(1 - far)))


@kernel
def estimate_iterations(w: Workspace, distance: float) -> float:
    """Steps for the slowest and the fastest mode to pass the threshold, from `distance` away."""
    rate = w.learning_rate
    if not (rate < w.stable_rate and w.threshold > 0):
        return math.nan
    if w.gradient_norm <= w.threshold:
        return 0.0
    lambda_min = 2 * w.sigma_min**2
    slow, fast = rate * lambda_min, rate * 2 * w.sigma_max**2
    if w.method == SEQUENTIAL:
        # First-order estimates: a sweep has no closed spectrum.
        smallest, largest = _diagonal_range(w)
        slow, fast = slow / (1 + (slow - rate * smallest) / 2), rate * largest
    slow_gradient = min(lambda_min * distance, w.gradient_norm)
    slow_steps = math.log(w.threshold / max(slow_gradient, w.threshold)) / _decay(w, slow)
    fast_steps = math.log(w.threshold / w.gradient_norm) / _decay(w, fast)
    return max(slow_steps, fast_steps, 1.0)
