"""Write a finished dataset's result and model, in the layouts of `pente.model.records`."""

import math
from typing import Any

import numpy as np

from pente.model.records import (
    AGREEMENT,
    CENTRE,
    CONVERGED,
    DESCENT,
    DESCENT_HIGH,
    DIVERGED,
    ERROR_FACTOR,
    EXACT,
    EXACT_HIGH,
    FITTED,
    HIGHEST,
    LOWEST,
    MULTIPLIER,
    OUT_OF_RANGE,
    SCALE,
    STALLED,
    STANDARD_ERROR,
    Floats,
)
from worker.descent.factor import norm_of_column
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import EPSILON, add, dot, multiply
from worker.descent.passes import residuals
from worker.descent.solvers import coordinates, driver
from worker.descent.workspace import Workspace


@kernel
def write(w: Workspace, summary: Any, estimates: Floats, model: Floats) -> None:
    driver.locate(w)
    if w.stop_reason == DIVERGED:
        for j in range(w.parameters):
            w.spare[j] = math.nan
    coordinates.to_user_units(w, estimates[DESCENT], w.spare, w.spare_low)
    coordinates.to_user_units(w, estimates[EXACT], w.exact, w.exact_low)
    _write_model(w, model)
    _write_statistics(w, summary, estimates[STANDARD_ERROR], model)
    _write_descent(w, summary)
    _compare(w, summary)
    summary.outcome = FITTED if _is_representable(w, estimates[EXACT]) else OUT_OF_RANGE


@kernel
def _is_representable(w: Workspace, exact: Floats) -> bool:
    """Whether float64 can hold, in the user's units, every coefficient that matters."""
    for j in range(w.lead, w.parameters):
        value = abs(exact[j - w.lead])
        matters = abs(w.exact[j]) * w.length[j] > 1e-9 * w.y_size
        if not value < math.inf or (value < 1e-314 and matters):
            return False
    return math.isfinite(exact[w.parameters - w.lead])


@kernel
def _write_descent(w: Workspace, summary: Any) -> None:
    summary.rows, summary.rank, summary.iterations = w.rows, w.rank, w.iterations
    summary.gradient_norm = math.ldexp(w.gradient_norm, w.y_exponent)
    summary.learning_rate, summary.momentum = w.learning_rate, w.momentum
    summary.max_stable_learning_rate = w.stable_rate
    summary.lambda_max, summary.lambda_min = 2 * w.sigma_max**2, 2 * w.sigma_min**2
    summary.condition_number = (w.sigma_max / w.sigma_min) ** 2
    summary.estimated_iterations = np.ceil(w.estimated_iterations)


@kernel
def _compare(w: Workspace, summary: Any) -> None:
    """Measure the iterate, which is in `w.spare`, against the exact solution."""
    q, unique = w.parameters, w.rank == w.parameters
    distance = size = penalty = 0.0
    for j in range(q):
        w.spare[j], w.spare_low[j] = add(w.spare[j], w.spare_low[j], -w.exact[j], -w.exact_low[j])
        if j >= w.lead:
            distance += (w.spare[j] * w.spread[j]) ** 2
            size += (w.exact[j] * w.spread[j]) ** 2
    residuals.reduce_to_point(w, w.spare, w.spare_low)
    for j in range(q):
        penalty += (w.point[j] * w.penalty[j]) ** 2
    multiply(w.product, w.factor, w.point, w.rank, q)
    gap = dot(w.product, w.product, w.rank)
    apart = math.sqrt(abs(gap - penalty)) - EPSILON * math.sqrt(w.y_mean_square)
    summary.prediction_error = 0.0 if apart < 0 else apart / w.y_size
    slopes = math.sqrt(distance) / max(math.sqrt(size), w.y_size)
    summary.coefficient_error = slopes if unique else math.nan
    agrees = summary.prediction_error <= AGREEMENT and (slopes <= AGREEMENT or not unique)
    summary.agrees, summary.usable = agrees, agrees and unique

    diverged = w.stop_reason == DIVERGED
    summary.exact_loss = math.ldexp(w.exact_loss, 2 * w.y_exponent)
    summary.loss = math.ldexp(w.loss if diverged else w.exact_loss + gap, 2 * w.y_exponent)
    summary.loss_gap = math.nan if diverged else math.ldexp(gap, 2 * w.y_exponent)
    # The stopping rule's bounds assume a model of rounding. Should that fail, claim nothing.
    unfounded = w.stop_reason == CONVERGED and math.isnan(w.tolerance) and not agrees
    summary.stop_reason = STALLED if unfounded else w.stop_reason


@kernel
def _write_statistics(w: Workspace, summary: Any, errors: Floats, model: Floats) -> None:
    q, lead, freedom = w.parameters, w.lead, w.rows - w.rank
    variance = w.mean_square_residual / freedom if freedom > 0 else math.nan
    varies = w.spread[q] > 0 and not (lead and w.lowest[w.features] == w.highest[w.features])
    share = w.mean_square_residual / w.spread[q] ** 2 if w.rank > lead else 1.0
    summary.unexplained = min(share, 1.0) if varies else math.nan
    deviation = math.sqrt(variance * w.total_weight) / math.sqrt(w.weight_scale)
    summary.residual_sd = math.ldexp(deviation, w.y_exponent)
    summary.durbin_watson = w.durbin_watson
    summary.max_abs_residual = math.ldexp(w.max_abs_residual, w.y_exponent)

    noise = math.sqrt(variance) if w.rank == q and w.l2 == 0 else math.nan
    at_zero = 0.0  # the squared error of the fit where every feature is zero
    for k in range(q):
        for j in range(q):
            model[ERROR_FACTOR + k, j] = noise * w.inverse[k, j] if k < w.rank else math.nan
        if k < w.rank:
            at_zero += (w.inverse[k, 0] - dot(w.inverse[k], w.centre, q)) ** 2
    for j in range(lead, q):
        error = noise * norm_of_column(w.inverse, j, w.rank)
        errors[j - lead] = math.ldexp(error, w.y_exponent - int(w.exponent[j]))
    errors[q - lead] = math.ldexp(noise * math.sqrt(at_zero), w.y_exponent) if lead else math.nan


@kernel
def _write_model(w: Workspace, model: Floats) -> None:
    for j in range(w.parameters):
        model[EXACT_HIGH, j], model[EXACT_HIGH + 1, j] = w.exact[j], w.exact_low[j]
        model[DESCENT_HIGH, j], model[DESCENT_HIGH + 1, j] = w.spare[j], w.spare_low[j]
    for j in range(w.lead, w.parameters + 1):
        source = (j - w.lead) // w.degree
        model[SCALE, j], model[MULTIPLIER, j] = w.scale[source], w.multiplier[j]
        model[LOWEST, j], model[HIGHEST, j] = w.lowest[source], w.highest[source]
        model[CENTRE, j] = w.centre[j]
