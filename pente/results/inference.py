"""The figures that follow from stored results, for any number of datasets at once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from pente.model.figures import SUMMARY
from pente.model.jobs import Spec
from pente.model.layout import Floats, Integers, Records

Figures = dict[str, np.ndarray[Any, Any]]
Fit = dict[str, Any]  # one dataset's figures, `warnings`, `undetermined` and `undefined`

_STORED = SUMMARY.names or ()


def figures(results: Records, rows_dropped: Sequence[int] | Integers, spec: Spec) -> Figures:
    """Each of `Summary`'s figures by name, a value for each dataset. What is undefined is NaN."""
    summaries, options = results["summary"], spec.options
    values = {name: summaries[name] for name in _STORED}
    rows, rank, unexplained = values["rows"], values["rank"], values["unexplained"]
    freedom, slopes = rows - values["free_parameters"], rank - options.fit_intercept
    with np.errstate(all="ignore"):
        if_free = np.where(freedom > 0, freedom, np.nan)
        tested = np.where((slopes > 0) & (values["l2"] == 0) & ~values["is_held"], slopes, np.nan)
        f_statistic = (1 - unexplained) / unexplained * if_free / tested
        f_statistic = values["robust_f"] if spec.is_robust else f_statistic
        deviance = -2 * values["log_likelihood"]
        return values | {
            "rows_dropped": np.array(rows_dropped, np.int64),
            "unique": values["nullity"] == 0,
            "degrees_of_freedom": np.maximum(freedom, 0),
            "r_squared": 1 - unexplained,
            "adjusted_r_squared": 1 - unexplained * (rows - options.fit_intercept) / if_free,
            "f_statistic": f_statistic,
            "f_p_value": special.fdtrc(tested, values["test_freedom"], f_statistic),
            "aic": deviance + 2 * rank,
            "bic": deviance + np.log(rows) * rank,
        }


def critical_values(freedom: Integers, confidence: float) -> Floats:
    """How many standard errors an interval reaches to each side."""
    if len(freedom) == 1:
        return np.array([_critical_value(int(freedom[0]), confidence)])
    distinct, place = np.unique(freedom, return_inverse=True)
    return np.array([_critical_value(each, confidence) for each in distinct.tolist()])[place]


@lru_cache(maxsize=4096)
def _critical_value(freedom: int, confidence: float) -> float:
    return -float(special.stdtrit(freedom, (1 - confidence) / 2))


def coefficient_tests(results: Records, confidence: float) -> Floats:
    """The standard error, t, p-value, bounds and VIF, by dataset, coefficient, then those."""
    estimates, freedom = results["estimates"], results["summary"]["test_freedom"]
    exact, error = estimates["exact"], estimates["standard_error"]
    with np.errstate(all="ignore"):
        t = exact / error
        reach = critical_values(freedom, confidence)[:, None] * error
        p_value = 2 * special.stdtr(freedom[:, None], -np.abs(t))
        tests = [error, t, p_value, exact - reach, exact + reach, estimates["vif"]]
        return np.array(tests).transpose(1, 2, 0)
