"""A usable fit is right for its ordinary rows too, against an oracle in exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pente.model.records import OUT_OF_RANGE
from pente.options import METHODS
from tests import kernels
from tests.oracle import estimate_exactly
from tests.samples import codes, noisy

NETCDF_FILL = 9.96921e36


def with_wild_row(size):
    return {"x": [1, 2, 3, 4, size], "y": [12, 15, 13, 19, size]}


@pytest.mark.parametrize("size", [1e9, 1e15, 1e20])
def test_a_wild_row_leaves_the_intercept_right(api, size):
    result = api.fit(**with_wild_row(size))
    assert (result["usable"], codes(result)) == (True, ["outlier"])
    assert [result["intercept"], result["exact"]["intercept"]] == approx([12.25] * 2, abs=0.01)
    assert result["statistics"]["intercept"]["standard_error"] == approx(1.10868, rel=1e-5)
    assert "Row 5 (index 4)" in result["warnings"][0]["message"]


@pytest.mark.parametrize(
    "request_",
    [
        *map(with_wild_row, [NETCDF_FILL, -1e100, 1e300]),
        {"x": [1, 2, 3, NETCDF_FILL], "y": [0, 0, 0, NETCDF_FILL]},
        {"x": [1, 1e40, 2e40], "y": [5, 1e40, 2e40]},
        {"x": [1, 2, 3, 4, 5], "y": [12, 15, 13, 19, 20], "weights": [1e60, 1, 1, 1, 1e60]},
    ],
)
def test_what_the_arithmetic_cannot_resolve_is_not_usable_nor_perfect(api, request_):
    result = api.fit(**request_)
    assert (result["usable"], result["stop_reason"]) == (False, "stalled")
    assert "unresolved" in codes(result)
    assert result["exact"]["loss"] is result["statistics"]["residual_sd"] is None
    assert result["statistics"]["intercept"]["standard_error"] is None
    assert result["exact"]["intercept"] in (None, 10)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_agrees_by_the_wild_rows_measure_alone(api, method):
    result = api.fit(**with_wild_row(1e20), method=method)
    assert not result["usable"] or result["intercept"] == approx(12.25, abs=0.11)


@pytest.mark.parametrize("x", [np.arange(-1, 1, 0.1).tolist(), [1, 2, 3, 1e37], [-1, 0, 1]])
def test_a_fit_that_is_perfect_stays_so(api, x):
    result = api.fit(x=x, y=[2 * value for value in x])
    assert (result["usable"], result["exact"]["loss"], result["intercept"]) == (True, 0, 0)


def test_a_glitch_is_named(api):
    readings = [20.1, 19.8, 20.3, 20.0, 19.9, 20.2, 655.35, 20.1, 19.7, 20.4]
    [warning] = api.fit(x=list(range(10)), y=readings)["warnings"]
    assert warning["code"] == "outlier"
    assert warning["message"].startswith('Row 7 (index 6) has "y" = 655.35')


def test_a_row_within_range_but_far_from_the_fit_is_named(api):
    x = np.arange(100.0)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.1, 100)
    y[40] = 130
    [warning] = api.fit(x=x.tolist(), y=y.tolist())["warnings"]
    assert warning["message"].startswith('Row 41 (index 40) has "y" = 130, 49.')


@pytest.mark.parametrize("rows", [30, 300, 30_000])
@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("wild", [1, 3])
def test_wild_values_are_found_in_any_column_at_any_length(rows, column, wild):
    x, y = noisy(rows)
    {"x": x[:, 0], "y": y}[column][rows - wild - 5 : rows - 5] = -9999
    result, summary = kernels.fit(x, y)
    assert ("outlier" in codes(result), summary["outlier_row"]) == (True, rows - wild - 5)


def test_ordinary_data_has_no_outlier():
    random = np.random.default_rng(1)
    ordinary = [([1, 10, 100, 1000], [3, 21, 198, 2003]), ([0] * 50 + [1], random.normal(size=51))]
    ordinary += [
        noisy(rows, 1 + seed % 2, seed) for rows in (4, 5, 6, 9, 40) for seed in range(200)
    ]
    ordinary += [(np.arange(5000), random.normal(size=5000).cumsum()), noisy(50_000)]
    assert not any("outlier" in codes(kernels.fit(x, y)[0]) for x, y in ordinary)


def test_two_rows_have_no_degrees_of_freedom(api):
    assert codes(api.fit(x=[1, 3], y=[2, 8])) == ["no_degrees_of_freedom"]


@st.composite
def hard_problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, features = random.choice([3, 5, 8, 20]), random.integers(1, 4)
    x = (random.normal(size=(rows, features)) * 64).round() / 8 + random.choice([0, 0, 1e3, 1e9])
    if features > 1 and random.random() < 0.3:
        x[:, 1] = x[:, 0] * random.integers(-2, 3) + random.choice([0, 7])
    noise = random.choice([0, 1e-9, 1e-3, 1, 1, 1]) * random.normal(size=rows)
    y = x @ random.integers(-3, 4, features) + random.integers(-1, 2) * 12 + noise
    size = 10.0 ** random.choice([3, 6, 9, 12, 15, 18, 20, 22, 24, 27, 30, 37, 100, 300])
    for row in random.choice(rows, random.choice([0, 1, 1, 1, 2, rows - 2]), replace=False):
        wild = size * random.choice([1, 1, 1, -1, random.random()])
        x[row, random.random(features) < 0.6] = wild
        y[row] = wild if random.random() < 0.8 else y[row]
    request = {"x": x.tolist(), "y": y.tolist(), "fit_intercept": bool(random.random() < 0.8)}
    if random.random() < 0.3:
        reach = random.choice([4, 12, 20, 30, 60, 200])
        request["weights"] = (10.0 ** (reach * random.choice([0, 0, 0.5, 1], rows))).tolist()
    return request


def check(request):
    """Assert that whatever a default fit claims is true, and return the result."""
    result, summary = kernels.fit(**request)
    if summary["outcome"] == OUT_OF_RANGE:
        return result
    assert not summary["relabelled"]
    if not result["usable"]:
        assert result["warnings"]
        return result
    tests = [*result["statistics"]["coefficients"], result["statistics"]["intercept"]]
    found = [[*fit["coefficients"], fit["intercept"]] for fit in (result, result["exact"])]
    # A change in a coefficient that moves no row by 12 digits of the smallest y is no change.
    smallest_y = min((abs(Fraction(y)) for y in request["y"] if y), default=0)
    sizes = [*np.abs(request["x"]).max(axis=0).tolist(), 1]
    truths = estimate_exactly(**request)
    for (value, variance), size, test, *values in zip(truths, sizes, tests, *found, strict=False):
        invisible = (smallest_y / Fraction(size) / 10**12) ** 2
        error = test["standard_error"]
        if error > 0:
            assert abs(Fraction(error) ** 2 - variance) <= variance / 50
            allowed = max(variance / 100, (value / 2**52) ** 2)  # no float64 is nearer than that
        else:  # the fit is perfect
            assert variance <= invisible
            allowed = max((value / 10**6) ** 2, invisible)
        assert all((Fraction(estimate) - value) ** 2 <= allowed for estimate in values)
    return result


@settings(max_examples=1500)
@given(hard_problems())
def test_a_usable_fit_is_right(request_):
    check(request_)
