"""What is asked of the kernels. It is the same for every dataset of a job."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pente.model import bounds
from pente.model.jobs import Spec
from pente.model.layout import Record, dtype_of
from pente.model.terms import Y_TRANSFORMS, Terms
from pente.options import (
    MAX_HISTORY,
    METHODS,
    OBJECTIVES,
    PENALTY_UNITS,
    STANDARD_ERRORS,
    Options,
    declared,
)
from worker.descent.fields import ByPart, Indices, LevelRanks, Vector

GRADIENT_DESCENT = METHODS.index("gradient_descent")
SEQUENTIAL = METHODS.index("sequential")
MOMENTUM = METHODS.index("momentum")
LINE_SEARCH = METHODS.index("line_search")
CONJUGATE_GRADIENT = METHODS.index("conjugate_gradient")

CLASSICAL, HC0, HC1, HC2, HC3, HAC, CLUSTER = range(len(STANDARD_ERRORS))
_, LOG, LOG10, LOG1P, SQRT = range(len(Y_TRANSFORMS))
HUBER, SD_UNITS = OBJECTIVES.index("huber"), PENALTY_UNITS.index("sd")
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

    rank: LevelRanks  # `Category.ranks`, by level


class Request(Record):
    """A field that is named after one of the `Options` is filled from it, with NaN for None."""

    features: int  # the inputs before y
    weighted: bool  # whether a weight follows y, before any cluster's code
    terms: TermTable
    fit_intercept: bool
    is_centred: bool  # not if the intercept has a bound, since centring mixes it with the slopes
    objective: int
    huber_threshold: float
    l1: float  # NaN for one that is to be chosen
    l2: float
    penalty_units: int
    needs_spreads: bool
    folds: int  # 0 unless a penalty is to be chosen
    keeps_path: bool
    has_bounds: bool
    lowest: Vector  # of each term's coefficient, and then of the intercept
    highest: Vector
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
            request[option.name] = math.nan if value in (None, "auto") else value
    options = spec.options
    request["folds"], request["keeps_path"] = options.folds * options.searches, spec.has_path
    request["needs_spreads"] = options.searches or options.penalty_units == "sd"
    request["has_bounds"], request["is_centred"] = bool(options.bounds), options.fit_intercept
    request["lowest"], request["highest"] = -math.inf, math.inf
    if options.bounds:
        limits = np.array(bounds.limits(options.bounds, spec.column_names, options.fit_intercept))
        request["lowest"][: len(limits)], request["highest"][: len(limits)] = limits.T
        request["is_centred"] &= np.isinf(limits[-1]).all()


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
        table["rank"][place : place + category.levels] = category.ranks or -1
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
