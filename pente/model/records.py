"""The records in which a descent's outcome is written and read.

They are stored with their layout and read by field name, so a field may be added freely.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pente.model.figures import SUMMARY
from pente.model.layout import Floats, Records

FORMAT = 2

# Kernels read this many rows at a time, so a long dataset is cut into blocks at its multiples.
TILE = 256

STOP_REASONS = ("converged", "max_iterations", "diverged", "stalled", "time_limit")
CONVERGED, MAX_ITERATIONS, DIVERGED, STALLED, TIME_LIMIT = range(5)

# What became of a dataset. Only a fitted one has numbers.
FITTED, REJECTED, OUT_OF_RANGE = range(3)

# The largest relative error at which the descent agrees with the exact solution.
AGREEMENT = 1e-6

# The rows of a result's `estimates`. Each holds the coefficients in the user's units, then the
# intercept.
ESTIMATES = ("descent", "exact", "standard_error", "standing", "vif")
# A coefficient's standing: whether equally good solutions differ in it, it rests on a bound, or
# the dataset lacks it.
DETERMINED, UNDETERMINED, AT_BOUND, ABSENT = 0.0, 1.0, 2.0, -1.0

# The rows of a model, which predictions are made from. The first are indexed by input: the
# features, then y. The rest are indexed by column: the intercept's (if any), the coefficients',
# then y's. A plain power holds z = (input * scale - origin)^power * multiplier - centre, and a
# solution is a double-double that gives y's z from the others'.
MODEL_ROWS = (
    *("scale", "origin", "lowest", "highest"),
    "worst_row",  # the inputs of the row with the largest residual
    *("multiplier", "centre", "exact", "exact_low", "descent", "descent_low"),
)
# After those comes the square `directions`. Its first `rank` rows are a matrix F such that the
# standard error of a fitted z is |F z| times the summary's `noise`. Each other row n leaves the fit
# unchanged, and is scaled so that z is undetermined if |n z| > |F z|. With robust standard
# errors there is also the square `robust`, G, and the standard error is |G z| instead.

# A history row is iteration, loss and gradient norm, then the coefficients and the intercept.
HISTORY_HEAD = 3
# A single fit whose penalty was chosen has a `path` at the end of its model. Each row is a penalty,
# its held-out error and that error's standard error, then the coefficients and the intercept.
PATH_LENGTH = 100


@dataclass(frozen=True, slots=True)
class Slice:
    """What one slice added. `checkpoint` resumes the chunk, and is empty once it is finished."""

    results: Records
    models: Records
    history: Floats
    checkpoint: bytes
    progress: dict[str, float]
    restarted: bool = False  # the dataset in hand began again, so its history so far is void
    # Segments of rows for any workers to read from this checkpoint, before the next slice.
    segments: range = range(0)


@cache
def result_dtype(columns: int, categories: int) -> np.dtype[Any]:
    """One dataset's result, for `columns` coefficients beside the intercept."""
    estimates = [(name, "<f8", (columns + 1,)) for name in ESTIMATES]
    baselines = ("baselines", "<f8", (categories,))  # each category's code, in the inputs' order
    return np.dtype([("summary", SUMMARY), ("estimates", estimates), baselines])


@cache
def model_dtype(parameters: int, width: int, is_robust: bool, has_path: bool) -> np.dtype[Any]:
    rows: list[Any] = [(name, "<f8", (width,)) for name in MODEL_ROWS]
    squares = ("directions", "robust")[: 1 + is_robust]
    rows += [(name, "<f8", (parameters, width)) for name in squares]
    return np.dtype(rows + [("path", "<f8", (PATH_LENGTH, width))] * has_path)


def history_width(columns: int) -> int:
    return HISTORY_HEAD + columns + 1
