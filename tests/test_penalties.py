"""The lasso, the elastic net and bounds through a real server, beside scikit-learn and SciPy."""

import io

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.optimize import lsq_linear
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, LassoCV, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_score

from tests.samples import POINTS, codes, dataset

X, Y = load_diabetes(return_X_y=True, scaled=False)
DIABETES = {"x": X.tolist(), "y": Y.tolist()}
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
TIGHTEST = {"tol": 1e-15, "max_iter": 10**6}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_both_solutions(result, coefficients, intercept):
    assert (result["stop_reason"], result["usable"]) == ("converged", True)
    for found in (result, result["exact"]):
        assert found["coefficients"] == approx(list(coefficients), rel=1e-8, abs=0)
        assert found["intercept"] == approx(intercept, rel=1e-8)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("l1", "l2"), [(0.5, 0), (30, 0), (30, 2)])
def test_the_lasso_and_the_elastic_net_are_scikit_learns(api, l1, l2, weights):
    alpha = l1 / 2 + l2
    peer = ElasticNet(alpha=alpha, l1_ratio=l1 / (2 * alpha), **TIGHTEST).fit(X, Y, weights)
    result = api.fit(**DIABETES, l1=l1, l2=l2, weights=None if weights is None else list(weights))
    assert_both_solutions(result, peer.coef_, peer.intercept_)
    assert result["penalty"] == {"l1": l1, "l2": l2, "units": "data"}
    assert {test["standard_error"] for test in result["statistics"]["coefficients"]} == {None}


def test_a_penalty_in_sd_units_is_one_on_standardised_features(api):
    peer = ElasticNet(alpha=2, l1_ratio=0.75, **TIGHTEST).fit(X / X.std(axis=0), Y)
    result = api.fit(**DIABETES, l1=3, l2=0.5, penalty_units="sd")
    assert_both_solutions(result, peer.coef_ / X.std(axis=0), peer.intercept_)


def test_bounds_are_scipys_and_those_that_hold_are_named(api):
    lowest, highest = [0] * 10 + [-np.inf], [np.inf, np.inf, 5] + [np.inf] * 8
    design = np.column_stack([X, np.ones(len(Y))])
    peer = lsq_linear(design, Y, (lowest, highest), "bvls", tol=1e-15)
    result = api.fit(**DIABETES, bounds=["* >= 0", "x3 <= 5"])
    assert_both_solutions(result, peer.x[:-1], peer.x[-1])
    assert result["at_bounds"] == [f"x{j + 1}" for j in np.flatnonzero(peer.active_mask)]
    assert result["coefficients"][2] == 5
    assert result["statistics"]["intercept"]["standard_error"] is None


def test_a_bound_that_does_not_hold_changes_nothing(api):
    plain, bounded = api.fit(**DIABETES), api.fit(**DIABETES, bounds=["x3 >= 0"])
    assert bounded["at_bounds"] == plain["at_bounds"] == []
    tests = [fit["statistics"]["coefficients"][2] for fit in (bounded, plain)]
    assert tests[0] == approx(tests[1], rel=1e-11)


@pytest.mark.parametrize(("units", "folds"), [("sd", 5), ("data", 3)])
def test_auto_chooses_as_lasso_cv_does(api, units, folds):
    job = api.run(**DIABETES, l1="auto", folds=folds, penalty_units=units)
    result, path = job["result"], api.get(f"/v1/jobs/{job['id']}/path").json["items"]
    sizes = X.std(axis=0) if units == "sd" else 1
    peer = LassoCV(cv=PredefinedSplit(np.arange(len(Y)) % folds), **TIGHTEST).fit(X / sizes, Y)
    errors = peer.mse_path_
    assert [point["penalty"] / 2 for point in path] == approx(peer.alphas_, rel=1e-12)
    assert [point["error"] for point in path] == approx(errors.mean(axis=1), rel=1e-8)
    spreads = errors.std(axis=1, ddof=1) / np.sqrt(folds)
    assert [point["error_se"] for point in path] == approx(spreads, rel=1e-7)
    assert result["penalty"] == {"l1": approx(2 * peer.alpha_, rel=1e-12), "l2": 0, "units": units}
    assert_both_solutions(result, peer.coef_ / sizes, peer.intercept_)
    [chosen] = [point for point in path if point["penalty"] == result["penalty"]["l1"]]
    assert chosen["coefficients"] == approx(result["coefficients"], rel=1e-8)
    assert chosen["intercept"] == approx(result["intercept"], rel=1e-8)
    assert job["options"]["l1"] == "auto"


