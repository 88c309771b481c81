"""Evaluate stored models, for predictions and plots.

They stay in the centred form that they were fitted in, and sums are in double-double: with
timestamps as x, `slope * x + intercept` would lose most of its digits, and a polynomial all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from pente.model.doubledouble import two_sum
from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats, Records
from pente.results.inference import critical_values

SOLUTIONS = ("exact", "descent")

# Points are taken in pieces that expand to about this many values, and no fewer points than this.
_PIECE_VALUES, _PIECE_POINTS = 2**17, 4096

Pair = tuple[Floats, Floats]


@dataclass(frozen=True, slots=True)
class Forecast:
    """Each is indexed by dataset, then point. An interval's last axis is its two bounds."""

    predictions: Floats
    confidence_intervals: Floats
    prediction_intervals: Floats
    extrapolated: Flags
    undetermined: Flags  # equally good fits differ here, so there is no prediction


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


def _columns(models: Records, x: Floats, spec: Spec) -> list[Pair]:
    """The model's columns z at the points `x`, which is indexed by dataset, point and feature."""
    terms, first = spec.terms, int(spec.options.fit_intercept)
    ones, zero = np.ones((len(models), x.shape[1])), np.zeros((1, 1))

    @cache
    def power_of(source: int, power: int, is_plain: bool) -> Pair:
        if power > 1:
            return _product(power_of(source, power - 1, is_plain), power_of(source, 1, is_plain))
        scaled = x[:, :, source] * models["scale"][:, source, None]
        origin = models["origin"][:, source, None]
        return two_sum(scaled, -origin) if is_plain and origin.any() else (scaled, zero)

    columns = [(ones, zero)] * first
    for parts, lower in zip(terms.columns, terms.lower_powers, strict=True):
        numbers = [power_of(p.source, p.power, lower is not None) for p in parts if p.level is None]
        high, low = reduce(_product, numbers) if numbers else (ones, zero)
        multiplier, centre = (
            models[row][:, len(columns), None] for row in ("multiplier", "centre")
        )
        for part in parts:
            if part.level is not None:
                multiplier = multiplier * (x[:, :, part.source] == part.level)
        centred, error = two_sum(high * multiplier, -centre)
        columns.append(two_sum(centred, error + low * multiplier))
    power_of.cache_clear()  # it refers to itself, so would wait for the collector
    return columns


def _y_scale(models: Records, spec: Spec) -> Floats:
    return models["scale"][:, len(spec.features), None]


def _fitted(models: Records, columns: list[Pair], spec: Spec, solution: str) -> Floats:
    high, low = models[solution], models[f"{solution}_low"]
    total, rest = models["centre"][:, spec.parameters, None], np.zeros((1, 1))
    for j, column in enumerate(columns):
        term, term_error = _product(column, (high[:, j, None], low[:, j, None]))
        total, error = two_sum(total, term)
        rest = rest + (error + term_error)
    return (total + rest) / _y_scale(models, spec)


@np.errstate(all="ignore")
def fitted(model: Records, x: Floats, spec: Spec, solution: str) -> Floats:
    """The fit at the rows of `x`, of the one model that the array holds."""
    return _fitted(model, _columns(model, x[None], spec), spec, solution)[0]


@np.errstate(all="ignore")
def forecast(models: Records, results: Records, x: Floats, spec: Spec, solution: str) -> Forecast:
    """Predict for each model, at its own points or, if `x` has one set, all at those.

    The intervals are the exact solution's, whichever one predicts.
    """
    shape, summaries = (len(models), x.shape[1]), results["summary"]
    x = np.broadcast_to(x, (*shape, x.shape[2]))
    found = Forecast(
        np.empty(shape), np.empty((*shape, 2)), np.empty((*shape, 2)),
        np.empty(shape, bool), np.empty(shape, bool),
    )  # fmt: skip
    reach = critical_values(summaries["test_freedom"], spec.options.confidence)
    for datasets, points in _pieces(*shape, spec.parameters):
        piece = _forecast(
            models[datasets],
            summaries[datasets],
            x[datasets, points],
            reach[datasets],
            spec,
            solution,
        )
        for name in Forecast.__slots__:
            getattr(found, name)[datasets, points] = getattr(piece, name)
    return found


def _pieces(datasets: int, points: int, columns: int) -> Iterator[tuple[slice, slice]]:
    size = max(_PIECE_VALUES // columns, _PIECE_POINTS)
    together = max(size // max(points, 1), 1)
    for first in range(0, datasets, together):
        for start in range(0, points, size):
            yield slice(first, first + together), slice(start, start + size)


def _forecast(
    models: Records, summaries: Records, x: Floats, reach: Floats, spec: Spec, solution: str
) -> Forecast:
    columns = _columns(models, x, spec)
    z = np.stack([high for high, _ in columns], axis=1)
    along = models["directions"][:, :, : spec.parameters] @ z
    changes_fit = np.arange(spec.parameters)[:, None] < summaries["rank"][:, None, None]
    spread = np.sqrt((along**2).sum(axis=1, where=changes_fit))
    undetermined = np.abs(along).max(axis=1, where=~changes_fit, initial=0) > spread

    def determined(name: str) -> Floats:
        return np.where(undetermined, np.nan, _fitted(models, columns, spec, name))

    error = spread * summaries["noise"][:, None]
    if spec.is_robust:
        error = np.linalg.norm(models["robust"][:, :, : spec.parameters] @ z, axis=1)
    exact, error = determined("exact"), error / _y_scale(models, spec)

    def interval(error: Floats) -> Floats:
        return np.stack([exact - reach[:, None] * error, exact + reach[:, None] * error], axis=-1)

    lowest, highest = (models[row][:, None, : x.shape[2]] for row in ("lowest", "highest"))
    return Forecast(
        exact if solution == "exact" else determined(solution),
        interval(error),
        interval(np.hypot(error, summaries["residual_sd"][:, None])),
        np.logical_or.reduce((x < lowest) | (x > highest), axis=2) | undetermined,
        undetermined,
    )
