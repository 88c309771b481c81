"""Warnings: when each applies, what happened, and what to change."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pente.model.jobs import Spec
from pente.model.records import CONVERGED, DIVERGED, MAX_ITERATIONS, STALLED, TIME_LIMIT
from pente.results.inference import Figures
from pente.text import counted

Scalars = dict[str, Any]  # one dataset's figures

_ILL_CONDITIONED = 1e8


def applicable(figures: Figures) -> Figures:
    """For each warning's code, which datasets get it."""
    ratio, rows = figures["durbin_watson"], figures["rows"]
    return {
        "not_converged": (figures["stop_reason"] != CONVERGED) | ~figures["agrees"],
        # The bound of `sequential` is sure but not sharp: a run may converge above it.
        "unstable_learning_rate": (figures["stop_reason"] != CONVERGED)
        & (figures["learning_rate"] >= figures["max_stable_learning_rate"] * (1 - 1e-12)),
        "rank_deficient": ~figures["unique"],
        "ill_conditioned": figures["condition_number"] > _ILL_CONDITIONED,
        "rows_dropped": figures["rows_dropped"] > 0,
        # Independent residuals give about 2, give or take 2 / sqrt(rows): this is a test at 0.5%.
        # Residuals that are only the rounding of y are left alone.
        "autocorrelated_residuals": (ratio < 1.5)
        & ((2 - ratio) * np.sqrt(rows) > 2 * 2.58)
        & (figures["unexplained"] > 1e-24),
    }


def message(code: str, fit: Scalars, spec: Spec) -> str:
    return _MESSAGES[code](fit, spec)


def _not_converged(fit: Scalars, spec: Spec) -> str:
    steps = counted(fit["iterations"], "step")
    reason, options = fit["stop_reason"], spec.options
    is_default = options.method == "conjugate_gradient" and options.standardize
    faster = "use conjugate_gradient" if options.standardize else "set standardize to true"
    if options.learning_rate is not None:
        faster = "leave learning_rate out, for steps that suit the data"
    if reason == DIVERGED:
        return f"The loss blew up after {steps}. Lower learning_rate, or leave it out."
    where = "although it agrees with" if fit["agrees"] else "short of"
    if reason == CONVERGED:
        return f"The tolerance was met {where} the exact solution. Lower it, or leave it out."
    if reason == STALLED:
        remedy = "Use `exact`." if is_default else f"{faster.capitalize()}."
        if options.tolerance is not None and fit["agrees"]:
            remedy = "Raise tolerance, or leave it out."
        return f"Steps stopped changing the fit after {steps}, {where} the exact solution. {remedy}"
    limit = {MAX_ITERATIONS: "max_iterations", TIME_LIMIT: "time_limit"}[reason]
    text = f"The descent reached {limit} after {steps}, {where} the exact solution."
    if fit["unstable_learning_rate"]:
        return f"{text} Lower learning_rate, or leave it out."
    if math.isfinite(needed := fit["estimated_iterations"]):
        rounded = float(f"{needed:.2g}")
        text += f" It needs about {rounded:{',.0f' if rounded < 1e15 else '.1e'}} in all."
    return f"{text} Raise {limit}{'' if is_default else f', or {faster}'}."


def _unstable(fit: Scalars, _spec: Spec) -> str:
    return (
        f"learning_rate {fit['learning_rate']:.6g} is not below the stable bound "
        f"{fit['max_stable_learning_rate']:.6g}. Use a smaller one, or leave it out."
    )


def _rank_deficient(fit: Scalars, spec: Spec) -> str:
    parameters = spec.columns + spec.options.fit_intercept
    cause, remedy = "a feature is constant or follows from the others", "Remove that feature"
    if fit["rows"] < parameters:
        cause, remedy = "there are too few rows", "Add rows"
    return (
        f"The data settles only {fit['rank']} of {parameters} parameters: {cause}. Many solutions "
        f"fit equally well, and `exact` is the shortest. {remedy}, or set l2."
    )


def _ill_conditioned(fit: Scalars, spec: Spec) -> str:
    text = f"The Hessian's condition number is {fit['condition_number']:.2g}"
    if not spec.options.standardize:
        return f"{text}, so steps crawl in some directions. Set standardize to true."
    return (
        f"{text}: features nearly follow from each other, so small changes in the data move the "
        "coefficients a lot. Remove a feature, lower degree, or set l2."
    )


def _rows_dropped(fit: Scalars, _spec: Spec) -> str:
    rows = counted(fit["rows_dropped"], "row")
    return f"Dropped {rows} for a missing value. Set missing to reject to refuse such data."


def _autocorrelated(fit: Scalars, _spec: Spec) -> str:
    return (
        f"Neighbouring rows have similar residuals (Durbin-Watson {fit['durbin_watson']:.2f}), so "
        "the intervals are too narrow. Look for a curve (degree) or a missing feature."
    )


_MESSAGES: dict[str, Callable[[Scalars, Spec], str]] = {
    "not_converged": _not_converged,
    "unstable_learning_rate": _unstable,
    "rank_deficient": _rank_deficient,
    "ill_conditioned": _ill_conditioned,
    "rows_dropped": _rows_dropped,
    "autocorrelated_residuals": _autocorrelated,
}
WARNING_CODES = tuple(_MESSAGES)
