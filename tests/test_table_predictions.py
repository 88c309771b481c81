"""Predictions from a table."""

import csv
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

from pente import ApiError
from pente.media import PARQUET
from pente.settings import Settings
from tests.tables import as_workbook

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


@pytest.mark.parametrize(
    ("fitted", "asked", "expected"),
    [
        ("1|2", "2.0| 1.00|1|3.0", [2, 1, 1, None]),
        ("1.0|2.0", "2", [2]),
        ("true|false", "FALSE|True", [2, 1]),
        ("2024-01-01 00:00:00.000000|2024-01-01 06:00:00.000", "2024-01-01T06:00:00", [2]),
        ("2024-01-01 00:00:00.000000|2024-01-02", "2024-01-01|2024-01-02T00:00", [1, 2]),
        ("007|1.1", "7|1.10", [None, None]),
        ("TRUE|True", "true|True", [None, 2]),
    ],
)
def test_a_key_is_found_as_another_program_spells_it(api, fitted, asked, expected):
    rows = "g,h,y\n{},a,1\n{},a,2\n".format(*fitted.split("|"))
    for group_by in (["g"], ["h", "g"]):
        job = api.upload(rows, formula="y ~ 1", group_by=group_by).json
        reply = send(api, job, "g,h\n" + "".join(f"{key},a\n" for key in asked.split("|")))
        assert column(reply, "prediction") == expected


def test_a_level_is_found_as_another_program_spells_it(api, client):
    days = pd.to_datetime(["2024-01-01 00:00", "2024-01-02 00:00", "2024-01-02 06:00"])
    rows = pd.DataFrame({"day": days.repeat(2), "on": [True, False] * 3, "y": [1, 0, 3, 2, 5, 4]})
    job = client.fit_table(rows, "y ~ C(day) + C(on)")
    names = ["day[2024-01-02]", "day[2024-01-02 06:00:00]", "on[true]"]
    assert job["result"]["feature_names"] == names
    asked = "day,on\n2024-01-01,TRUE\n2024-01-02 00:00:00,False\n2024-01-02T06:00:00.000,true\n"
    assert column(send(api, job, asked), "prediction") == approx([1, 2, 5])
    asked = pl.DataFrame({"day": [date(2024, 1, 2)], "on": [True]})
    assert client.predict_table(job, asked)["prediction"][0] == approx(3)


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


def test_every_source_and_format_gives_the_same(api, client):
    job = client.fit_table(table(200, 0, ["7", "007"]), FORMULA, group_by="g")
    new = pl.from_pandas(table(9, 1, ["7", "007"])).drop("y")
    new.write_parquet(parquet := io.BytesIO())
    stored = client.append(client.upload(new.head(4)), new.tail(5))
    expected = client.predict_table(job, new)
    assert expected.columns == [*"abcg", "prediction", *INTERVALS, "extrapolated", "error"]
    readers = {
        "json": lambda body: json.loads(body)["items"],
        "jsonl": lambda body: list(map(json.loads, body.splitlines())),
        "csv": lambda body: pl.read_csv(body, schema=expected.schema).to_dicts(),
        "parquet": lambda body: pl.read_parquet(body).to_dicts(),
    }
    for source in (
        (new.write_csv(),),
        (parquet.getvalue(), PARQUET),
        ({"data": new.to_dicts()},),
        ({"data": new.to_dict(as_series=False)},),
        ({"dataset": stored["id"]},),
    ):
        for form, read in readers.items():
            reply = send(api, job, *source, format=form)
            assert reply.status == 200, reply.body
            assert read(reply.body) == expected.to_dicts(), (source, form)


def test_a_long_stored_dataset_is_answered_in_pieces(api, client):
    x = np.arange(1_200_000.0)
    rows = pl.DataFrame({"x": x, "y": 2 * x + x % 2})
    job = client.fit_table(stored := client.upload(rows), "y ~ x", holdout=0.1)
    found = client.predict_table(job, stored, "polars", influence=True)
    assert np.allclose(found["prediction"], 2 * x + 0.5, rtol=0, atol=1e-4)
    assert (found["leverage"].count(), found["leverage"].sum()) == (1_080_000, approx(2))
    for _ in range(Settings().max_uploads + 1):  # each answer gives its slot back
        assert (
            send(api, job, {"dataset": stored["id"], "max_rows": 40_000}, format="csv").status
            == 200
        )
    client.delete(stored)


def test_every_upload_is_judged_before_the_answer_begins(api, client):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    stored = client.append(client.upload({"x": [3]}), {"x": ["true"]})
    assert client.predict_table(job, stored, "polars")["prediction"].to_list() == [6, 2]
    client.append(stored, pl.DataFrame({"x": [date(2020, 1, 1)]}))
    reply = send(api, job, {"dataset": stored["id"]})
    assert reply.status == 422 and "date" in reply.detail


