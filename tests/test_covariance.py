"""The covariance of the coefficients."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

from tests.samples import POINTS, noisy


def covariance(api, job, **query):
    found = api.get(f"/v1/jobs/{job['id']}/covariance", **query).json
    return found["names"], np.array(found["matrix"], float)


@pytest.mark.parametrize("kind", ["classical", "hc3"])
@pytest.mark.parametrize(("degree", "fit_intercept"), [(1, True), (3, True), (2, False)])
def test_equal_to_statsmodels(api, client, kind, degree, fit_intercept):
    (x, y), weights = noisy(60, 2), np.linspace(1, 90, 60)
    x = x + [4, -3]
    options = {"degree": degree, "fit_intercept": fit_intercept, "standard_errors": kind}
    job = client.fit(x, 1000 * y, weights, **options)
    design = (x[:, :, None] ** np.arange(1, degree + 1)).reshape(60, -1)
    design = sm.add_constant(design, prepend=False) if fit_intercept else design
    other = sm.WLS(1000 * y, design, weights).fit(cov_type={"hc3": "HC3"}.get(kind, "nonrobust"))
    names, matrix = covariance(api, job)
    assert names == job["result"]["feature_names"] + ["intercept"] * fit_intercept
    assert matrix == approx(other.cov_params(), rel=1e-9)


@pytest.mark.parametrize(("start", "step"), [(1.7e9, 86400), (0, 1e-40), (0, 1e40)])
def test_its_diagonal_is_the_squared_standard_errors(api, client, start, step):
    job = client.fit(start + step * np.arange(30.0), noisy(30)[1], degree=3)
    tests = job["result"]["statistics"]
    errors = [test["standard_error"] for test in [*tests["coefficients"], tests["intercept"]]]
    assert np.sqrt(covariance(api, job)[1].diagonal()) == approx(errors, rel=1e-12, abs=0)


def test_what_has_no_standard_error_is_null(api, client):
    x, y = noisy(40, 2)
    _, matrix = covariance(api, client.fit(x[:, [0, 1, 1]], y))
    other = sm.OLS(y, sm.add_constant(x, prepend=False)).fit().cov_params()
    assert matrix[np.ix_([0, 3], [0, 3])] == approx(other[::2, ::2], rel=1e-9)
    assert np.isnan(matrix[1:3]).all() and np.isnan(matrix[:, 1:3]).all()
    assert np.isnan(covariance(api, client.fit(x, y, l2=1))[1]).all()


def test_a_batch_needs_a_key(api):
    job = api.run("/v1/batches", datasets=[{"x": [], "y": []}, POINTS])
    assert np.array_equal(covariance(api, job, key="1")[1], covariance(api, api.run(**POINTS))[1])
    queries = ({}, {"key": "0"}, {"key": "2"})
    statuses = [api.get(f"/v1/jobs/{job['id']}/covariance", **query).status for query in queries]
    assert statuses == [422, 409, 404]
