"""Predictions from a table."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

from pente import ApiError

INTERVALS = ["confidence_lower", "confidence_upper", "prediction_lower", "prediction_upper"]
INFLUENCE = ["leverage", "studentized_residual", "cooks_distance"]
FORMULA, PEER = "log(y) ~ log(a) + b^2 + b * C(c)", "np.log(y) ~ np.log(a) + I(b**2) + b * C(c)"


def table(rows, seed=0, groups=("g",)):
    random = np.random.default_rng(seed)
    a, b = random.uniform(1, 9, rows), random.normal(5, 1, rows)
    c, noise = random.choice(["p", "q", "r"], rows), random.normal(0, 0.2, rows)
    y = np.exp(np.log(a) + b / 5 + (c == "q") + noise)
    more = {"w": random.uniform(0.5, 4, rows), "cl": random.integers(0, 9, rows)}
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": y, "g": random.choice(groups, rows), **more})


def send(api, job, body, media_type="text/csv", **query):
    headers = {} if isinstance(body, dict) else {"Content-Type": media_type}
    body = body.encode() if isinstance(body, str) else body
    return api.call("POST", f"/v1/jobs/{job['id']}/predict", body, headers, **query)


def column(reply, name):
    assert reply.status == 200, reply.body
    return [item[name] for item in reply.json["items"]]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["classical", "hc3", "cluster"])
def test_equal_to_statsmodels(client, weighted, kind):
    old, new = table(80), table(25, 1)
    options = {"standard_errors": kind, "weights": "w" if weighted else None, "confidence": 0.9}
    job = client.fit_table(old, FORMULA, cluster="cl" if kind == "cluster" else None, **options)
    how = {"hc3": {"cov_type": "HC3"}, "cluster": {"cov_type": "cluster"}}.get(kind, {})
    how |= {"cov_kwds": {"groups": old.cl}} if kind == "cluster" else {}
    model = smf.wls(PEER, old, weights=old.w if weighted else 1)
    other = model.fit(use_t=True, **how).get_prediction(new, weights=new.w if weighted else 1)
    reach = stats.t.ppf(0.95, 8 if kind == "cluster" else model.df_resid)
    mean, errors = other.predicted_mean, (other.se_mean, other.se_obs)
    bounds = [mean + sign * reach * error for error in errors for sign in (-1, 1)]
    found = client.predict_table(job, new)
    expected = np.exp(np.column_stack([mean, *bounds]))
    assert found[["prediction", *INTERVALS]].to_numpy() == approx(expected, rel=1e-9)
    assert found.residual.to_numpy() == approx(np.log(new.y) - mean, rel=1e-9)

    measures = sm.OLS(model.wendog, model.wexog).fit().get_influence()
    expected = [
        measures.hat_matrix_diag,
        measures.resid_studentized_external,
        measures.cooks_distance[0],
    ]
    found = client.predict_table(job, old, influence=True)
    assert found[INFLUENCE].to_numpy() == approx(np.column_stack(expected), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "forward", "back"),
    [
        ("sqrt", np.sqrt, np.square),
        ("log10", np.log10, lambda v: 10**v),
        ("log1p", np.log1p, np.expm1),
    ],
)
def test_predictions_are_in_the_units_of_y(client, name, forward, back):
    rows = table(30)
    expected = back(np.polyval(np.polyfit(rows.a, forward(rows.y), 1), rows.a))
    found = client.predict_table(client.fit_table(rows, f"{name}(y) ~ a"), rows)
    assert found.prediction.to_numpy() == approx(expected, rel=1e-9)


@pytest.mark.parametrize("kind", ["classical", "hc1"])
def test_levels_beside_columns_that_are_nearly_alike(client, kind):
    """Such a fit is factored a second time, about the means of all its columns."""
    rows = table(90).assign(near=lambda frame: frame.a + 1e-4 * frame.b)
    job = client.fit_table(rows, "y ~ a + near + C(c)", standard_errors=kind)
    other = smf.ols("y ~ a + b + C(c)", rows).fit(
        cov_type={"hc1": "HC1"}.get(kind, "nonrobust"), use_t=True
    )
    expected = other.get_prediction().summary_frame()[["mean", "mean_ci_lower", "obs_ci_upper"]]
    found = client.predict_table(job, rows)[["prediction", "confidence_lower", "prediction_upper"]]
    assert found.to_numpy() == approx(expected.to_numpy(), rel=1e-8)


def test_each_row_of_a_batch_gets_its_own_fit(client):
    """Groups of many sizes, in no order, of which one lacks the baseline."""
    keys = np.repeat([f"{n:03}" for n in range(40)], np.arange(40) // 4 + 1)
    old, new = table(9000, 0, keys), table(3000, 1, keys)
    old = old[(old.g != "039") | (old.c != "p")]
    job = client.fit_table(old, FORMULA, group_by="g", weights="w", standard_errors="hc1")
    found = client.predict_table(job, new)
    lacking = (new.g == "039") & (new.c == "p")
    assert found.error.dropna().to_dict() == dict.fromkeys(new.index[lacking], "unknown_level")
    for key in ("000", "017", "038", "039"):
        rows, asked = old[old.g == key], new[(new.g == key) & ~lacking]
        peer = smf.wls(PEER, rows, weights=rows.w).fit(cov_type="HC1", use_t=True)
        expected = np.exp(peer.get_prediction(asked, weights=asked.w).conf_int(obs=True))
        assert found.loc[asked.index, INTERVALS[2:]].to_numpy() == approx(expected, rel=1e-9)
    covariance = client.covariance(job, "039")
    assert covariance["names"] == ["log(a)", "b^2", "b", "c[r]", "b:c[r]", "intercept"]
    order = ["np.log(a)", "I(b ** 2)", "b", "C(c)[T.r]", "b:C(c)[T.r]", "Intercept"]
    expected = peer.cov_params().loc[order, order].to_numpy()
    assert np.array(covariance["matrix"]) == approx(expected, rel=1e-8)
    results = client.results_table(job).set_index("g")
    assert results.baseline_c.to_dict() == dict.fromkeys(keys, "p") | {"039": "q"}
    for name in ("coef_c[q]", "exact_coef_c[q]", "se_b:c[q]"):
        assert list(results.index[results[name].isna()]) == ["039"]


def test_a_row_fails_alone_and_says_why(api):
    fitted = "g,c,x,y\n" + "a,p,1,1\na,p,2,2\na,q,1,3\na,q,4,5\nb,p,2,1\nb,p,2,2\nz,p,,\n"
    job = api.upload(fitted, formula="y ~ log(x) + C(c)", group_by="g").json
    asked = {
        "a,q,2": None,
        "b,p,2": None,
        "new,p,2": "unknown_key",
        "z,p,2": "not_fitted",
        "a,new,2": "unknown_level",
        "b,q,2": "unknown_level",
        "a,NA,2": "missing_value",
        "a,p,abc": "bad_value",
        "a,p,0": "bad_value",
        "b,p,3": "undetermined",
        "a,p,": "missing_value",
        "a,,": "missing_value",
    }
    reply = send(api, job, "g,c,x\n" + "\n".join(asked))
    assert column(reply, "error") == list(asked.values())
    assert column(reply, "prediction") == [approx(4), approx(1.5), *[None] * 10]
    assert column(reply, "extrapolated") == [False, False, *[None] * 10]
    assert reply.headers["Pente-Rows-Without-Prediction"] == "10"
    found = send(api, job, {"x": [[2, "q"], [2, "new"], [None, "p"], [0, "p"]]}).json["items"]
    assert found[0]["predictions"] == [approx(4), None, None, None]
    assert found[0]["errors"] == [None, "unknown_level", "missing_value", "bad_value"]
    assert found[1]["errors"][0] == "unknown_level"


def test_an_item_whose_levels_sort_by_value_predicts_as_its_single_fit(client):
    rows = table(120, 0, ["g", "h"])
    rows["c"] = rows.c.map({"p": "2", "q": "10"}).fillna(rows.g.map({"g": "30", "h": "XL"}))
    found = client.predict_table(
        client.fit_table(rows, FORMULA, group_by="g"), rows, influence=True
    )
    for _, own in rows.groupby("g"):
        alone = client.predict_table(client.fit_table(own, FORMULA), own, influence=True)
        figures = ["prediction", *INTERVALS, *INFLUENCE]
        assert found.loc[own.index, figures].to_numpy() == approx(alone[figures].to_numpy(), 1e-11)


def test_a_model_with_no_columns_still_answers_each_row(api):
    job = api.upload("x,y\n0,1\n0,3\n", formula="y ~ 1").json
    assert column(send(api, job, "id,z\na,1\nb,2\n"), "prediction") == [2, 2]


def test_jobs_of_arrays_have_default_names(api):
    data = {"x": [[0, 1], [1, 0], [2, 2], [3, 1]], "y": [2, 1, 6, 5.5], "weights": [1, 2, 1, 1]}
    job = api.run("/v1/batches", datasets=[data | {"key": "k"}])
    expected = send(api, job, {"x": [[1, 3]], "weights": [4]}).json["items"][0]
    asked = {"key": ["k"], "X2": [3], "x1": [1]}
    bare = send(api, job, {"data": asked})
    assert column(bare, "prediction") == expected["predictions"]
    assert column(bare, "prediction_upper") == [None] != column(bare, "confidence_upper")
    upper = [expected["prediction_intervals"][0][1]]
    assert column(send(api, job, {"data": asked | {"weights": [4]}}), "prediction_upper") == upper
    named = {"data": asked | {"n": [4]}, "weights": "n"}
    assert column(send(api, job, named), "prediction_upper") == upper


@pytest.mark.parametrize("holdout", [0.25, "held"])
def test_only_rows_of_the_fit_have_influence(client, holdout):
    rows = table(80, 0, ["g", "h"]).assign(held=lambda frame: frame.index % 5 == 0)
    rows.loc[3, "y"], rows.loc[4, "w"] = np.nan, 0
    job = client.fit_table(rows, "y ~ a", group_by="g", weights="w", holdout=holdout)
    leverage = client.predict_table(job, rows, influence=True).groupby("g").leverage
    assert leverage.count().to_dict() == client.results_table(job).set_index("g").rows.to_dict()
    assert leverage.sum().tolist() == approx([2, 2])


def test_what_has_no_errors_has_no_intervals(client):
    rows = table(20)
    found = client.predict_table(client.fit_table(rows, "y ~ a", l2=1), rows, influence=True)
    assert found.prediction.notna().all() and found[INTERVALS + INFLUENCE].isna().all(axis=None)


def test_refusals(api, client):
    job = api.upload("g,x,y\na,0,0\na,1,2\n", y="y", group_by="g").json
    for body, query, words in (
        ({"data": {"x": [1]}}, {}, 'no column "g"'),
        ("g,z\na,1\n", {}, 'no column "x"'),
        ("g,x\na,1\n", {"keep": "id"}, 'no column "id"'),
        ("g,x\na,1\n", {"influence": "true"}, 'needs the fit\'s column "y"'),
        ("g,x\na,2020-01-01\n", {}, "fitted as numbers, and here holds dates"),
        ({"x": [1]}, {"format": "csv"}, "format"),
        ({"x": [1], "data": {"x": [1]}}, {}, "x"),
        ({"dataset": "d", "data": {"x": [1]}}, {}, "dataset"),
    ):
        reply = send(api, job, body, **query)
        assert reply.status == 422 and words in reply.detail
    assert send(api, job, "x", "text/html").status == 415
    assert send(api, job, {"dataset": "ds_" + "0" * 32}).status == 404
    assert send(api, job, {"data": {"g": [], "x": []}}).json == {"items": []}
    diverged = client.fit([1, 2, 3], [2, 5, 3], learning_rate=1)
    with pytest.raises(ApiError, match="diverged"):
        client.predict_table(diverged, {"x": [1]}, solution="descent")
