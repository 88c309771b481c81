"""Following the advice of `not_converged` makes a fit converge."""

import re

import numpy as np
import pytest

from pente.options import FIXED_STEP_METHODS
from tests import kernels


def off_centre(seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(49, 10, 100)
    return x, 1.3 * x + 8 + random.normal(0, 10, 100)


def advice(x, y, **options):
    return kernels.fit(x, y, **options)[0]["warnings"][0]["message"]


def number_after(words, message):
    return float(re.search(rf"{words} ([\d,.e-]*\d)", message)[1].replace(",", ""))


def converges(x, y, **options):
    return kernels.fit(x, y, **options)[0]["stop_reason"] == "converged"


def test_a_tiny_rate_is_told_the_best_one(api):
    x, y = off_centre()
    request = {"x": x.tolist(), "y": y.tolist()}
    message = api.fit(**request, learning_rate=1e-13)["warnings"][0]["message"]
    assert "Use a larger learning_rate" in message and "Raise max_iterations" not in message
    assert "x is not centred" in message and "Set standardize to true" in message
    rate, steps = number_after("best is about", message), number_after("needs about", message)
    assert api.fit(**request, learning_rate=rate, max_iterations=int(steps))["usable"]


@pytest.mark.parametrize("more", [{}, {"l2": 1}, {"l1": 3}, {"bounds": ["* <= 1"]}], ids=str)
@pytest.mark.parametrize("method", FIXED_STEP_METHODS)
def test_the_steps_that_are_said_to_be_needed_are_enough(method, more):
    for seed in range(6):
        x, y = off_centre(seed)
        x -= 8 * seed
        asked = {"method": method, "standardize": False, **more}
        asked["learning_rate"] = (0.5, 0.2, 0.04)[seed % 3] / np.mean(x**2)
        message = advice(x, y, **asked, max_iterations=3)
        assert converges(x, y, **asked, max_iterations=int(number_after("It needs about", message)))


def test_centred_x_is_not_blamed():
    x, y = off_centre()
    asked = {"method": "gradient_descent", "standardize": False, "max_iterations": 5}
    message = advice(100 * (x - x.mean()), y, **asked)
    assert "Set standardize to true" in message and "not centred" not in message
