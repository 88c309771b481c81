"""Inputs on which least-squares tools are known to go wrong."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from statsmodels.stats.stattools import durbin_watson

from tests.samples import codes, dataset, noisy

TESTS = ("standard_error", "t", "p_value", "lower", "upper")
STAMPS = [1_700_000_000_000 + 60_000 * n for n in range(4)]


@pytest.mark.parametrize(
    ("request_", "coefficients", "intercept", "rank"),
    [
        ({"x": STAMPS, "y": [10, 13, 16, 19]}, [5e-5], -84999990, 2),
        ({"x": [1, 2, 3], "y": [1e12, 1e12 + 4, 1e12 + 2]}, [1], 1e12, 2),
        ({"x": [1e15, 1e15 + 1, 1e15 + 2], "y": [0, 1, 2]}, [1], -1e15, 2),
        ({"x": [0.1, 0.1, 0.1], "y": [1, 2, 6]}, [0], 3, 1),
        ({"x": [1, 2, 4], "y": [0.1, 0.1, 0.1]}, [0], 0.1, 2),
        ({"x": [1, 2, 4], "y": [0, 0, 0]}, [0], 0, 2),
        ({"x": [[1, 11], [2, 12], [3, 13], [4, 14]], "y": [3, 5, 7, 9]}, [1, 1], -9, 2),
        ({"x": [[1, 0, 0], [0, 1, 1]], "y": [2, 6], "fit_intercept": False}, [2, 3, 3], 0, 2),
        ({"x": [0, 0], "y": [2, 6], "fit_intercept": False}, [0], 0, 0),
        ({"x": [0, 1, 2], "y": [0, 0, 3], "weights": [1, 1, 4]}, [12 / 7], -4 / 7, 2),
        ({"x": [1, 2, 3, 4], "y": [3, None, 7, 9]}, [2], 1, 2),
        ({"x": [2], "y": [6]}, [0], 6, 1),
        ({"x": [2], "y": [6], "fit_intercept": False}, [3], 0, 1),
        ({"x": [1, 3], "y": [2, 8]}, [3], -1, 2),
        ({"x": [-1, 0, 1], "y": [101, 103, 105], "l2": 1}, [0.8], 103, 2),
        ({"x": [1e-300, 2e-300, 3e-300], "y": [2, 5, 3]}, [5e299], 7 / 3, 2),
        ({"x": [1e300, 2e300, 3e300], "y": [2e300, 5e300, 3e300]}, [0.5], 7e300 / 3, 2),
    ],
)
def test_right_answer(api, request_, coefficients, intercept, rank):
    result = api.fit(**request_)
    unique = rank == len(coefficients) + request_.get("fit_intercept", True)
    for solution, error in ((result["exact"], 1e-14), (result, 1e-11)):
        assert solution["coefficients"] == approx(coefficients, rel=error, abs=1e-20)
        assert solution["intercept"] == approx(intercept, rel=error, abs=1e-20)
    assert (result["stop_reason"], result["comparison"]["agrees"]) == ("converged", True)
    assert (result["exact"]["rank"], result["exact"]["unique"], result["usable"]) == (
        rank,
        unique,
        unique,
    )
    assert ("rank_deficient" in codes(result)) is not unique


def test_least_norm_is_in_the_descents_coordinates(api):
    result = api.fit(x=[2], y=[6], standardize=False)
    for solution in (result, result["exact"]):
        assert (*solution["coefficients"], solution["intercept"]) == approx((12 / 5, 6 / 5))


def test_a_copy_rounded_by_its_offset_adds_no_rank(api):
    x, y = noisy(50)
    result = api.fit(x=np.column_stack([x, x + 1e9]).tolist(), y=y.tolist())
    assert (result["exact"]["rank"], result["comparison"]["agrees"]) == (2, True)
    assert sum(result["exact"]["coefficients"]) == approx(np.polyfit(x[:, 0], y, 1)[0], rel=1e-6)


def test_an_offset_in_y_does_not_hide_a_wrong_slope(api):
    start = {"initial_coefficients": [1.5], "initial_intercept": 1e12 - 1}
    result = api.fit(x=[1, 2, 3], y=[1e12, 1e12 + 4, 1e12 + 2], **start, max_iterations=0)
    assert (result["usable"], result["comparison"]["coefficient_error"]) == (False, approx(0.25))


def test_undefined_statistics_are_null(api):
    assert api.fit(x=[1, 2, 4], y=[0.1, 0.1, 0.1])["statistics"]["r_squared"] is None
    for result in (api.fit(x=[1, 3], y=[2, 8]), api.fit(**dataset(9), l2=1)):
        assert {result["statistics"]["coefficients"][0][name] for name in TESTS} == {None}
        assert result["statistics"]["f_p_value"] is None


def test_missing_values_are_counted_and_zero_weights_are_absent(api):
    result = api.fit(x=[1, 2, 3, 4, None, 6], y=[3, None, 7, 9, 1, 99], weights=[1, 1, 1, 1, 0, 0])
    assert (result["rows"], result["rows_dropped"], codes(result)) == (3, 1, ["rows_dropped"])
    assert result["exact"]["coefficients"] == [2]


def test_step_too_large(api):
    result = api.fit(x=[100, 200, 300, 400], y=[3, 5, 7, 9], learning_rate=0.01)
    assert (result["stop_reason"], result["exact"]["coefficients"]) == ("diverged", [0.02])
    assert result["descent"]["max_stable_learning_rate"] == approx(1.333e-5, rel=1e-3)


def test_a_flat_loss_is_not_convergence(api):
    result = api.fit(x=[2020, 2021, 2022, 2023], y=[9, 7, 5, 3], learning_rate=1e-7)
    assert (result["stop_reason"], result["usable"]) == ("max_iterations", False)
    assert (result["exact"]["coefficients"], result["exact"]["intercept"]) == ([-2], 4049)
    assert codes(result) == ["not_converged", "ill_conditioned"]


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_a_coefficient_beyond_float64_fails_the_job(api, scale):
    job = api.run(x=[scale, 2 * scale], y=[1 / scale, 3 / scale])
    assert (job["status"], job["error"]["code"], job["result"]) == ("failed", "out_of_range", None)


def test_a_curve_under_a_line_is_warned_of(api):
    x = np.arange(50.0)
    assert codes(api.fit(x=x.tolist(), y=(x**2).tolist())) == ["autocorrelated_residuals"]
    assert codes(api.fit(x=x.tolist(), y=(0.1 * x).tolist())) == []


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_statistics_equal_statsmodels(api, fit_intercept, weighted):
    x, y = noisy(600, 3)
    weights = np.linspace(0.5, 7, 600) if weighted else np.ones(600)
    sent = {"weights": weights.tolist()} if weighted else {}
    found = api.fit(**dataset(600, 3), **sent, fit_intercept=fit_intercept, confidence=0.9)[
        "statistics"
    ]
    other = sm.WLS(y, sm.add_constant(x, prepend=False) if fit_intercept else x, weights).fit()
    tests = found["coefficients"] + [found["intercept"]] * fit_intercept
    expected = np.column_stack([other.bse, other.tvalues, other.pvalues, other.conf_int(0.1)])
    assert np.array([[test[name] for name in TESTS] for test in tests]) == approx(
        expected, rel=1e-9, abs=0
    )
    for name, value in {
        "r_squared": other.rsquared,
        "adjusted_r_squared": other.rsquared_adj,
        "residual_sd": other.scale**0.5,
        "degrees_of_freedom": other.df_resid,
        "f_statistic": other.fvalue,
        "f_p_value": other.f_pvalue,
        "durbin_watson": durbin_watson(other.wresid),
        "max_abs_residual": abs(other.resid).max(),
    }.items():
        assert found[name] == approx(value, rel=1e-9, abs=0), name
