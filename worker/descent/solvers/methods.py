"""One step of each method. A step changes `w.delta`, given `w.gradient` and `w.image` there."""

import math

from pente.options import METHODS
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import (
    add_multiple,
    assign,
    combine,
    dot,
    multiply,
    norm,
    orthogonalise,
)
from worker.descent.workspace import Workspace

GRADIENT_DESCENT = METHODS.index("gradient_descent")
SEQUENTIAL = METHODS.index("sequential")
MOMENTUM = METHODS.index("momentum")
LINE_SEARCH = METHODS.index("line_search")
CONJUGATE_GRADIENT = METHODS.index("conjugate_gradient")


@inlined
def step(w: Workspace) -> bool:
    """Take one step. False means that the method has none left to take from this anchor."""
    if w.method == GRADIENT_DESCENT:
        add_multiple(w.delta, -w.learning_rate, w.gradient, w.parameters)
    elif w.method == SEQUENTIAL:
        _sequential(w)
    elif w.method == MOMENTUM:
        _momentum(w)
    elif w.method == LINE_SEARCH:
        return _line_search(w)
    else:
        return _conjugate_gradient(w)
    return True


@kernel
def _sequential(w: Workspace) -> None:
    for position in range(w.lead, w.parameters + w.lead):
        j = position if position < w.parameters else 0  # the intercept goes last
        change = -w.learning_rate * (w.anchor_gradient[j] + 2 * dot(w.basis[j], w.image, w.rank))
        w.delta[j] += change
        add_multiple(w.image, change, w.basis[j], w.rank)


@kernel
def _momentum(w: Workspace) -> None:
    """Nesterov's. The gradient is linear, so the last two give the one at the point ahead."""
    velocity, previous = w.direction, w.remainder
    for j in range(w.parameters):
        if w.iterations == 0:
            velocity[j], previous[j] = 0.0, w.gradient[j]
        ahead = w.gradient[j] + w.momentum * (w.gradient[j] - previous[j])
        velocity[j] = w.momentum * velocity[j] - w.learning_rate * ahead
        previous[j] = w.gradient[j]
        w.delta[j] += velocity[j]


@kernel
def _exact_step(w: Workspace, slope: float) -> float:
    """How far to go along `w.direction`, down which the loss falls by `slope`; 0 if unsafe."""
    combine(w.product, w.basis, w.direction, w.parameters, w.rank)
    stretch = norm(w.product, w.rank)
    # A direction flatter than the spectrum allows is rounding noise that leaves the fit alone.
    if w.rank < w.parameters and stretch < w.sigma_min * norm(w.direction, w.parameters) / 2:
        return 0.0
    distance = slope / stretch / stretch / 2
    return distance if math.isfinite(distance) else 0.0


@kernel
def _line_search(w: Workspace) -> bool:
    assign(w.direction, -1 / w.gradient_norm, w.gradient, w.parameters)
    distance = _exact_step(w, w.gradient_norm)
    if distance == 0:
        return False
    add_multiple(w.delta, distance, w.direction, w.parameters)
    return True


@kernel
def _conjugate_gradient(w: Workspace) -> bool:
    """Each gradient is kept at right angles to all before it, so `rank` steps end a cycle.

    `w.remainder` is the gradient by recurrence. `w.direction` is divided by its norm, so that no
    square overflows.
    """
    q, taken = w.parameters, w.cycle_steps
    if taken == w.rank:
        return False
    if taken == 0:
        assign(w.remainder, 1.0, w.gradient, q)
    orthogonalise(w.remainder, w.sums, taken, q)
    length = norm(w.remainder, q)
    if not 1e-300 < length < math.inf or (taken and length <= w.threshold / 2):
        return False
    assign(w.sums[taken], 1 / length, w.remainder, q)
    for j in range(q):
        carried = length / w.remainder_norm * w.direction[j] if taken else 0.0
        w.direction[j] = carried - w.sums[taken, j]
    w.remainder_norm = length
    distance = _exact_step(w, length)
    if distance == 0:
        return False
    add_multiple(w.delta, distance, w.direction, q)
    multiply(w.spare, w.basis, w.product, q, w.rank)
    add_multiple(w.remainder, 2 * distance, w.spare, q)
    return True
