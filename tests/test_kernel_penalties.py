"""The lasso and bounds in the numerics, against their optimality conditions in exact fractions."""

import numpy as np
import pytest
from pytest import approx

from pente.model import bounds
from pente.options import FIXED_STEP_METHODS
from tests import kernels
from tests.kernels import in_many_slices, outcome, shared_out, work
from tests.oracle import solve_with_kinks
from tests.samples import noisy
from worker.descent import run
from worker.descent.run import run_slice


def problem(seed):
    """Any scale and offset, with correlated columns, and often more features than rows."""
    random = np.random.default_rng(seed)
    rows, features = random.choice([2, 3, 5, 12, 30]), random.integers(1, 8)
    x = random.normal(size=(rows, features))
    for j in range(1, features):
        x[:, j] = x[:, j - 1] * random.integers(-1, 2) + random.choice([1, 1, 0.1, 1e-5]) * x[:, j]
    y = x @ (random.normal(size=features) * (random.random(features) < 0.7))
    y += random.choice([0, 0.01, 1]) * random.normal(size=rows)
    fit_intercept = bool(random.random() < 0.8)
    size, y_size = 10.0 ** random.choice([-60, -6, 0, 0, 0, 5, 60], 2)
    scales = size * 10.0 ** random.uniform(-2, 2, features)
    x = (x + random.choice([0, 0, 1e3, 1e9], features) * fit_intercept) * scales
    y = (y + random.choice([0, 0, 1e6]) * fit_intercept) * y_size
    request = {"x": x.tolist(), "y": y.tolist(), "fit_intercept": fit_intercept}
    kind = random.integers(3)
    if kind != 0:
        request["l1"] = size * y_size * 10 ** random.uniform(-5, 0.5)
    if kind != 1:
        limits = random.choice([0, 0, 0.3, -0.3], features) * y_size / scales
        relations = random.choice([">=", ">=", "<=", ""], features)
        named = zip(relations, limits.tolist(), strict=True)
        request["bounds"] = [f"x{j + 1} {how} {at!r}" for j, (how, at) in enumerate(named) if how]
        request["bounds"] += ["intercept >= 0"] * bool(
            fit_intercept and abs(x / scales).max() < 1e6 and random.random() < 0.2
        )
    if random.random() < 0.2:
        request["l2"] = size**2 * 10 ** random.uniform(-6, 1)
    if random.random() < 0.3:
        request["weights"] = (10 ** random.uniform(-2, 2, rows)).tolist()
    return request


def check(request):
    result, _ = kernels.fit(**request)
    x, y = np.array(request["x"]), np.array(request["y"])
    assert (result["stop_reason"], result["comparison"]["agrees"]) == ("converged", True)
    if not result["exact"]["unique"]:
        return result
    exact, has_intercept = result["exact"], request["fit_intercept"]
    found = exact["coefficients"] + [exact["intercept"]] * has_intercept
    limits = bounds.limits(request.get("bounds", []), result["feature_names"], has_intercept)
    data = {name: value for name, value in request.items() if name != "bounds"}
    truth = solve_with_kinks(found, limits, **data)
    assert truth is not None, "no point with these kinks and signs is optimal"
    spreads = (x - x[0]).std(axis=0) if has_intercept else np.abs(x).max(axis=0)
    slopes = np.array([float(value) for value in truth[: x.shape[1]]])
    size = max(np.linalg.norm(slopes * spreads), (y - y[0]).std())
    for solution, error in ((exact, 1e-11), (result, 1e-6)):
        assert np.linalg.norm((solution["coefficients"] - slopes) * spreads) <= error * size
    return result


@pytest.mark.parametrize("first", range(0, 600, 50))
def test_the_exact_solution_is_optimal_and_the_descent_finds_it(first):
    for seed in range(first, first + 50):
        check(problem(seed))


