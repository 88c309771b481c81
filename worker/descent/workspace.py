"""Everything a kernel knows about the dataset in hand, as one record that is passed by pointer.

Vectors and matrices have room for the widest problem. A fit touches only their first rows and
columns, the rest never becomes resident, and a checkpoint holds only what was touched. So the
scalars, vectors and matrices listed here are part of the stored format (`records.FORMAT`).

Columns are numbered: the intercept's (if there is one), the features' powers, then y. A column is
held as z = (x * scale)^power * multiplier - centre, where both factors are powers of two.
Coefficients on these columns are the *working* coordinates; they turn into the user's units
without rounding. The *descent's* coordinates are set by `unit` and `shift`.
"""

from typing import Any

import numpy as np

from pente.model.records import TILE
from pente.options import MAX_COLUMNS

Workspace = Any  # one element of an array of `LAYOUT`

SIDE = MAX_COLUMNS + 4
TILE_STRIDE = TILE + 8  # so that columns do not share cache sets

START, SURVEY, TRIANGULATE, REFINE, DESCEND, REANCHOR, REPORT = range(7)

_INTEGERS = (
    # The request.
    "features",
    "degree",
    "lead",  # 1 with an intercept, else 0
    "parameters",  # also the number of y's column
    "weighted",
    "method",
    "standardize",
    "max_iterations",
    "history_density",  # 0 keeps no history
    # The place in the chunk.
    "dataset",
    "stage",
    "rows",
    "cursor",  # rows that the current pass has read
    "passes",
    "rank",
    "y_exponent",
    # The descent.
    "iterations",
    "cycle_steps",
    "anchored_on_rows",
    "strikes",
    "next_recorded",
    "last_recorded",
    "stop_reason",
    # Not carried from one slice to the next.
    "recorded",
    "tile_ready",
)
_FLOATS = (
    # The request. NaN leaves a choice to the descent.
    "asked_learning_rate",
    "asked_momentum",
    "tolerance",
    "time_limit",
    "l2",
    "initial_intercept",
    # The rows.
    "weight_scale",
    "largest_weight",
    "total_weight",
    "y_size",  # the yardstick of relative errors
    "y_mean_square",
    # The latest pass over the residuals.
    "squares",
    "squares_low",
    "differences",
    "last_residual",
    "largest_residual",
    # The exact solution.
    "amplification",  # bounds a standardised coefficient's error by the fit's
    "contraction",  # what one refinement leaves of an error
    "exact_loss",
    "mean_square_residual",
    "durbin_watson",
    "max_abs_residual",
    # The descent.
    "sigma_max",
    "sigma_min",
    "learning_rate",
    "momentum",
    "stable_rate",
    "estimated_iterations",
    "threshold",
    "loss_limit",
    "loss",
    "gradient_norm",
    "anchor_noise",
    "last_move",
    "remainder_norm",
    "seconds",
)
_VECTORS = (
    "initial",
    "lowest",  # these two and `scale` are indexed by input column
    "highest",
    "scale",
    "exponent",  # z + centre = x^power / 2^exponent
    "multiplier",
    "centre",
    "penalty",  # the square root of the ridge penalty on the working coefficient
    "mean",
    "spread",  # about the mean, with the penalty
    "length",  # about the centre, with the penalty
    "independent",
    "target",  # y's column of the factor
    "point",  # where the residual pass is taken
    "point_low",
    "moments",
    "moments_low",
    "exact",
    "exact_low",
    "unit",
    "shift",
    "anchor",  # the iterate is anchor + T delta
    "anchor_low",
    "anchor_gradient",
    "anchor_misfit",
    "origin",  # the anchor in the descent's coordinates
    "delta",
    "image",  # basis' delta
    "gradient",
    "snapshot",
    "direction",  # or, for momentum, the velocity
    "remainder",  # or, for momentum, the previous gradient
    "spare",
    "spare_low",
    "product",
)
_MATRICES = (
    "sums",  # a pass's Gram matrix or triangle, then conjugate gradient's past gradients
    "factor",  # R, rank x parameters: the loss is |target - R c|² plus a constant
    "inverse",  # the transpose of R's right inverse that is zero on dependent columns
    "mix",  # row d: dependent column d as a combination of the independent ones
    "basis",  # the transpose of R in the descent's coordinates
)

_SCALARS = [(name, "i8") for name in _INTEGERS] + [(name, "f8") for name in _FLOATS]
LAYOUT = np.dtype(
    _SCALARS
    + [(name, "f8", (SIDE,)) for name in _VECTORS]
    + [(name, "f8", (SIDE, SIDE)) for name in (*_MATRICES, "span", "scratch", "square")]
    + [(name, "f8", (SIDE, TILE_STRIDE)) for name in ("z", "z_low", "weighted_z")]
    + [
        (name, "f8", (TILE_STRIDE,))
        for name in ("weights", "roots", "power", "power_low", "residual", "residual_low")
    ]
    + [("order", "i8", (SIDE,)), ("arguments", "i4", (8,)), ("constants", "f8", (2,))]
    + [("letters", "u1", (8,))]
)


def lasting_parts(memory: np.ndarray[Any, Any], parameters: int) -> list[np.ndarray[Any, Any]]:
    """Views of all that a checkpoint must hold."""
    words = memory.view(np.float64)
    used = parameters + 1
    vectors_end = len(_SCALARS) + len(_VECTORS) * SIDE
    vectors = words[len(_SCALARS) : vectors_end].reshape(-1, SIDE)
    matrices = words[vectors_end:][: len(_MATRICES) * SIDE * SIDE].reshape(-1, SIDE, SIDE)
    return [words[: len(_SCALARS)], vectors[:, :used], matrices[:, :used, :used]]
