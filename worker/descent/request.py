"""What is asked of the kernels. It is the same for every dataset of a job."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pente.model.jobs import Spec
from pente.model.layout import Record, dtype_of
from pente.model.terms import Y_TRANSFORMS, Terms
from pente.options import MAX_HISTORY, METHODS, STANDARD_ERRORS, Options, declared
from worker.descent.fields import ByPart, Indices, Vector

GRADIENT_DESCENT = METHODS.index("gradient_descent")
SEQUENTIAL = METHODS.index("sequential")
MOMENTUM = METHODS.index("momentum")
LINE_SEARCH = METHODS.index("line_search")
CONJUGATE_GRADIENT = METHODS.index("conjugate_gradient")

CLASSICAL, HC0, HC1, HC2, HC3, HAC, CLUSTER = range(len(STANDARD_ERRORS))
_, LOG, LOG10, LOG1P, SQRT = range(len(Y_TRANSFORMS))
NOT_PLAIN = -2


class TermTable(Record):
    """`pente.model.terms.Terms`, as arrays."""

    count: int
    all_levels: int

    # By term.
    first_part: Indices  # and then the number of parts
    lower: Indices  # `Terms.lower_powers`, with `NOT_PLAIN` for None

    # By part.
    source: ByPart
    power: ByPart
    level: ByPart  # -1 for a power
    is_contrast: ByPart

    # By input.
    degree: Indices  # of its complete polynomial
    levels: Indices  # 0 for a number
    first_level: Indices  # where its levels start among those of all inputs
    baseline: Indices


class Request(Record):
    """A field that is named after one of the `Options` is filled from it, with NaN for None."""

    features: int  # the inputs before y
    weighted: bool  # whether a weight follows y, before any cluster's code
    terms: TermTable
    fit_intercept: bool
    l2: float
    y_transform: int

    standard_errors: int
    hac_lags: float
    confidence: float

    method: int
    standardize: bool
    learning_rate: float
    momentum: float
    max_iterations: int
    tolerance: float
    time_limit: float
    initial_coefficients: Vector
    initial_intercept: float
    history_density: int  # 0 keeps no history


_ASKED = [option for option in declared(Options) if option.name in (dtype_of(Request).names or ())]


def fill(request: Any, spec: Spec) -> None:
    request["features"], request["weighted"] = len(spec.features), spec.weighted
    request["terms"] = _term_table(spec.terms)
    request["y_transform"] = Y_TRANSFORMS.index(spec.terms.y_transform)
    is_single = spec.kind == "fit"
    request["history_density"] = history_density(spec.options.max_iterations) * is_single
    for option in _ASKED:
        value = getattr(spec.options, option.name)
        if option.is_list:
            request[option.name][: spec.columns] = value or 0.0
        elif option.kinds == {str}:
            request[option.name] = option.choices.index(value)
        else:
            request[option.name] = math.nan if value is None else value


@lru_cache(maxsize=64)
def _term_table(terms: Terms) -> Any:
    table = np.zeros(1, dtype_of(TermTable))[0]
    table["count"], place = len(terms.columns), 0
    for term, (parts, lower) in enumerate(zip(terms.columns, terms.lower_powers, strict=True)):
        for part in parts:
            table["source"][place], table["power"][place] = part.source, part.power
            table["level"][place] = -1 if part.level is None else part.level
            table["is_contrast"][place] = part.is_contrast
            place += 1
        table["first_part"][term + 1] = place
        table["lower"][term] = NOT_PLAIN if lower is None else lower
        table["degree"][parts[0].source] += lower is not None
    place = 0
    for category in terms.categories:
        source = category.source
        table["levels"][source], table["first_level"][source] = category.levels, place
        table["baseline"][source] = category.baseline
        place += category.levels
    table["all_levels"] = place
    return table


@lru_cache(maxsize=64)
def history_density(max_iterations: int) -> int:
    """The largest d for which gaps of 1 + iteration // d keep a whole run within the history.

    Those gaps record d steps one apart, d / 2 steps two apart, and so on: a harmonic sum.
    """
    density = MAX_HISTORY
    if max_iterations >= MAX_HISTORY:
        while density * (1 + math.log(max_iterations / density)) > MAX_HISTORY - 10:
            density -= 1
    return density
