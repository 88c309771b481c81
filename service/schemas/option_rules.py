"""How options bear on each other: the defaults that depend on one, and what contradicts one."""

from collections.abc import Iterator
from typing import Any

from marshmallow import ValidationError

from pente.options import FIXED_STEP_METHODS, Options

_USUAL = Options()

Complaints = Iterator[tuple[str, str]]  # an option's name, and what is wrong with it


def options_from(values: dict[str, Any]) -> Options:
    """Fill in the defaults, and refuse options that contradict each other."""
    given = {name: values[name] for name in Options.__slots__ if values.get(name) is not None}
    has_cluster = values.get("cluster") is not None
    defaults: dict[str, Any] = {}
    if "learning_rate" in given:
        defaults |= {"method": "gradient_descent", "standardize": False}
    if "auto" in (given.get("l1"), given.get("l2")):
        defaults["penalty_units"] = "sd"
    if given.get("objective") == "huber":
        defaults["standard_errors"] = "hc3"
    if has_cluster:
        defaults["standard_errors"] = "cluster"
    options = Options(**defaults | given)
    complaints = [
        *_of_descent(options),
        *_of_standard_errors(options, has_cluster),
        *_of_penalties(options),
        *_of_objective(options),
    ]
    if complaints:
        raise ValidationError({name: [message] for name, message in complaints})
    return options


def _of_descent(options: Options) -> Complaints:
    if options.learning_rate is not None and options.method not in FIXED_STEP_METHODS:
        yield "learning_rate", f"The method {options.method} chooses its own steps."
    if options.momentum is not None and options.method != "momentum":
        yield "momentum", f"Only the method momentum uses it, not {options.method}."
    if options.initial_intercept and not options.fit_intercept:
        yield "initial_intercept", "Must be 0 when fit_intercept is false."


def _of_standard_errors(options: Options, has_cluster: bool) -> Complaints:
    if options.standard_errors == "cluster" and not has_cluster:
        yield "standard_errors", "Name the column of clusters, as `cluster`."
    if options.standard_errors != "cluster" and has_cluster:
        yield "cluster", "Only `standard_errors=cluster` uses it."
    if options.hac_lags is not None and options.standard_errors != "hac":
        yield "hac_lags", "Only `standard_errors=hac` uses it."


def _of_penalties(options: Options) -> Complaints:
    if options.l1 == options.l2 == "auto":
        yield "l2", "Only one of l1 and l2 can be auto. Give the other a number."
    if options.folds != _USUAL.folds and not options.searches:
        yield "folds", "Only `l1=auto` or `l2=auto` uses it."
    if options.method == "line_search" and (options.l1 or options.bounds):
        yield "method", "line_search cannot serve with l1 or bounds. Choose another, or none."


def _of_objective(options: Options) -> Complaints:
    if options.objective != "huber":
        if options.huber_threshold != _USUAL.huber_threshold:
            yield "huber_threshold", "Only `objective=huber` uses it."
        return
    curvature = "whose curvature changes from step to step. Leave it out."
    if options.learning_rate is not None:
        yield "learning_rate", f"No fixed step suits `objective=huber`, {curvature}"
    elif options.method != _USUAL.method:
        yield "method", f"{options.method} cannot serve `objective=huber`, {curvature}"
    elif not options.standardize:
        yield "standardize", "`objective=huber` is always standardised. Leave it out."
    if options.standard_errors == "classical":
        yield "standard_errors", "`objective=huber` has only sandwich errors, such as hc3."
    if name := options.searched_penalty:
        yield (
            name,
            "Cross-validation is for the squared error. With `objective=huber`, give a number.",
        )
