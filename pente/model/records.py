"""The fixed-size records in which a descent's outcome is written, stored and read.

These layouts are part of the stored format: a change needs a new `FORMAT` and a migration.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1

# Kernels read this many rows at a time, so a long dataset is cut into blocks at its multiples.
TILE = 256

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

STOP_REASONS = ("converged", "max_iterations", "diverged", "stalled", "time_limit")
CONVERGED, MAX_ITERATIONS, DIVERGED, STALLED, TIME_LIMIT = range(5)

# What became of a dataset. Only a fitted one has numbers.
FITTED, REJECTED, OUT_OF_RANGE = range(3)

# The largest relative error at which the descent agrees with the exact solution.
AGREEMENT = 1e-6

SUMMARY = np.dtype(
    [(name, "u1") for name in ("outcome", "stop_reason", "agrees", "usable")]
    + [("rank", "<i4"), ("rows", "<i8"), ("iterations", "<i8")]
    + [
        (name, "<f8")
        for name in (
            "loss",
            "gradient_norm",
            "learning_rate",
            "momentum",
            "max_stable_learning_rate",
            "lambda_max",
            "lambda_min",
            "condition_number",
            "estimated_iterations",
            "exact_loss",
            "coefficient_error",
            "prediction_error",
            "loss_gap",
            "unexplained",  # 1 - R², which keeps its digits when R² is next to 1
            "residual_sd",
            "durbin_watson",
            "max_abs_residual",
        )
    ]
)

# Rows of a result's `estimates`: the coefficients in the user's units, then the intercept.
DESCENT, EXACT, STANDARD_ERROR = range(3)

# Rows of a model. Its columns are the intercept's (if any), the features' powers, then y.
# Column j holds z = (x * SCALE)^power * MULTIPLIER - CENTRE, and a solution is a double-double
# (rows HIGH, HIGH + 1) that gives y's z from the others'. From ERROR_FACTOR on come the rows of a
# matrix F such that the standard error of a fitted z is |F z|.
SCALE, MULTIPLIER, CENTRE, LOWEST, HIGHEST = range(5)
EXACT_HIGH, DESCENT_HIGH, ERROR_FACTOR = 5, 7, 9

# A history row is iteration, loss and gradient norm, then the coefficients and the intercept.
HISTORY_HEAD = 3


@dataclass(frozen=True, slots=True)
class Slice:
    """What one slice added. `checkpoint` resumes the chunk, and is empty once it is finished."""

    results: Records
    models: Floats
    history: Floats
    checkpoint: bytes
    progress: dict[str, float]


@cache
def result_dtype(columns: int) -> np.dtype[Any]:
    """One dataset's result, for `columns` coefficients beside the intercept."""
    return np.dtype([("summary", SUMMARY), ("estimates", "<f8", (3, columns + 1))])


def model_shape(columns: int, fit_intercept: bool) -> tuple[int, int]:
    """The shape of what one dataset's predictions are made from."""
    parameters = columns + fit_intercept
    return ERROR_FACTOR + parameters, parameters + 1


def history_width(columns: int) -> int:
    return HISTORY_HEAD + columns + 1
