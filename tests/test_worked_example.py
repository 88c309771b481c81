"""The points (1, 2), (2, 5), (3, 3), whose every figure can be worked by hand."""

import math

from pytest import approx

from tests.samples import POINTS, codes

LAMBDA_MAX = (17 + math.sqrt(265)) / 3


def close(value):
    return approx(value, rel=1e-13)


def test_default_fit_is_the_exact_solution(api):
    result = api.fit(**POINTS)
    for solution in (result, result["exact"]):
        assert solution["coefficients"] == close([1 / 2])
        assert (solution["intercept"], solution["loss"]) == close((7 / 3, 25 / 18))
    assert (result["stop_reason"], result["usable"], result["warnings"]) == ("converged", True, [])
    assert result["descent"]["method"] == "conjugate_gradient"


def test_start(api):
    result = api.fit(**POINTS, learning_rate=0.05, max_iterations=0)
    assert (result["coefficients"], result["intercept"], result["iterations"]) == ([0], 0, 0)
    assert (result["loss"], result["gradient_norm"]) == close((38 / 3, math.hypot(14, 20 / 3)))


def test_one_step(api):
    job = api.run(**POINTS, learning_rate=0.05, max_iterations=1)
    result = job["result"]
    assert (*result["coefficients"], result["intercept"]) == close((7 / 10, 1 / 3))
    assert result["loss"] == job["progress"]["loss"] == close(1789 / 450)
    assert result["gradient_norm"] == approx(6.918, abs=1e-3)
    assert (result["stop_reason"], result["usable"]) == ("max_iterations", False)
    assert codes(result) == ["not_converged"]
    descent, lambda_min = result["descent"], 34 / 3 - LAMBDA_MAX
    assert (descent["lambda_max"], descent["lambda_min"]) == close((LAMBDA_MAX, lambda_min))
    assert descent["max_stable_learning_rate"] == close(2 / LAMBDA_MAX)
    assert descent["condition_number"] == close(LAMBDA_MAX / lambda_min)
    deviation = math.sqrt(14 / 9)
    assert result["comparison"] == {
        "agrees": False,
        "coefficient_error": close(0.2 * math.sqrt(2 / 3) / deviation),
        "prediction_error": close(math.sqrt(1789 / 450 - 25 / 18) / deviation),
        "loss_gap": close(1789 / 450 - 25 / 18),
    }
    statistics = result["statistics"]
    assert (statistics["r_squared"], statistics["durbin_watson"]) == close((3 / 28, 3))
    assert (statistics["residual_sd"], statistics["max_abs_residual"]) == close((5 / 6**0.5, 5 / 3))
    assert statistics["coefficients"][0]["standard_error"] == close(5 / 12**0.5)


def test_one_sequential_step(api):
    result = api.fit(**POINTS, method="sequential", learning_rate=0.05, max_iterations=1)
    assert (*result["coefficients"], result["intercept"]) == close((7 / 10, 29 / 150))
    assert result["descent"]["max_stable_learning_rate"] == close(3 / 14)


def test_either_side_of_the_stable_bound(api):
    below, above = (api.fit(**POINTS, learning_rate=rate) for rate in (0.18, 0.181))
    assert (below["stop_reason"], below["usable"]) == ("converged", True)
    assert (above["stop_reason"], above["coefficients"], above["intercept"]) == (
        "diverged",
        None,
        None,
    )
    assert "0.180295" in above["warnings"][codes(above).index("unstable_learning_rate")]["message"]


def test_a_step_at_the_bound_never_converges(api):
    result = api.fit(**POINTS, learning_rate=2 / LAMBDA_MAX, max_iterations=1_000_000)
    assert (result["stop_reason"], result["usable"]) == ("max_iterations", False)
    assert "unstable_learning_rate" in codes(result)


def test_momentum_has_its_own_bound(api):
    options = {**POINTS, "method": "momentum", "momentum": 0.6}
    below, above = (
        api.fit(**options, learning_rate=f * 3.2 / 2.2 / LAMBDA_MAX) for f in (0.99, 1.01)
    )
    assert below["descent"]["max_stable_learning_rate"] == close(3.2 / 2.2 / LAMBDA_MAX)
    assert (below["stop_reason"], above["stop_reason"]) == ("converged", "diverged")


def test_sequential_steps_are_stable_where_whole_ones_are_not(api):
    assert api.fit(**POINTS, method="sequential", learning_rate=0.99 * 3 / 14)["usable"]
