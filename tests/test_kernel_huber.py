"""Huber's objective in the numerics, against its optimality conditions and general solvers."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from pente.model import bounds
from pente.model.records import CONVERGED
from pente.results.inference import coefficient_tests
from tests import kernels
from tests.kernels import work
from worker.descent.run import run_slice

HUBER = {"objective": "huber", "standard_errors": "hc3"}


def objective(parameters, sigma, x, y, weights, threshold, l1=0, l2=0):
    slopes = parameters[: x.shape[1]]
    sizes = abs(y - x @ slopes - parameters[-1])
    inside = sigma + sizes**2 / sigma if sigma else 0 * sizes
    losses = np.where(
        sizes <= threshold * sigma, inside, sigma + threshold * (2 * sizes - threshold * sigma)
    )
    return np.average(losses, weights=weights) + l1 * abs(slopes).sum() + l2 * slopes @ slopes


def problem(seed):
    random = np.random.default_rng(seed)
    rows, features = random.choice([2, 4, 7, 12, 30, 200]), random.integers(1, 5)
    x = random.normal(size=(rows, features))
    x[:, -1] += random.choice([0, 1, 30]) * x[:, 0]
    x = x.round() if random.random() < 0.2 else x
    y = x @ random.integers(-3, 4, features) + random.choice([0, 0.1, 1]) * random.normal(size=rows)
    y += (random.random(rows) < random.choice([0, 0.1, 0.3])) * random.choice([5, 1000])
    request = {"x": x, "y": y, "fit_intercept": bool(random.random() < 0.85), **HUBER}
    request["huber_threshold"] = random.choice([1.35, 1.35, 1.05, 3])
    extras = {"l1": 0.1, "l2": 0.05, "bounds": ["* >= 0"], "weights": random.uniform(0.1, 5, rows)}
    return request | {name: value for name, value in extras.items() if random.random() < 0.2}


def check(request):
    """The objective is convex, so a point that no nearby one beats is the minimum."""
    result, summary = kernels.fit(**request)
    assert (result["stop_reason"], result["comparison"]["agrees"]) == ("converged", True)
    x, exact, has_intercept = request["x"], result["exact"], request["fit_intercept"]
    found = np.array([*exact["coefficients"], exact["intercept"], summary["scale"]])
    data = (x, request["y"], request.get("weights"), request["huber_threshold"])
    penalties = {name: request.get(name, 0) for name in ("l1", "l2")}
    limits = bounds.limits(request.get("bounds", []), result["feature_names"], has_intercept)
    limits = np.array([*limits[:-1], limits[-1] if has_intercept else [0, 0], [0, np.inf]])

    def value(point):
        return objective(point[:-1], point[-1], *data, **penalties)

    best, size = value(found), 1e-12 * (1 + abs(request["y"]).max())
    assert exact["loss"] == approx(best, rel=1e-9, abs=size)
    assert (np.clip(found, *limits.T) == found).all()
    start = np.clip(found + 0.01, *limits.T)
    assert best <= minimize(value, start, method="SLSQP", bounds=limits, tol=1e-14).fun + size
    moves = (
        np.random.default_rng(0).normal(size=(30, len(found)))
        * np.geomspace(1e-7, 0.1, 30)[:, None]
    )
    assert all(best <= value(np.clip(found + move, *limits.T)) + size for move in moves)
    return result


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_the_exact_solution_is_the_minimum_and_the_descent_finds_it(first):
    for seed in range(first, first + 50):
        check(problem(seed))


@pytest.mark.parametrize("glitch", [655.35, -9999, 9.96921e36, 1e300])
def test_a_glitch_leaves_the_slope_with_timestamps_as_x(glitch):
    seconds = 60.0 * np.arange(50)
    readings = 20 + 1e-3 * seconds + np.random.default_rng(0).normal(0, 0.05, 50)
    readings[31] = glitch
    result, _ = kernels.fit(1.7e9 + seconds, readings, **HUBER)
    readings[31] = 30 * np.sign(glitch)  # how far off an outlier is changes nothing
    milder, _ = kernels.fit(seconds, readings, **HUBER)
    [test] = result["statistics"]["coefficients"]
    assert result["usable"] and test["standard_error"] < 2e-5
    assert result["coefficients"] == approx([1e-3], abs=3 * test["standard_error"])
    assert result["exact"]["coefficients"] == approx(milder["exact"]["coefficients"], rel=1e-12)


@pytest.mark.parametrize(("slope", "intercept"), [(2, 1), (3, 0), (0.1, 0.3), (0, 0)])
def test_rows_on_a_line_but_for_one_give_that_line(slope, intercept):
    x = np.arange(10.0)
    y = slope * x + intercept + 50 * (x == 6)
    result, summary = kernels.fit(x, y, **HUBER)
    for fit in (result, result["exact"]):
        assert [*fit["coefficients"], fit["intercept"]] == approx([slope, intercept], 1e-14, 1e-100)
    assert (result["usable"], summary["scale"], summary["outliers"]) == (True, 0, 1)


@pytest.mark.parametrize(
    ("noise", "rows"), [("normal", 50), ("glitches", 50), ("glitches", 400), ("uneven", 400)]
)
def test_intervals_cover(rows, noise):
    random, trials = np.random.default_rng(5), 2000
    x, errors = random.normal(size=(trials * rows, 2)), random.normal(size=trials * rows)
    errors *= {
        "normal": 1,
        "glitches": 1 + 29 * (random.random(len(x)) < 0.1),
        "uneven": abs(x[:, 0]) + 0.3,
    }[noise]
    offsets = list(range(0, len(x) + 1, rows))
    results = run_slice(work(x, x @ [1, -2] + 3 + errors, offsets, **HUBER)).results
    assert results["summary"]["usable"].all()
    tests = coefficient_tests(results, 0.95)
    coverage = ((tests[:, :, 3] <= [1, -2, 3]) & (tests[:, :, 4] >= [1, -2, 3])).mean(axis=0)
    assert ((coverage >= 0.93) & (coverage <= 0.97)).all(), coverage


@pytest.mark.parametrize("more", [{}, {"l1": 0.02}, {"bounds": ["x1 <= 1.9"]}], ids=str)
@pytest.mark.parametrize("has_every_level", [False, True])
def test_small_levels_and_dependent_columns_make_the_minimum_flat(has_every_level, more):
    """A level whose only two rows are outliers, one to each side, can lie anywhere between them."""
    for seed in range(150):
        random = np.random.default_rng(seed)
        levels, x = np.append([12, 12], random.integers(0, 12, 58)), random.normal(size=60)
        y = 2 * x + random.normal(size=13)[levels] + random.normal(0, 0.3, 60)
        y[:2] += 5, -5
        dummies = levels[:, None] == np.unique(levels)[1 - has_every_level :]
        result, _ = kernels.fit(np.column_stack([x, dummies]), y, **HUBER, **more)
        assert (result["stop_reason"], result["comparison"]["agrees"]) == ("converged", True)
        if "l1" not in more:
            undetermined = result["exact"]["undetermined"]
            assert result["feature_names"][-1] in undetermined and "x1" not in undetermined


@pytest.mark.parametrize(
    "more", [{}, {"l1": 0.02, "penalty_units": "sd"}, {"bounds": ["* <= 0"], "l2": 0.01}], ids=str
)
def test_the_search_does_not_jam_where_most_rows_can_be_fitted_exactly(more):
    random, rows, datasets = np.random.default_rng(0), 15, 400
    price = random.uniform(1, 9, rows * datasets).round(1)
    months = random.integers(0, 12, len(price))[:, None] == np.arange(1, 12)
    stores = random.integers(0, 3, len(price))[:, None] == np.arange(1, 3)
    y = np.log(np.ceil(50 * price**-1.3 * random.lognormal(0, 0.3, len(price))))
    x, offsets = np.column_stack([np.log(price), months, stores]), range(0, len(y) + 1, rows)
    summaries = run_slice(work(x, y, list(offsets), **HUBER, **more)).results["summary"]
    assert (summaries["stop_reason"] == CONVERGED).all() and summaries["agrees"].all()
    assert (summaries["scale"] == 0).any()
