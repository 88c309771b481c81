"""Terms, robust errors and hold-out checks in the numerics, against statsmodels."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from statsmodels.stats.outliers_influence import variance_inflation_factor

from pente.model.jobs import Spec
from pente.model.terms import Category, Part, Terms
from pente.options import STANDARD_ERRORS
from pente.results import prediction
from pente.results.documents import result_documents
from tests.kernels import in_many_slices, outcome, shared_out, work
from tests.samples import noisy
from worker.descent.run import run_slice


def document(asked):
    done = run_slice(asked)
    return result_documents(done.results, [0], asked.spec)[0], done


def peer(y, design, weights, kind, clusters, lags):
    how = {
        "classical": {},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": clusters}},
        "hac": {"cov_type": "HAC", "cov_kwds": {"maxlags": lags, "use_correction": True}},
    }
    return sm.WLS(y, design, weights).fit(use_t=True, **how.get(kind, {"cov_type": kind.upper()}))


@pytest.mark.parametrize("kind", STANDARD_ERRORS)
@pytest.mark.parametrize(("rows", "features", "degree"), [(40, 1, 3), (700, 9, 1)])
@pytest.mark.parametrize(
    ("weighted", "fit_intercept"), [(False, True), (True, True), (True, False)]
)
def test_every_kind_of_error(kind, rows, features, degree, weighted, fit_intercept):
    (x, y), random = noisy(rows, features), np.random.default_rng(3)
    x, clusters = x + 4, random.integers(2, 20, rows)
    weights = random.uniform(0.1, 30, rows) if weighted else None
    options = {"standard_errors": kind, "degree": degree, "fit_intercept": fit_intercept}
    asked = work(x, y, weights=weights, clusters=clusters, **options)
    result, done = document(asked)
    design = (x[:, :, None] ** np.arange(1, degree + 1)).reshape(rows, -1)
    design = sm.add_constant(design, prepend=False) if fit_intercept else design
    lags = int(4 * (rows / 100) ** (2 / 9))
    other = peer(y, design, 1 if weights is None else weights, kind, clusters, lags)
    found = result["statistics"]
    tests = found["coefficients"] + [found["intercept"]] * fit_intercept
    expected = np.column_stack([other.bse, other.tvalues, other.pvalues, other.conf_int()])
    assert np.array([list(test.values())[:5] for test in tests]) == approx(expected, rel=1e-8)
    figures = ("f_statistic", "f_p_value", "log_likelihood", "aic", "bic")
    expected = [other.fvalue, other.f_pvalue, other.llf, other.aic, other.bic]
    assert [found[name] for name in figures] == approx(expected, rel=1e-7)
    if not weighted:
        inflations = [variance_inflation_factor(design, j) for j in range(features * degree)]
        assert [test["vif"] for test in found["coefficients"]] == approx(inflations, rel=1e-8)
    forecast = prediction.forecast(done.models, done.results, x[None, :5], asked.spec, "exact")
    errors = other.get_prediction(design[:5], weights=1).se_mean
    reach = (tests[0]["upper"] - tests[0]["lower"]) / tests[0]["standard_error"]
    assert np.ptp(forecast.confidence_intervals[0], axis=1) == approx(reach * errors, rel=1e-8)


@pytest.mark.parametrize(
    ("kind", "clusters"), [("hc3", 1), ("hac", 1), ("cluster", 50), ("cluster", 60_000)]
)
def test_long_passes_however_they_are_cut(kind, clusters):
    x, y = noisy(110_000, 20)
    codes = np.random.default_rng(1).integers(0, clusters, len(y))
    options = {"standard_errors": kind, "hac_lags": 300, "holdout": 0.01, "clusters": codes}
    result, whole = document(work(x, y, **options))
    assert outcome(*in_many_slices(work(x, y, block_rows=4096, **options), 0.004)) == outcome(whole)
    assert outcome(*shared_out(work(x, y, **options))) == outcome(whole)
    kept = slice(result["rows"])
    other = peer(y[kept], sm.add_constant(x[kept], prepend=False), 1, kind, codes[kept], 300)
    errors = [test["standard_error"] for test in result["statistics"]["coefficients"]]
    assert (result["rows"], errors) == (108_900, approx(other.bse[:-1], rel=1e-9))


@dataclass(frozen=True, slots=True)
class SpecOfTerms(Spec):
    """log(y) ~ x * C(level), where level 1 is the baseline."""

    terms = Terms(
        2,
        [
            [Part(0)],
            *([Part(1, level=level, is_contrast=True)] for level in (0, 2, 3)),
            *([Part(0), Part(1, level=level, is_contrast=True)] for level in (0, 2, 3)),
        ],
        [Category(1, 4, baseline=1)],
        "log",
    )
    column_names = ["x", "0", "2", "3", "x:0", "x:2", "x:3"]


@pytest.mark.parametrize(("held", "baseline"), [([0, 1, 2, 3], 1), ([1, 3], 1), ([2, 3], 2)])
def test_a_dataset_has_the_levels_that_it_holds_and_is_tested_on_the_rest(held, baseline):
    (x, y), levels = noisy(300), np.resize(held, 300)
    levels[-1], y = 0, y / 4
    asked = work(np.column_stack([x, levels]), y, holdout=0.1)
    spec = asked.spec
    result, done = document(
        replace(asked, spec=SpecOfTerms("fit", spec.options, spec.features, False))
    )
    others = [level for level in held if level != baseline]
    dummies = levels[:, None] == others
    design = np.column_stack([x, dummies, x * dummies, np.ones(300)])
    other = sm.OLS(y[:270], design[:270]).fit()
    assert result["feature_names"] == ["x", *map(str, others), *(f"x:{n}" for n in others)]
    assert [*result["coefficients"], result["intercept"]] == approx(other.params, rel=1e-10)
    assert (result["usable"], done.results["baselines"].tolist()) == (True, [[baseline]])
    tested = np.flatnonzero(np.isin(levels, held) & (np.arange(300) >= 270))
    forecast, actual = other.get_prediction(design[tested]), np.exp(y[tested])
    errors, (lower, upper) = actual - np.exp(forecast.predicted_mean), forecast.conf_int(obs=True).T
    assert result["holdout"] == approx(
        {
            "rows": len(tested),
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": np.abs(errors).mean(),
            "r_squared": 1 - np.mean(errors**2) / actual.var(),
            "coverage": np.mean((lower <= y[tested]) & (y[tested] <= upper)),
        }
    )
