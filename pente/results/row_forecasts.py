"""Predictions for the rows of a table, where each row has its own dataset's model."""

from collections.abc import Iterator

import numpy as np

from pente.model.datasets import offsets_of
from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats, Integers, Records

_BLOCK_POINTS = 2**16
_BLOCK_MODEL_BYTES = 2**23


def blocks(
    rows: Integers, counts: Integers, model_bytes: int
) -> Iterator[tuple[Integers, Integers]]:
    """Some datasets at a time, and a rectangle of their rows, by dataset and then point.

    `rows` has each dataset's in turn, as many as its count. Datasets with nearly as many rows go
    together, the shorter repeating its last, so that there is no loop over datasets.
    """
    starts = offsets_of(counts)
    # Each count is rounded up to four binary digits, which adds less than an eighth to it.
    step = 1 << np.maximum(np.frexp(counts)[1] - 4, 0)
    lengths = -(-counts // step) * step
    for length in np.unique(lengths[counts > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        together = max(min(_BLOCK_POINTS // length, _BLOCK_MODEL_BYTES // model_bytes), 1)
        for first in range(0, len(alike), together):
            datasets = alike[first : first + together]
            longest = int(counts[datasets].max())
            for start in range(0, longest, _BLOCK_POINTS):
                points = np.arange(start, min(start + _BLOCK_POINTS, longest))
                places = np.minimum(points, counts[datasets, None] - 1)
                yield datasets, rows[starts[datasets, None] + places]


def lacks_level(models: Records, results: Records, x: Floats, spec: Spec) -> Flags:
    """By dataset and point, whether a category's code is of a level that was not fitted there."""
    terms, first = spec.terms, int(spec.options.fit_intercept)
    datasets, lacks = np.arange(len(models)), np.zeros((len(models), x.shape[1]), bool)
    has_column = models["multiplier"][:, first:] != 0
    for number, category in enumerate(terms.categories):
        is_held = np.zeros((len(models), category.levels), bool)
        is_held[datasets, results["baselines"][:, number].astype(np.intp)] = True
        for column, parts in enumerate(terms.columns):
            for part in parts:
                if part.source == category.source:
                    is_held[:, part.level] |= has_column[:, column]
        lacks |= ~is_held[datasets[:, None], x[:, :, category.source].astype(np.intp)]
    return lacks


def in_own_units(values: Floats, y_transform: str | None) -> Floats:
    """Undo what was done to y. Each inverse rises, so it also serves for an interval's bounds."""
    with np.errstate(over="ignore"):
        if y_transform == "sqrt":
            return np.maximum(values, 0) ** 2
        if y_transform == "log10":
            return 10.0**values
        return {"log": np.exp, "log1p": np.expm1}[y_transform](values) if y_transform else values


@np.errstate(all="ignore")
def influence(
    leverage: Floats, residuals: Floats, weights: Floats | float, summaries: Records
) -> tuple[Floats, Floats]:
    """Studentized residuals and Cook's distances, by dataset and point.

    A residual is studentized externally: by the residual SD of the fit without its row.
    """
    rank, freedom = summaries["rank"][:, None], (summaries["rows"] - summaries["rank"])[:, None]
    # A row of leverage 1 is fitted exactly whatever its y, so its residual is only rounding.
    one_less_leverage = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    variances = summaries["residual_sd"][:, None] ** 2 * one_less_leverage
    standardized_squares = residuals**2 * weights / variances
    # The residual variance of the fit without the row, over that of the fit with it.
    variance_ratio = np.where(freedom > 1, (freedom - standardized_squares) / (freedom - 1), np.nan)
    studentized = np.sign(residuals) * np.sqrt(standardized_squares / variance_ratio)
    return studentized, standardized_squares * leverage / (one_less_leverage * rank)
