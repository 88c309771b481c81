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
    leverage: Floats  # that a fitted row at this point, with its weight, has

    @classmethod
    def blank(cls, *shape: int) -> Forecast:
        """With no prediction anywhere."""
        return cls(
            np.full(shape, np.nan), np.full((*shape, 2), np.nan), np.full((*shape, 2), np.nan),
            np.zeros(shape, bool), np.zeros(shape, bool), np.full(shape, np.nan),
        )  # fmt: skip


@dataclass(frozen=True, slots=True)
class _Columns:
    """The model's columns z at some points."""

    high: Floats  # by dataset, column, then point
    low: dict[int, Floats]  # by column. One that only marks a level does without it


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


def _columns(models: Records, x: Floats, spec: Spec) -> _Columns:
    """`x` is indexed by dataset, point and feature."""
    terms, first = spec.terms, int(spec.options.fit_intercept)
    z, zero = _Columns(np.empty((len(models), spec.parameters, x.shape[1])), {}), np.zeros((1, 1))

    @cache
    def powers_of(source: int, is_plain: bool) -> list[Pair]:
        """From the first, as far as they have been needed."""
        scaled = x[:, :, source] * models["scale"][:, source, None]
        origin = models["origin"][:, source, None]
        return [two_sum(scaled, -origin) if is_plain and origin.any() else (scaled, zero)]

    # It does not call itself: that cycle would keep the arrays until the collector's next round.
    def power_of(source: int, power: int, is_plain: bool) -> Pair:
        powers = powers_of(source, is_plain)
        while len(powers) < power:
            powers.append(_product(powers[-1], powers[0]))
        return powers[power - 1]

    z.high[:, :first] = 1.0
    for j, (parts, lower) in enumerate(zip(terms.columns, terms.lower_powers, strict=True), first):
        multiplier, centre = models["multiplier"][:, j, None], models["centre"][:, j, None]
        for part in parts:
            if part.level is not None:
                multiplier = multiplier * (x[:, :, part.source] == part.level)
        numbers = [power_of(p.source, p.power, lower is not None) for p in parts if p.level is None]
        if not numbers:
            np.subtract(multiplier, centre, out=z.high[:, j])
            continue
        high, low = reduce(_product, numbers)
        centred, error = two_sum(high * multiplier, -centre)
        z.high[:, j], z.low[j] = two_sum(centred, error + low * multiplier)
    return z


def _y_scale(models: Records, spec: Spec) -> Floats:
    return models["scale"][:, len(spec.features), None]


def _fitted(models: Records, z: _Columns, spec: Spec, solution: str) -> Floats:
    first, count = int(spec.options.fit_intercept), spec.parameters
    high, low = models[solution], models[f"{solution}_low"]
    total, rest = models["centre"][:, count, None], np.zeros((1, 1))
    if first:
        total, rest = two_sum(total, high[:, :1])
        rest = rest + low[:, :1]
    if len(z.low) < spec.columns:
        # None of these is larger than its coefficient, so a plain sum of them loses little.
        marks_level = np.array([j >= first and j not in z.low for j in range(count)])
        total, error = two_sum(total, ((high[:, :count] * marks_level)[:, None] @ z.high)[:, 0])
        rest = rest + error
    for j, z_low in z.low.items():
        term, term_error = _product((z.high[:, j], z_low), (high[:, j, None], low[:, j, None]))
        total, error = two_sum(total, term)
        rest = rest + (error + term_error)
    return np.broadcast_to(total + rest, z.high[:, 0].shape) / _y_scale(models, spec)


@np.errstate(all="ignore")
def fitted(model: Records, x: Floats, spec: Spec, solution: str) -> Floats:
    """The fit at the rows of `x`, of the one model that the array holds."""
    return _fitted(model, _columns(model, x[None], spec), spec, solution)[0]


@np.errstate(all="ignore")
def forecast(
    models: Records,
    results: Records,
    x: Floats,
    spec: Spec,
    solution: str,
    weights: Floats | float = 1.0,
) -> Forecast:
    """Predict for each model, at its own points or, if `x` has one set, all at those.

    All is on the scale that was fitted. The intervals are the exact solution's, whichever one
    predicts, and those for a new row are for one of the point's weight.
    """
    shape, summaries = (len(models), x.shape[1]), results["summary"]
    x, weights = np.broadcast_to(x, (*shape, x.shape[2])), np.broadcast_to(weights, shape)
    found = Forecast.blank(*shape)
    critical = critical_values(summaries["test_freedom"], spec.options.confidence)
    for datasets, points in _pieces(*shape, spec.parameters):
        piece = _forecast(
            models[datasets],
            summaries[datasets],
            x[datasets, points],
            weights[datasets, points],
            critical[datasets],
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


def _lengths(vectors: Floats) -> Floats:
    """Of vectors that lie along the middle axis."""
    return np.sqrt(np.einsum("dkp,dkp->dp", vectors, vectors))


def _forecast(
    models: Records,
    summaries: Records,
    x: Floats,
    weights: Floats,
    critical: Floats,
    spec: Spec,
    solution: str,
) -> Forecast:
    z, y_scale = _columns(models, x, spec), _y_scale(models, spec)
    along = models["directions"][:, :, : spec.parameters] @ z.high
    # The directions past the rank are those that the data does not settle: a move along one leaves
    # the fit as good. `unsettled` is how far each point lies along any of them.
    unsettled = np.zeros((1, 1))
    if (summaries["rank"] < summaries["parameters"]).any():
        is_unsettled = np.arange(spec.parameters)[:, None] >= summaries["rank"][:, None, None]
        unsettled = np.abs(along).max(axis=1, where=is_unsettled, initial=0)
        np.copyto(along, 0.0, where=is_unsettled)
    spread = _lengths(along)
    undetermined = unsettled > spread

    def determined(name: str) -> Floats:
        return np.where(undetermined, np.nan, _fitted(models, z, spec, name))

    exact, row_sd = determined("exact"), summaries["residual_sd"][:, None] / np.sqrt(weights)
    error = classical_error = spread * summaries["noise"][:, None] / y_scale
    if spec.is_robust:
        # Under Huber's objective a wild y can make the root so small that its squares underflow.
        root = models["robust"][:, :, : spec.parameters]
        size = np.abs(root).max(axis=(1, 2), keepdims=True, initial=1e-300)
        error = _lengths(root / size @ z.high) * size[:, 0] / y_scale

    def interval(error: Floats) -> Floats:
        return np.stack(
            [exact - critical[:, None] * error, exact + critical[:, None] * error], axis=-1
        )

    extrapolated = undetermined.copy()
    for source in range(x.shape[2]):
        extrapolated |= x[:, :, source] < models["lowest"][:, source, None]
        extrapolated |= x[:, :, source] > models["highest"][:, source, None]
    return Forecast(
        exact if solution == "exact" else determined(solution),
        interval(error),
        interval(np.hypot(error, row_sd)),
        extrapolated,
        undetermined,
        (classical_error / row_sd) ** 2,
    )
