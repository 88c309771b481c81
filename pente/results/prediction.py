"""Evaluate stored models, for predictions and plots.

They stay in the centred form that they were fitted in, and sums are in double-double: with
timestamps as x, `slope * x + intercept` would lose most of its digits, and a polynomial all.
"""

from dataclasses import dataclass

import numpy as np

from pente.model.doubledouble import two_sum
from pente.model.jobs import Spec
from pente.model.records import (
    CENTRE,
    DESCENT_HIGH,
    ERROR_FACTOR,
    EXACT_HIGH,
    HIGHEST,
    LOWEST,
    MULTIPLIER,
    SCALE,
    Flags,
    Floats,
    Records,
)
from pente.results.inference import critical_values

SOLUTIONS = {"exact": EXACT_HIGH, "descent": DESCENT_HIGH}

Pair = tuple[Floats, Floats]


@dataclass(frozen=True, slots=True)
class Forecast:
    """Each is indexed by dataset, then point. An interval's last axis is its two bounds."""

    predictions: Floats
    confidence_intervals: Floats
    prediction_intervals: Floats
    extrapolated: Flags


def _product(a: Pair, b: Pair) -> Pair:
    """Dekker's product: NumPy has no fused multiply-add, so each factor is split in halves."""
    (a_high, a_low), (b_high, b_low) = _halves(a[0]), _halves(b[0])
    product = a[0] * b[0]
    error = (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low
    return product, error + (a[0] * b[1] + a[1] * b[0])


def _halves(values: Floats) -> Pair:
    stretched = values * (2.0**27 + 1)
    high = stretched - (stretched - values)
    return high, values - high


def _columns(models: Floats, x: Floats, spec: Spec) -> list[Pair]:
    """The model's columns z at the points `x`, which is indexed by dataset, point and feature."""
    lead, shape = int(spec.options.fit_intercept), (len(models), x.shape[1])
    zero = np.zeros((1, 1))
    columns = [(np.ones(shape), zero)] * lead
    for feature in range(len(spec.features)):
        base = power = (x[:, :, feature] * models[:, SCALE, len(columns), None], zero)
        for exponent in range(spec.options.degree):
            power = _product(power, base) if exponent else base
            multiplier, centre = (
                models[:, row, len(columns), None] for row in (MULTIPLIER, CENTRE)
            )
            high, error = two_sum(power[0] * multiplier, -centre)
            columns.append(two_sum(high, error + power[1] * multiplier))
    return columns


def _fitted(models: Floats, columns: list[Pair], solution: str) -> Floats:
    row = SOLUTIONS[solution]
    total, rest = models[:, CENTRE, -1, None], np.zeros((1, 1))
    for j, column in enumerate(columns):
        term, term_error = _product(column, (models[:, row, j, None], models[:, row + 1, j, None]))
        total, error = two_sum(total, term)
        rest = rest + (error + term_error)
    return (total + rest) / models[:, SCALE, -1, None]


@np.errstate(all="ignore")
def fitted(model: Floats, x: Floats, spec: Spec, solution: str) -> Floats:
    """One dataset's fit at the rows of `x`."""
    return _fitted(model[None], _columns(model[None], x[None], spec), solution)[0]


@np.errstate(all="ignore")
def forecast(models: Floats, results: Records, x: Floats, spec: Spec, solution: str) -> Forecast:
    """Predict for each model. The intervals are the exact solution's, whichever one predicts."""
    columns, summaries = _columns(models, x, spec), results["summary"]
    exact = _fitted(models, columns, "exact")
    z = np.array([high for high, _ in columns]).transpose(1, 0, 2)
    spread = np.linalg.norm(models[:, ERROR_FACTOR:, :-1] @ z, axis=1) / models[:, SCALE, -1, None]
    reach = critical_values(summaries["rows"] - summaries["rank"], spec.options.confidence)[:, None]

    def interval(error: Floats) -> Floats:
        return np.stack([exact - reach * error, exact + reach * error], axis=-1)

    raw = slice(int(spec.options.fit_intercept), -1, spec.options.degree)
    outside = (x < models[:, None, LOWEST, raw]) | (x > models[:, None, HIGHEST, raw])
    return Forecast(
        exact if solution == "exact" else _fitted(models, columns, solution),
        interval(spread),
        interval(np.hypot(spread, summaries["residual_sd"][:, None])),
        np.logical_or.reduce(outside, axis=2),
    )
