"""Evaluate stored models, for predictions and plots.

They stay in the centred form that they were fitted in, and sums are in double-double: with
timestamps as x, `slope * x + intercept` would lose most of its digits, and a polynomial all.
"""

from collections.abc import Iterator
from dataclasses import dataclass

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
    shape = (len(models), x.shape[1])
    columns = [(np.ones(shape), np.zeros((1, 1)))] * spec.options.fit_intercept
    for feature in range(len(spec.features)):
        scale, origin = (models[row][:, feature, None] for row in ("scale", "origin"))
        base = power = two_sum(x[:, :, feature] * scale, -origin)
        for exponent in range(spec.options.degree):
            power = _product(power, base) if exponent else base
            multiplier, centre = (
                models[row][:, len(columns), None] for row in ("multiplier", "centre")
            )
            high, error = two_sum(power[0] * multiplier, -centre)
            columns.append(two_sum(high, error + power[1] * multiplier))
    return columns


def _y_scale(models: Records, spec: Spec) -> Floats:
    return models["scale"][:, len(spec.features), None]


def _fitted(models: Records, columns: list[Pair], spec: Spec, solution: str) -> Floats:
    high, low = models[solution], models[f"{solution}_low"]
    total, rest = models["centre"][:, -1, None], np.zeros((1, 1))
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
    reach = critical_values(summaries["rows"] - summaries["rank"], spec.options.confidence)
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
    along = models["directions"][:, :, :-1] @ np.stack([high for high, _ in columns], axis=1)
    changes_fit = np.arange(spec.parameters)[:, None] < summaries["rank"][:, None, None]
    spread = np.sqrt((along**2).sum(axis=1, where=changes_fit))
    undetermined = np.abs(along).max(axis=1, where=~changes_fit, initial=0) > spread

    def determined(name: str) -> Floats:
        return np.where(undetermined, np.nan, _fitted(models, columns, spec, name))

    exact, error = (
        determined("exact"),
        spread * summaries["noise"][:, None] / _y_scale(models, spec),
    )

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
