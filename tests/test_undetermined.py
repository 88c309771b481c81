"""What the data does not determine is named, and what it does keeps its statistics."""

import io
import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests import kernels
from tests.oracle import estimate_exactly, plain_descent, solve_exactly
from tests.samples import codes, noisy

TWINS = {"x": [[1, 1], [2, 2], [3, 3], [4, 4]], "y": [3, 5, 8, 9]}


def test_a_prediction_is_null_unless_the_data_determines_it(client):
    job, alone = client.fit(**TWINS), client.fit([1, 2, 3, 4], TWINS["y"])
    assert job["result"]["exact"]["undetermined"] == ["x1", "x2"]
    expected = client.predict(alone, [2])
    for solution in ("exact", "descent"):
        found = client.predict(job, [[1, 4], [2, 2]], solution)
        assert found["predictions"] == [None, approx(expected["predictions"][0])]
        assert (found["errors"], found["extrapolated"]) == (["undetermined", None], [True, False])
        for name in ("confidence_intervals", "prediction_intervals"):
            assert found[name] == [[None, None], approx(expected[name][0])]


def test_a_constant_column_leaves_the_other_standard_errors(api):
    x, y = noisy(30)
    rows = np.column_stack([x, np.full(30, 0.1)]).tolist()
    job = api.run(x=rows, y=y.tolist(), feature_names=["price", "promo"])
    result, other = job["result"], sm.OLS(y, sm.add_constant(x)).fit()
    price, promo = result["statistics"]["coefficients"]
    assert (result["usable"], result["exact"]["undetermined"]) == (False, ["promo", "intercept"])
    expected = [other.bse[1], other.tvalues[1], other.pvalues[1], *other.conf_int()[1]]
    assert list(price.values()) == approx([*expected, 1], rel=1e-9)
    assert set(promo.values()) == set(result["statistics"]["intercept"].values()) == {None}
    [warning] = result["warnings"]
    assert '"promo", "intercept"' in warning["message"] and "l2" not in warning["message"]
    table = api.get(f"/v1/jobs/{job['id']}/results", format="parquet").body
    assert pl.read_parquet(io.BytesIO(table))["undetermined"].to_list() == ["promo, intercept"]


def test_a_unique_fit_has_nothing_undetermined(api):
    assert api.fit(x=[1, 2, 3], y=[2, 5, 3])["exact"]["undetermined"] == []


@settings(max_examples=400)
@given(st.integers(0, 2**32))
def test_dependent_columns_against_exact_fractions(seed):
    random = np.random.default_rng(seed)
    rows, features = random.choice([2, 4, 9, 30]), random.integers(2, 6)
    x = random.integers(-50, 50, (rows, features)) + random.choice([0, 0, 1e6], features)
    for j in random.choice(features, random.integers(1, 3), replace=False):
        mix = random.integers(-2, 3, features) * (random.random(features) < 0.4)
        x[:, j] = x @ np.where(np.arange(features) == j, 0, mix) + random.choice([0, 0, 5])
    request = {
        "x": (x * 2.0 ** random.integers(-40, 40, features)).tolist(),
        "y": random.normal(size=rows).tolist(),
        "fit_intercept": bool(random.integers(4)),
    }
    result, summary = kernels.fit(**request)
    assert (result["stop_reason"], summary["relabelled"]) == ("converged", False)
    names, exact = [*result["feature_names"], "intercept"], result["exact"]
    tests = [*result["statistics"]["coefficients"], result["statistics"]["intercept"]]
    found = zip(names, [*exact["coefficients"], exact["intercept"]], tests, strict=True)
    for (name, value, test), truth in zip(found, estimate_exactly(**request), strict=False):
        assert (name in exact["undetermined"]) == (truth is None)
        if truth is None:
            assert math.isnan(test["standard_error"])
        elif truth[1]:
            assert (Fraction(value) - truth[0]) ** 2 <= truth[1] / 10**8
            assert test["standard_error"] == approx(math.sqrt(truth[1]), rel=1e-4)


@pytest.mark.parametrize("degree", [2, 3, 6])
@pytest.mark.parametrize(("start", "step"), [(20_000, 1 / 24), (1.7e9, 3600), (1.7e15, 7)])
def test_a_polynomial_in_time_fits_as_well_as_one_in_small_numbers(client, start, step, degree):
    steps, y = np.arange(13.0), noisy(13)[1]
    times = start + step * steps
    job, small = (client.fit(x, y, degree=degree) for x in (times, steps))
    result = job["result"]
    assert result["usable"] and not {"rank_deficient", "ill_conditioned"} & set(codes(result))
    truths = estimate_exactly(times, y.tolist(), degree=degree)
    tests = [*result["statistics"]["coefficients"], result["statistics"]["intercept"]]
    values = [float(value) for value, _ in truths]
    assert [*result["exact"]["coefficients"], result["exact"]["intercept"]] == approx(values, 1e-14)
    assert [*result["coefficients"], result["intercept"]] == approx(values, rel=1e-11)
    errors = [math.sqrt(variance) for _, variance in truths]
    assert [test["standard_error"] for test in tests] == approx(errors, rel=1e-11)
    found, expected = client.predict(job, times[5:6]), client.predict(small, [5])
    assert found["prediction_intervals"][0] == approx(expected["prediction_intervals"][0], 1e-8)


def test_a_descent_in_the_users_units_is_on_plain_powers(api):
    x, y = np.linspace(2, 3, 9), noisy(9)[1]
    start = {"initial_coefficients": [1, -2, 0.5], "initial_intercept": 3}
    request = {"degree": 3, "learning_rate": 1e-3, "max_iterations": 50, **start}
    result = api.fit(x=x.tolist(), y=y.tolist(), **request)
    powers = x[:, None] ** [1, 2, 3]
    path = plain_descent("gradient_descent", powers, y, 50, 1e-3, start=[1, -2, 0.5, 3])
    assert [*result["coefficients"], result["intercept"]] == approx(path[-1], rel=1e-10)
    design = np.column_stack([powers, np.ones(9)])
    extremes = 2 * np.linalg.svd(design)[1][[0, -1]] ** 2 / 9
    assert [result["descent"]["lambda_max"], result["descent"]["lambda_min"]] == approx(extremes)
    truth = [float(value) for value in solve_exactly(x, y.tolist(), degree=3)]
    assert result["exact"]["coefficients"] == approx(truth[:-1], rel=1e-14)
