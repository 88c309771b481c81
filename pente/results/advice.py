"""Warnings: when each applies, what happened, and what to change."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from pente.model.jobs import Spec
from pente.model.layout import Integers
from pente.model.records import CONVERGED, STALLED
from pente.model.refusals import quoted
from pente.results import stopping_advice
from pente.results.inference import Figures, Fit
from pente.text import counted

_ILL_CONDITIONED = 1e8
_NAMES_LISTED = 12


def applicable(figures: Figures, spec: Spec) -> Integers:
    """For each dataset, a bit for each of `WARNING_CODES` that it gets."""
    ratio, rows = figures["durbin_watson"], figures["rows"]
    stopped_short = figures["stop_reason"] != CONVERGED
    applies = {
        "not_converged": (stopped_short | ~figures["agrees"])
        & ~(figures["unresolved"] & (figures["stop_reason"] == STALLED)),
        # The bound of `sequential` is sure but not sharp: a run may converge above it.
        "unstable_learning_rate": stopped_short
        & (figures["learning_rate"] >= figures["max_stable_learning_rate"] * (1 - 1e-12)),
        "unresolved": figures["unresolved"],
        "outlier": figures["outlier_row"] >= 0,
        "rank_deficient": ~figures["unique"],
        "no_degrees_of_freedom": (figures["test_freedom"] == 0) & (figures["l2"] == 0),
        "zero_scale": figures["scale"] == 0,
        "ill_conditioned": figures["condition_number"] > _ILL_CONDITIONED,
        "rows_dropped": figures["rows_dropped"] > 0,
        # Independent residuals give about 2, give or take 2 / sqrt(rows): this is a test at 0.5%.
        # Residuals that are only the rounding of y are left alone.
        "autocorrelated_residuals": (ratio < 1.5)
        & ((2 - ratio) * np.sqrt(rows) > 2 * 2.58)
        & (figures["unexplained"] > 1e-24)
        & (spec.options.standard_errors not in ("hac", "cluster")),
    }
    return _BITS.dot(np.array([applies[code] for code in WARNING_CODES]))


@cache
def codes_in(bits: int) -> tuple[str, ...]:
    return tuple(code for place, code in enumerate(WARNING_CODES) if bits >> place & 1)


def codes(figures: Figures, spec: Spec) -> list[tuple[str, ...]]:
    """Each dataset's warnings."""
    return list(map(codes_in, applicable(figures, spec).tolist()))


def message(code: str, fit: Fit, spec: Spec) -> str:
    return _MESSAGES[code](fit, spec)


def _unresolved(_fit: Fit, spec: Spec) -> str:
    what = "size or weight" if spec.weighted else "size"
    return (
        f"The rows differ too much in {what} for the arithmetic to fit the lesser ones, so figures "
        "that depend on those are null. Look for a fill value, and list it in `missing_values` or "
        "remove its rows."
    )


def _outlier(fit: Fit, spec: Spec) -> str:
    name, value = [*spec.features, spec.target][int(fit["outlier_input"])], fit["outlier_value"]
    place = int(fit["outlier_row"])
    row = f"{spec.place_name} {place}" if spec.place_name else f"Row {place + 1} (index {place})"
    how = "wildly out of scale with the rest of that column"
    if not math.isnan(residual := fit["outlier_residual"]):
        how = f"{abs(residual):.4g} from the fit, wildly more than the other rows are"
    shown = _as_date(value) if name in spec.dates else f"{value:.12g}"
    text = (
        f"{row} has {quoted(name)} = {shown}, {how}. One such row can decide the fit. If it is a "
        "glitch or a fill value, remove it or list it in `missing_values`."
    )
    if fit["outlier_input"] == len(spec.features):  # Huber's objective resists only a wild y
        text += " Or set `objective=huber`, which resists such rows."
    return text


def _as_date(days: float) -> str:
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(days)
    except OverflowError:
        return f"day {days:.12g}"
    return moment.isoformat(" ", "seconds").removesuffix("+00:00").removesuffix(" 00:00:00")