@pytest.mark.parametrize("method", FIXED_STEP_METHODS)
def test_fixed_steps_are_proximal(method):
    (x, y), l1, rate, momentum = noisy(40, 4), 3.0, 0.002, 0.8
    options = {"method": method, "learning_rate": rate, "standardize": False, "l1": l1}
    options |= {"bounds": ["x1 <= 0.1", "x4 >= 0"], "max_iterations": 150}
    options |= {"momentum": momentum} if method == "momentum" else {}
    history = run_slice(work(x, y, **options)).history
    design, lasso = np.column_stack([x, np.ones(40)]), np.array([l1] * 4 + [0])
    lowest, highest = [-np.inf] * 3 + [0, -np.inf], [0.1] + [np.inf] * 4

    def step(at):
        moved = at + rate * 2 * design.T @ (y - design @ at) / 40
        return np.clip(np.sign(moved) * np.maximum(abs(moved) - rate * lasso, 0), lowest, highest)

    theta = previous = np.zeros(5)
    for row in history:
        assert row[3:] == approx(theta, rel=1e-9, abs=1e-13)
        assert row[1] == approx(np.mean((y - design @ theta) ** 2) + lasso @ abs(theta), rel=1e-10)
        if method == "sequential":
            for j in range(5):
                theta[j] = step(theta)[j]
        else:
            theta, previous = (
                step(theta + (method == "momentum") * momentum * (theta - previous)),
                theta,
            )
    assert len(history) == 151


@pytest.mark.parametrize("method", FIXED_STEP_METHODS)
@pytest.mark.parametrize("more", [{"l1": 9}, {"bounds": ["* >= 0"]}, {"l1": 9, "l2": 0.5}])
def test_every_proximal_method_converges_with_exact_zeros(method, more):
    result, _ = kernels.fit(*noisy(60, 8), method=method, **more)
    assert (result["stop_reason"], result["usable"]) == ("converged", True)
    zeros = [value == 0 for value in result["exact"]["coefficients"]]
    assert any(zeros) and [value == 0 for value in result["coefficients"]] == zeros


@pytest.mark.parametrize(
    "options",
    [
        {"l1": 0.5, "bounds": ["x2 >= 1"]},
        {"l1": "auto", "penalty_units": "sd"},
        {"l2": "auto", "folds": 3},
        {"objective": "huber", "standard_errors": "hc3", "holdout": 0.1},
        {"objective": "huber", "l1": 0.1, "l2": 0.1},
    ],
    ids=str,
)
def test_the_same_bits_however_the_work_is_cut(monkeypatch, options):
    x, y = noisy(300_000, 6)
    y[::50] += 40
    assert outcome(*shared_out(work(x, y, **options))) == outcome(run_slice(work(x, y, **options)))
    x, y = x[:700], y[:700]
    x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]
    whole = run_slice(work(x, y, **options))
    batched = run_slice(work(np.vstack([x[:90], x]), [*y[:90], *y], [0, 90, 790], **options))
    assert batched.results[1:].tobytes() == whole.results.tobytes()
    monkeypatch.setattr(run, "_BUDGET", 4000)
    assert outcome(*in_many_slices(work(x, y, block_rows=256, **options))) == outcome(whole)
    assert whole.results["summary"]["usable"].all()


@pytest.mark.parametrize("seed", range(12))
def test_each_penaltys_held_out_error_is_that_of_fitting_the_other_folds(seed):
    """Most of them are read off a straight stretch of the path, and not solved for."""
    random, folds = np.random.default_rng(seed), 3
    x = random.normal(size=(30, 6)) + random.normal(size=(30, 1)) * [0, 3, 1000][seed % 3]
    y = x @ (random.normal(size=6) * [1, 1, 0, 1, 0, 1]) + random.normal(size=30)
    bounds = [[], ["* >= 0"], ["* >= -0.5", "* <= 0.3"], ["x1 >= 0.2"]][seed % 4] or None
    asked = {"l2": 0.1 * (seed > 7), "bounds": bounds, "penalty_units": "data"}
    path = run_slice(work(x, y, l1="auto", folds=folds, **asked)).models["path"][0]
    for penalty, error in path[:, :2].tolist():
        errors = []
        for fold in range(folds):
            is_held = np.arange(30) % folds == fold
            exact = kernels.fit(x[~is_held], y[~is_held], l1=penalty, **asked)[0]["exact"]
            fitted = x[is_held] @ exact["coefficients"] + exact["intercept"]
            errors.append(np.mean((fitted - y[is_held]) ** 2))
        assert error == approx(np.mean(errors), rel=1e-8)