def test_auto_chooses_the_ridge_with_the_least_held_out_error(api):
    job = api.run(x=X[:60].tolist(), y=Y[:60].tolist(), l2="auto")
    path, penalty = api.get(f"/v1/jobs/{job['id']}/path").json["items"], job["result"]["penalty"]
    best = min(path, key=lambda point: point["error"])
    assert penalty == {"l1": 0, "l2": best["penalty"], "units": "sd"}
    assert best not in (path[0], path[-1])
    scores = cross_val_score(
        Ridge(48 * best["penalty"]),  # which sums over the 48 rows fitted, and takes no mean
        X[:60] / X[:60].std(axis=0),
        Y[:60],
        cv=PredefinedSplit(np.arange(60) % 5),
        scoring="neg_mean_squared_error",
    )
    assert best["error"] == approx(-scores.mean(), rel=1e-9)


def test_a_fit_without_auto_has_no_path(api):
    reply = api.get(f"/v1/jobs/{api.run(**POINTS, l1=1)['id']}/path")
    assert (reply.status, "l1=auto" in reply.detail) == (409, True)


def test_duplicate_columns_under_the_lasso_are_not_unique(api):
    result = api.fit(x=np.column_stack([X[:, 2], X[:, 2], X[:, 3]]).tolist(), y=Y.tolist(), l1=5)
    assert (result["usable"], result["exact"]["unique"]) == (False, False)
    assert result["exact"]["undetermined"] == ["x1", "x2"]
    assert "The optimum is not unique" in result["warnings"][0]["message"]


def test_more_features_than_rows_are_usable_under_the_lasso(api):
    result = api.fit(**dataset(8, 20), l1=1)
    assert (result["usable"], codes(result)) == (True, [])
    assert 0 < np.count_nonzero(result["coefficients"]) < 8


@pytest.mark.parametrize(
    ("options", "pointer", "words"),
    [
        ({"bounds": ["x >= 1", "* <= 0"]}, "/bounds/1", "contradict"),
        ({"bounds": ["price <= 0"]}, "/bounds/0", 'no coefficient "price"'),
        ({"bounds": ["x < 0"]}, "/bounds/0", "is not a bound"),
        ({"bounds": ["x <= nan"]}, "/bounds/0", "finite number"),
        ({"bounds": ["intercept >= 0"], "fit_intercept": False}, "/bounds/0", "no coefficient"),
        ({"l1": "auto"}, "/folds", "only 3 rows"),
        ({"l1": "auto", "l2": "auto"}, "/l2", "Only one"),
        ({"l1": "best"}, "/l1", "a number or auto"),
        ({"l1": -1}, "/l1", "0"),
        ({"folds": 2}, "/folds", "auto"),
        ({"l1": 1, "method": "line_search"}, "/method", "cannot serve"),
        ({"huber_threshold": 2}, "/huber_threshold", "objective=huber"),
        ({"objective": "huber", "learning_rate": 0.1}, "/learning_rate", "No fixed step"),
        ({"objective": "huber", "method": "momentum"}, "/method", "cannot serve"),
        ({"objective": "huber", "standard_errors": "classical"}, "/standard_errors", "sandwich"),
        ({"objective": "huber", "l2": "auto"}, "/l2", "give a number"),
        ({"l2": "auto", "folds": 1000, "degree": 20}, "/folds", "at most 458"),
    ],
    ids=str,
)
def test_what_cannot_be_is_refused(api, options, pointer, words):
    reply = api.call("POST", "/v1/fits", POINTS | options)
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, pointer)
    assert words in reply.detail


def test_a_jobs_options_can_be_sent_again(api):
    for options in ({}, {"l1": "auto"}, {"objective": "huber"}):
        job = api.run(**DIABETES, **options)
        assert api.fit(**DIABETES, **job["options"]) == job["result"]


def test_a_batch_from_a_file_equals_its_single_fits_and_too_few_rows_fail_one_item(api):
    table = pl.DataFrame({"y": Y, "bmi": X[:, 2], "bp": X[:, 3], "sex": X[:, 1], "s1": X[:, 4]})
    table = table.with_columns(site=pl.Series(["a"] * 200 + ["b"] * 239 + ["c"] * 3))
    asked = {"formula": "log(y) ~ bmi + bp + C(sex) + s1", "l1": "auto"}
    asked["bounds"] = ["s1 <= -0.01", "sex[2] >= 0"]
    job = api.upload(table.write_csv(), group_by="site", **asked).json
    *fitted, small = api.items(job)
    assert (small["status"], small["error"]["code"]) == ("failed", "too_few_rows")
    for item in fitted:
        alone = api.upload(table.filter(site=item["key"]).write_csv(), **asked).json
        assert item["result"] == alone["result"]
    exported = pl.read_csv(io.BytesIO(api.get(f"/v1/jobs/{job['id']}/results", format="csv").body))
    assert exported["l1"].to_list() == [*(i["result"]["penalty"]["l1"] for i in fitted), None]
    assert exported["at_bounds"][0] == ", ".join(fitted[0]["result"]["at_bounds"]) != ""
    assert "l2" not in exported.columns and "scale" not in exported.columns
