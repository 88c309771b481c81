"""Huber's objective through a real server, beside scikit-learn's."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import HuberRegressor

from tests.samples import codes, noisy
from tests.test_kernel_huber import objective


@pytest.mark.parametrize("seed", range(4))
def test_the_objective_is_never_above_huber_regressors(api, seed):
    x, y = noisy(300, 4, seed)
    y[::9] += 30
    weights = np.random.default_rng(seed).uniform(0.5, 2, 300) if seed % 2 else np.ones(300)
    peer = HuberRegressor(alpha=0, tol=1e-10, max_iter=10_000).fit(x, y, weights)
    result = api.fit(x=x.tolist(), y=y.tolist(), weights=weights.tolist(), objective="huber")
    statistics = result["statistics"]
    theirs = objective(np.append(peer.coef_, peer.intercept_), peer.scale_, x, y, weights, 1.35)
    assert result["exact"]["loss"] <= theirs * (1 + 1e-15)
    assert result["usable"] and result["coefficients"] == approx(peer.coef_, abs=1e-4)
    assert statistics["scale"] == approx(peer.scale_, rel=1e-3)
    assert statistics["outliers"] == peer.outliers_.sum() and type(statistics["outliers"]) is int
    assert statistics["standard_errors"] == "hc3"


@pytest.mark.parametrize("glitch", [655.35, 1e300])
def test_the_outlier_warning_leads_to_a_fit_that_survives_the_glitch(api, glitch):
    readings = 20 + 0.5 * np.arange(48) / 24 + np.random.default_rng(1).normal(0, 0.02, 48)
    readings[40] = glitch
    times = np.datetime64("2024-03-01T00:00") + np.arange(48) * np.timedelta64(1, "h")
    table = {"data": {"at": times.astype(str).tolist(), "reading": readings.tolist()}}
    [warning] = api.fit(**table, formula="reading ~ at")["warnings"]
    assert warning["code"] == "outlier" and "`objective=huber`" in warning["message"]
    job = api.run(**table, formula="reading ~ at", objective="huber")
    assert (job["result"]["usable"], codes(job["result"])) == (True, [])
    assert job["result"]["coefficients"] == approx([0.5], abs=0.02)
    asked = {"data": {"at": ["2024-03-02T00:00"]}}
    [row] = api.call("POST", f"/v1/jobs/{job['id']}/predict", asked).json["items"]
    assert row["confidence_lower"] < row["prediction"] < row["confidence_upper"]
    assert (row["confidence_lower"], row["confidence_upper"]) == approx((20.5, 20.5), abs=0.02)


def test_a_scale_of_zero_is_said(api):
    result = api.fit(x=list(range(8)), y=[1, 3, 5, 70, 9, 11, 13, 15], objective="huber")
    assert (result["coefficients"], result["intercept"]) == (approx([2]), approx(1))
    assert (result["statistics"]["scale"], codes(result)) == (0, ["zero_scale"])
    assert "all but 1 row" in result["warnings"][0]["message"]
