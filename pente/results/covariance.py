"""The covariance of a stored model's coefficients, in the user's units."""

import math
from itertools import compress

import numpy as np

from pente.model.jobs import Spec
from pente.model.layout import Floats, Records
from pente.model.records import ABSENT


@np.errstate(all="ignore")
def covariance(model: Records, result: Records, spec: Spec) -> tuple[list[str], Floats]:
    """The names of one dataset's coefficients, then any intercept, and their matrix.

    A coefficient that has no standard error has NaN in its row and column.
    """
    summary, estimates = result["summary"], result["estimates"]
    root = model["robust"] if spec.is_robust else model["directions"] * summary["noise"]
    root = _in_user_units(root[: summary["rank"], : spec.parameters], model, spec)
    matrix = root.T @ root
    has_none = np.isnan(estimates["standard_error"][: spec.parameters])
    matrix[has_none] = matrix[:, has_none] = np.nan
    is_held = estimates["standing"][: spec.parameters] != ABSENT
    names = list(compress([*spec.column_names, "intercept"], is_held))
    return names, matrix[np.ix_(is_held, is_held)]


def _in_user_units(moves: Floats, model: Records, spec: Spec) -> Floats:
    """Rows of changes in the model's own coefficients, as changes in the user's."""
    terms, first = spec.terms, int(spec.options.fit_intercept)
    columns = slice(first, spec.parameters)
    shifted = moves[:, columns] * model["multiplier"][columns]
    intercept = moves[:, :first] - (moves[:, columns] @ model["centre"][columns])[:, None]
    # The intercept is last, so that it is column -1: the one below a first power.
    plain = np.hstack([shifted, intercept])
    for column, lower in enumerate(terms.lower_powers):
        source, power = terms.columns[column][0].source, terms.columns[column][0].power
        if lower is not None and (origin := model["origin"][source]):
            for steps in range(1, power + 1):  # expand (u - origin)^power
                plain[:, lower] += math.comb(power, steps) * (-origin) ** steps * shifted[:, column]
                lower = terms.lower_powers[lower] or 0
    # Scales are powers of two, whose products may be beyond float64 when the answer is not.
    bits = np.frexp(model["scale"][: terms.features + 1])[1] - 1
    exponents = [
        sum(int(bits[part.source]) * part.power for part in parts if part.level is None)
        for parts in terms.columns
    ]
    return np.ldexp(plain, np.array([*exponents, *[0] * first]) - bits[-1])
