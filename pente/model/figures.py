"""Every scalar of a result, declared once.

This table gives the stored record, the result's document, its schema, and the columns of the
results table, which come in this order. A figure that a stored job lacks reads as null.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from pente.model.layout import Code, Record, field_dtype, fields_of

RESULT = "result"
EXACT, COMPARISON, STATISTICS, DESCENT = "exact", "comparison", "statistics", "descent"
HOLDOUT, PENALTY = "holdout", "penalty"


@dataclass(frozen=True, slots=True)
class Shown:
    """Where in a result a figure stands. One without this is only for Pente's own use."""

    section: str
    description: str = ""
    name: str | None = None  # in that section, if it differs
    # Whether `results.inference` works it out on reading. Otherwise the kernels store it.
    derived: bool = False
    is_count: bool = False  # a float that is shown as a whole number, where it is one
    if_asked: str | None = None  # the results table has it only if this option was set


class Summary(Record):
    """What is undefined is NaN."""

    outcome: Code
    stop_reason: Code
    usable: Annotated[bool, Shown(RESULT, "The descent agrees with the unique exact solution.")]
    agrees: Annotated[bool, Shown(COMPARISON, "Both errors, where defined, are at most 1e-6.")]

    rows: Annotated[int, Shown(RESULT)]
    rows_dropped: Annotated[int, Shown(RESULT, derived=True)]
    iterations: Annotated[int, Shown(RESULT)]
    loss: Annotated[float, Shown(RESULT)]
    gradient_norm: Annotated[float, Shown(RESULT)]

    exact_loss: Annotated[float, Shown(EXACT, name="loss")]
    rank: Annotated[int, Shown(EXACT, "Counts the intercept.")]
    unique: Annotated[bool, Shown(EXACT, derived=True)]

    coefficient_error: Annotated[
        float, Shown(COMPARISON, "The relative distance between the standardised slopes.")
    ]
    prediction_error: Annotated[
        float, Shown(COMPARISON, "The RMS distance between the fits, over y's standard deviation.")
    ]
    loss_gap: Annotated[float, Shown(COMPARISON)]

    parameters: int  # that this dataset has, with the intercept
    unexplained: float  # 1 - R², which keeps its digits when R² is next to 1
    r_squared: Annotated[float, Shown(STATISTICS, derived=True)]
    adjusted_r_squared: Annotated[float, Shown(STATISTICS, derived=True)]
    residual_sd: Annotated[float, Shown(STATISTICS)]
    degrees_of_freedom: Annotated[int, Shown(STATISTICS, derived=True)]
    f_statistic: Annotated[float, Shown(STATISTICS, derived=True)]
    f_p_value: Annotated[float, Shown(STATISTICS, derived=True)]
    durbin_watson: Annotated[float, Shown(STATISTICS)]
    max_abs_residual: Annotated[float, Shown(STATISTICS)]

    learning_rate: Annotated[float, Shown(DESCENT)]
    momentum: Annotated[float, Shown(DESCENT)]
    max_stable_learning_rate: Annotated[
        float, Shown(DESCENT, "A fixed step converges only below this.")
    ]
    lambda_max: Annotated[float, Shown(DESCENT, "The Hessian's largest eigenvalue.")]
    lambda_min: Annotated[float, Shown(DESCENT, "Its smallest eigenvalue that is not zero.")]
    condition_number: Annotated[float, Shown(DESCENT)]
    estimated_iterations: Annotated[
        float, Shown(DESCENT, "Steps that a fixed-step run needs to converge.", is_count=True)
    ]

    log_likelihood: Annotated[float, Shown(STATISTICS)]
    aic: Annotated[float, Shown(STATISTICS, derived=True)]
    bic: Annotated[float, Shown(STATISTICS, derived=True)]

    scale: Annotated[float, Shown(STATISTICS, "Huber's sigma.", if_asked="objective")]
    outliers: Annotated[
        float,
        Shown(STATISTICS, "Rows beyond Huber's threshold.", is_count=True, if_asked="objective"),
    ]
    l1: Annotated[float, Shown(PENALTY, "As given, or as chosen.", if_asked="l1")]
    l2: Annotated[float, Shown(PENALTY, "As given, or as chosen.", if_asked="l2")]

    holdout_rows: Annotated[int, Shown(HOLDOUT, "Held-out rows that have a prediction.", "rows")]
    holdout_rmse: Annotated[float, Shown(HOLDOUT, "In y's own units.", "rmse")]
    holdout_mae: Annotated[float, Shown(HOLDOUT, "In y's own units.", "mae")]
    holdout_r_squared: Annotated[float, Shown(HOLDOUT, "About the held-out mean.", "r_squared")]
    holdout_coverage: Annotated[
        float, Shown(HOLDOUT, "The share within their prediction intervals.", "coverage")
    ]

    nullity: int  # how many ways there are to move between equally good solutions
    free_parameters: int  # independent ones that no lasso or bound holds
    is_held: bool  # whether any is held, or a lasso pulls on them
    test_freedom: int  # the degrees of freedom of tests and intervals
    robust_f: float  # the F statistic by robust errors
    # The learning rate that a fixed-step method would choose, and the steps that it would need.
    best_rate: float
    best_iterations: float
    off_centre: float  # how many standard deviations the features' mean is from zero
    noise: float  # the standard error of a mean of the rows, in the model's scale
    unresolved: bool  # the rows differ too much in size or weight for the arithmetic
    relabelled: bool  # the descent claimed to have converged, and the comparison overruled it
    # A row that is wildly out of scale: its place, the input that shows it, and that input's value.
    outlier_row: float
    outlier_input: float
    outlier_value: float
    outlier_residual: float  # if it is the residual that is out of scale


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    kind: type
    shown: Shown


def _shown(notes: tuple[object, ...]) -> Shown | None:
    return next((note for note in notes if isinstance(note, Shown)), None)


FIGURES = tuple(
    Figure(name, kind, shown)
    for name, kind, notes in fields_of(Summary)
    if (shown := _shown(notes))
)
SUMMARY = np.dtype(
    [
        (name, field_dtype(kind, notes))
        for name, kind, notes in fields_of(Summary)
        if not ((shown := _shown(notes)) and shown.derived)
    ],
    align=True,
)


def in_section(section: str) -> dict[str, Figure]:
    """A section's figures, by the names that they have there."""
    return {f.shown.name or f.name: f for f in FIGURES if f.shown.section == section}
