"""Move between the user's units, the working coordinates and the descent's.

A move d of the descent is the working move T d: each slope changes by d[j] * unit[j], and the
level at the centre by d[0] plus the sum of shift[j] times those changes. y keeps its working scale
throughout, which changes no learning rate.
"""

import math

from pente.model.records import Floats
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import (
    add,
    add_product,
    assign,
    combine,
    multiply,
    norm,
    orthogonalise,
)
from worker.descent.passes import residuals
from worker.descent.solvers.exact import RESOLUTION
from worker.descent.workspace import Workspace


@kernel
def choose(w: Workspace) -> None:
    """Set `w.unit` and `w.shift`, and express the factor in these coordinates."""
    q, lead = w.parameters, w.lead
    w.unit[0], w.shift[0] = 1.0, 0.0
    for j in range(lead, q):
        if w.standardize:
            w.unit[j] = 1 / w.spread[j] if w.spread[j] > 0 else 1.0
            w.shift[j] = -w.mean[j]
        else:
            w.unit[j] = math.ldexp(1.0, int(w.exponent[j]))
            w.shift[j] = w.centre[j]
    for k in range(w.rank):
        pull_back(w, w.spare, w.factor[k])
        for j in range(q):
            # Centred columns are at right angles to the intercept's; rounding must not tilt them.
            w.basis[j, k] = 0.0 if w.standardize and k < lead <= j else w.spare[j]
    if w.rank < q:
        for done in range(w.rank):
            row = w.span[done]
            for j in range(q):
                row[j] = w.basis[j, w.rank - 1 - done]
            orthogonalise(row, w.span, done, q)
            length = norm(row, q)
            assign(row, 1 / length if length > 0 else 0.0, row, q)


@kernel
def pull_back(w: Workspace, target: Floats, gradient: Floats) -> None:
    """A gradient in working coordinates, in the descent's."""
    for j in range(w.parameters):
        target[j] = w.unit[j] * (gradient[j] + w.shift[j] * gradient[0])


@kernel
def to_descent(w: Workspace, target: Floats, working: Floats, level: float) -> None:
    """Working coefficients, with `level` added to the intercept, in the descent's coordinates."""
    for j in range(w.lead, w.parameters):
        target[j] = working[j] / w.unit[j]
        level -= w.shift[j] * working[j]
    if w.lead:
        target[0] = working[0] + level


@kernel
def move(w: Workspace, high: Floats, low: Floats, delta: Floats) -> None:
    """Add a move of the descent to working coefficients."""
    level, level_low = delta[0], 0.0
    for j in range(w.lead, w.parameters):
        change = delta[j] * w.unit[j]
        high[j], low[j] = add(high[j], low[j], change, 0.0)
        level, level_low = add_product(level, level_low, w.shift[j], change, 0.0)
    if w.lead:
        high[0], low[0] = add(high[0], low[0], level, level_low)


@kernel
def from_user_units(w: Workspace, high: Floats, low: Floats) -> None:
    """The requested starting point."""
    start = math.ldexp(w.initial_intercept, -w.y_exponent) if w.initial_intercept else 0.0
    level, level_low = add(start, 0.0, -w.centre[w.parameters], 0.0)
    for j in range(w.lead, w.parameters):
        high[j], low[j] = w.initial[j - w.lead], 0.0
        if high[j] != 0:
            high[j] = math.ldexp(high[j], int(w.exponent[j]) - w.y_exponent)
            level, level_low = add_product(level, level_low, w.centre[j], high[j], 0.0)
    if w.lead:
        high[0], low[0] = level, level_low


@kernel
def to_user_units(w: Workspace, target: Floats, high: Floats, low: Floats) -> None:
    """Write the coefficients, then the intercept."""
    q, lead = w.parameters, w.lead
    level, level_low = add(high[0], low[0], w.centre[q], 0.0)
    terms = abs(w.centre[q])
    for j in range(lead, q):
        target[j - lead] = math.ldexp(high[j], w.y_exponent - int(w.exponent[j]))
        level, level_low = add_product(level, level_low, -w.centre[j], high[j], low[j])
        terms += abs(w.centre[j] * high[j])
    is_zero = not lead or abs(level) < RESOLUTION * terms
    target[q - lead] = 0.0 if is_zero else math.ldexp(level, w.y_exponent)


@kernel
def project(w: Workspace, target: Floats, vector: Floats) -> None:
    """Keep the part of a move that changes the fit."""
    multiply(w.product, w.span, vector, w.rank, w.parameters)
    combine(target, w.span, w.product, w.rank, w.parameters)


@kernel
def shorten_exact(w: Workspace) -> None:
    """Of the solutions that give the same fit, take the shortest in the descent's coordinates."""
    q = w.parameters
    assign(w.anchor, 1.0, w.exact, q)
    assign(w.anchor_low, 1.0, w.exact_low, q)
    for _ in range(2):
        to_descent(w, w.origin, w.exact, w.centre[q])
        project(w, w.delta, w.origin)
        for j in range(q):
            w.delta[j] -= w.origin[j]
            if not math.isfinite(w.delta[j]):
                return
        move(w, w.exact, w.exact_low, w.delta)
        # The projection rounds, so give back whatever it took from the fit.
        residuals.reduce_to_point(w, w.exact, w.exact_low)
        for j in range(q):
            lost, lost_low = add(w.anchor[j], w.anchor_low[j], -w.point[j], -w.point_low[j])
            w.exact[j], w.exact_low[j] = add(w.exact[j], w.exact_low[j], lost, lost_low)
