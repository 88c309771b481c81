"""The methods' iterates, the stop reasons, and the options that shape a descent."""

import numpy as np
import pytest
from pytest import approx

from pente.options import METHODS
from tests.oracle import plain_descent
from tests.samples import ENDLESS, POINTS, codes, dataset, noisy


def path_of(api, job):
    items = api.get(f"/v1/jobs/{job['id']}/history").json["items"]
    return items, np.array([[*item["coefficients"], item["intercept"]] for item in items])


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("method", "steps", "rates"),
    [
        ("gradient_descent", 200, {"learning_rate": 0.002}),
        ("sequential", 200, {"learning_rate": 0.002}),
        ("momentum", 100, {"learning_rate": 0.002, "momentum": 0.8}),
        ("line_search", 6, {}),
        ("conjugate_gradient", 3, {}),
    ],
)
def test_iterates_equal_a_plain_loop(api, method, steps, rates, standardize):
    x, y = noisy(40, 4)
    job = api.run(
        **dataset(40, 4), method=method, max_iterations=steps, standardize=standardize, **rates
    )
    items, path = path_of(api, job)
    mean, spread = (x.mean(axis=0), x.std(axis=0)) if standardize else (np.zeros(4), 1)
    expected = plain_descent(method, (x - mean) / spread, y, steps, **rates)
    expected[:, :-1] /= spread
    expected[:, -1] -= expected[:, :-1] @ mean
    assert path == approx(expected, rel=1e-8, abs=1e-12)
    losses = [np.mean((y - x @ row[:-1] - row[-1]) ** 2) for row in expected]
    assert [item["loss"] for item in items] == approx(losses, rel=1e-9)


def test_ten_thousand_sequential_steps(api):
    job = api.run(**dataset(100), method="sequential", learning_rate=0.001, max_iterations=10_000)
    items, path = path_of(api, job)
    steps = [item["iteration"] for item in items]
    assert steps[:100] == list(range(100)) and steps[-1] == 10_000 and len(steps) <= 1000
    assert path == approx(plain_descent("sequential", *noisy(100), 10_000, 0.001)[steps], rel=1e-11)


def test_warm_start_is_in_the_users_units(api):
    start = {"initial_coefficients": [2, -1], "initial_intercept": 4}
    _, path = path_of(
        api, api.run(**dataset(20, 2), **start, learning_rate=0.001, max_iterations=5)
    )
    assert path == approx(
        plain_descent("gradient_descent", *noisy(20, 2), 5, 0.001, start=[2, -1, 4])
    )
    result = api.fit(**dataset(20, 2), **start, max_iterations=0)
    assert (result["coefficients"], result["intercept"]) == ([2, -1], 4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    "more", [{}, {"l2": 0.3}, {"fit_intercept": False}, {"degree": 2, "l2": 1}]
)
def test_every_method_converges_with_its_own_rates(api, method, standardize, more):
    result = api.fit(
        **dataset(30, 2), method=method, standardize=standardize, max_iterations=10**6, **more
    )
    assert (result["stop_reason"], result["usable"]) == ("converged", True)
    assert result["coefficients"] == approx(result["exact"]["coefficients"], rel=1e-5)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("rate", [0.001, 0.01])
def test_the_estimate_of_iterations_is_near(api, method, rate):
    result = api.fit(**dataset(50), method=method, learning_rate=rate)
    assert result["descent"]["estimated_iterations"] == approx(result["iterations"], rel=0.25)


def test_a_loose_tolerance_converges_without_agreeing(api):
    result = api.fit(**POINTS, learning_rate=0.05, tolerance=0.1)
    assert (result["stop_reason"], result["usable"]) == ("converged", False)
    assert 0.09 < result["gradient_norm"] <= 0.1
    assert codes(result) == ["not_converged"]


@pytest.mark.parametrize("method", METHODS)
def test_a_tolerance_beyond_float64_stalls(api, method):
    result = api.fit(**dataset(20, 2), method=method, tolerance=1e-30)
    assert (result["stop_reason"], result["usable"]) == ("stalled", True)


def test_a_step_too_small_to_move_stalls(api):
    start = {"initial_coefficients": [1], "initial_intercept": 1}
    assert api.fit(**POINTS, **start, learning_rate=1e-30)["stop_reason"] == "stalled"


def test_time_limit(api):
    result = api.fit(**ENDLESS, time_limit=0.1)
    assert (result["stop_reason"], result["usable"]) == ("time_limit", False)
    assert result["iterations"] > 0


def test_a_diverged_run_keeps_its_history(api):
    items, _ = path_of(api, api.run(**POINTS, learning_rate=1))
    assert items[-2]["loss"] <= 1e6 * 38 / 3 < items[-1]["loss"]