def test_uploads_of_different_types_give_one_file(api, client, tmp_path):
    job = api.upload("day,n,y\n2020-01-01,0,0\n2020-01-02,0,1\n2020-01-01,1,2\n", x="*", y="y").json
    (tmp_path / "a.csv").write_text("id,day,n\n007,2020-01-03,1\n")
    stored = client.upload(tmp_path / "a.csv")
    client.append(stored, pl.DataFrame({"id": [8], "day": [date(2020, 1, 4)], "n": [2]}))
    client.append(stored, {"id": [None], "day": ["2020-01-05"], "n": ["?"]})
    found = client.predict_table(job, stored, "polars", keep="id")
    assert found.select("id", "day", "n", "prediction", "error").rows() == [
        ("007", "2020-01-03", 1, approx(4), None),
        ("8", "2020-01-04", 2, approx(7), None),
        (None, "2020-01-05", None, None, "bad_value"),
    ]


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


def test_kept_columns_are_as_they_were_sent_and_stay_text(api):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    sent = 'id,x,error,=b\n007,1,"=cmd()",-1\n-x,2,@a,+1+1\n'
    header, *rows = csv.reader(send(api, job, sent, format="csv", keep="*").body.decode().split())
    assert header[:5] == ["id", "x", "error_", "'=b", "prediction"]
    assert [row[:4] for row in rows] == [
        ["007", "1", "'=cmd()", "-1"],
        ["'-x", "2", "'@a", "'+1+1"],
    ]
    typed = {"id": [2**60 + 1], "x": [1], "on": [True], "note": ["=1"]}
    pl.DataFrame(typed).write_parquet(parquet := io.BytesIO())
    for source in ((parquet.getvalue(), PARQUET), ({"data": typed},)):
        [item] = send(api, job, *source, keep="*").json["items"]
        assert {name: [item[name]] for name in typed} == typed
    assert list(send(api, job, sent, keep="id").json["items"][0])[:3] == ["id", "x", "prediction"]


@pytest.mark.parametrize(
    ("fitted", "options", "asked", "expected"),
    [
        ("20200325 20200327", {}, "20200401 18353 20201345", [7, 7, None]),
        ("20200325 20200327", {}, "2020-04-01", [7]),
        ("20200325 20200327", {"date_format": "none"}, "20200401", [76]),
        ("20200300 20200302", {}, "20200401", [101]),
        ("2021 2023", {"date_format": "%Y"}, "2022", [1]),
        ("01/02/20 03/02/20", {"date_format": "%d/%m/%y"}, "04/02/20", [3]),
        ("01/02/20 03/02/20", {"date_format": "%d/%m/%y"}, "2020-02-04", [3]),
        ("P1D P3D", {}, "P4DT12H", [3.5]),
        ("false true", {}, "1 0", [2, 0]),
    ],
)
def test_a_column_is_read_as_it_was_fitted(api, fitted, options, asked, expected):
    job = api.upload("t,y\n{},0\n{},2\n".format(*fitted.split()), y="y", **options).json
    assert column(send(api, job, "\n".join(["t", *asked.split()])), "prediction") == approx(
        expected
    )


@pytest.mark.parametrize(
    "text",
    [
        "unit price\n1.5\n\n3\n\n",
        'Planned\n\n"Unit Price"\r\n1,5\r\n""\r\n3\r\n',
        ",unit price\n0,1.5\n1,\n2,3\n",
        "unit price\n1.5\nNA\n3",
    ],
)
def test_a_table_of_one_column(api, text):
    job = api.upload("unit price,y\n0,0\n1,2\n", y="y").json
    assert column(send(api, job, text), "prediction") == [3, None, 6]


def test_no_row_of_a_lone_column_is_taken_for_a_note(api):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    reply = send(api, job, "x\nsoon\n1\n#N/A\n2\n3\nlater\n")
    assert column(reply, "prediction") == [None, 2, None, 4, 6, None]
    assert column(send(api, job, *as_workbook([["x"], [1], [2]])), "prediction") == [2, 4]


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


def test_a_formula_keeps_its_marks_for_gaps(api):
    rows = "c,x,y\nNA,0,0\nNA,1,1\nEU,0,2\n"
    job = api.upload(rows, formula="y ~ x + C(c)", missing_values="-9").json
    asked = "c,x\nNA,2\nNA,-9\n-9,2\n?,2\n"
    errors = [None, "missing_value", "missing_value", "unknown_level"]
    assert column(send(api, job, asked), "error") == errors
    errors = [None, None, "unknown_level", "missing_value"]
    assert column(send(api, job, asked, missing_values="?"), "error") == errors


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