def _rank_deficient(fit: Fit, spec: Spec) -> str:
    options = spec.options
    is_least_squares = not (options.l1 or options.bounds) and options.objective == "squared"
    cause = "a feature is constant or follows from the others"
    remedy = "Remove such a feature, or add rows in which it varies on its own"
    if fit["rows"] < fit["parameters"]:
        cause, remedy = "there are too few rows", "Add rows, or remove features"
    text = f"The data settles only {fit['rank']} of {fit['parameters']} parameters: {cause}."
    if fit["rank"] == fit["parameters"]:
        text = "The objective is flat at its minimum: the rows that lie off the fit balance out."
        remedy = "Add rows"
    elif not is_least_squares:
        text = f"The optimum is not unique: {cause}."
    if names := fit["undetermined"]:
        listing = ", ".join(map(quoted, names[:_NAMES_LISTED]))
        if len(names) > _NAMES_LISTED:
            listing += f" and {len(names) - _NAMES_LISTED} more"
        others = " The others are determined." * (len(names) < fit["parameters"])
        text += f" Equally good solutions differ in {listing}.{others}"
    which = "the shortest solution" if is_least_squares else "one of the best solutions"
    return f"{text} `exact` is {which}. {remedy}."


def _no_degrees_of_freedom(fit: Fit, _spec: Spec) -> str:
    if fit["degrees_of_freedom"]:
        return (
            "All the rows are in one cluster, so there are no standard errors or intervals. "
            "Name a `cluster` column that varies within each dataset."
        )
    return (
        f"With {counted(fit['rows'], 'row')}, the fit would pass through any values of y, so there "
        "are no standard errors or intervals. Add rows, or remove features."
    )


def _zero_scale(fit: Fit, _spec: Spec) -> str:
    others = fit["outliers"]
    rest = f"all but {counted(others, 'row')}" if others else "every row"
    return (
        f"Huber's best scale is 0: the fit passes exactly through {rest}, so there are no standard "
        "errors or intervals."
    )


def _ill_conditioned(fit: Fit, spec: Spec) -> str:
    text = f"The Hessian's condition number is {fit['condition_number']:.2g}"
    if not spec.options.standardize:
        return f"{text}, so steps crawl in some directions. Set standardize to true."
    return (
        f"{text}: features nearly follow from each other, so small changes in the data move the "
        "coefficients a lot. "
        + ("Remove a term." if spec.formula else "Remove a feature, or lower `degree`.")
    )


def _rows_dropped(fit: Fit, spec: Spec) -> str:
    undefined: dict[str, int] = fit["undefined"] or {}
    missing = fit["rows_dropped"] - sum(undefined.values())
    said = [
        f"Dropped {counted(rows, 'row')} in which {quoted(name)} is undefined."
        for name, rows in undefined.items()
    ]
    if missing:
        said.append(f"Dropped {counted(missing, 'row')} for a missing value.")
    if missing and (spec.is_clustered or any(entry.is_text for entry in spec.design.inputs)):
        gaps = "".join(f" or {quoted(gap)}" for gap in spec.design.gaps[:_NAMES_LISTED] if gap)
        said.append(
            f"In a category or a cluster, only an empty cell{gaps} is missing; `missing_values` "
            "replaces NA."
        )
    return " ".join([*said, "Set missing to reject to refuse such data."])


def _autocorrelated(fit: Fit, _spec: Spec) -> str:
    found = f"Neighbouring rows have similar residuals (Durbin-Watson {fit['durbin_watson']:.2f})"
    if fit["l2"] or fit["is_held"]:  # then there are no intervals
        return (
            f"{found}. A missing curve or feature can cause this, and so can a penalty or a bound."
        )
    return (
        f"{found}, so "
        "the intervals are too narrow. Set `standard_errors=hac` for rows in time order, or "
        "`cluster` for rows that come in groups. A missing curve or feature can also cause this."
    )


_MESSAGES: dict[str, Callable[[Fit, Spec], str]] = {
    "not_converged": stopping_advice.not_converged,
    "unstable_learning_rate": stopping_advice.unstable,
    "unresolved": _unresolved,
    "outlier": _outlier,
    "rank_deficient": _rank_deficient,
    "no_degrees_of_freedom": _no_degrees_of_freedom,
    "zero_scale": _zero_scale,
    "ill_conditioned": _ill_conditioned,
    "rows_dropped": _rows_dropped,
    "autocorrelated_residuals": _autocorrelated,
}
WARNING_CODES = tuple(_MESSAGES)
_BITS = 1 << np.arange(len(WARNING_CODES))
