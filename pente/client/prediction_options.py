"""The options of a prediction from a table, declared as `pente.options` declares a fit's."""

from dataclasses import dataclass

from pente.options import option

SOLUTIONS = ("exact", "descent")
LACKING_HEADER = "Pente-Rows-Without-Prediction"  # of an answer: how many rows have an error


@dataclass(frozen=True)
class PredictionOptions:
    keep: list[str] | None = option(
        None, "More columns to copy to the answer; `*` is all.", is_column=True
    )
    influence: bool = option(
        False, "Add leverage, studentized residual and Cook's distance, for rows of the fit."
    )
    weights: str | None = option(
        None, "The column of weights, if it is not the fit's own.", is_column=True
    )
    solution: str = option("exact", "Which fit predicts; else `{default}`.", choices=SOLUTIONS)
