"""Predictions, with their intervals."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

from pente import ApiError, PenteError
from tests.oracle import solve_exactly
from tests.samples import POINTS, noisy


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_equal_to_statsmodels(client, degree, weighted, fit_intercept):
    (x, y), new = noisy(60, 2), np.array([[5, 5], [-1, 5], [5, 12.5]])
    weights = np.linspace(1, 9, 60) if weighted else None

    def design(rows):
        powers = (rows[:, :, None] ** np.arange(1, degree + 1)).reshape(len(rows), -1)
        return np.column_stack([powers, np.ones(len(rows))]) if fit_intercept else powers

    job = client.fit(x, y, weights, degree=degree, fit_intercept=fit_intercept, confidence=0.9)
    other = (
        sm.WLS(y, design(x), 1 if weights is None else weights)
        .fit()
        .get_prediction(design(new), weights=1)
    )
    found = client.predict(job, new)
    assert found["predictions"] == approx(other.predicted_mean, rel=1e-9)
    assert np.array(found["confidence_intervals"]) == approx(other.conf_int(alpha=0.1), rel=1e-9)
    assert np.array(found["prediction_intervals"]) == approx(
        other.conf_int(obs=True, alpha=0.1), rel=1e-9
    )
    assert found["extrapolated"] == [False, True, True]


@pytest.mark.parametrize(
    ("start", "step", "degree"), [(1.7e15, 7, 1), (1.7e12, 6e5, 2), (1.7e9, 86400, 3)]
)
def test_timestamps_lose_no_digits(client, start, step, degree):
    steps, y = np.arange(30.0), noisy(30)[1]
    job, new = client.fit(start + step * steps, y, degree=degree), start + step * 33
    *slopes, intercept = solve_exactly(start + step * steps, y.tolist(), degree=degree)
    truth = intercept + sum(slope * Fraction(new) ** (n + 1) for n, slope in enumerate(slopes))
    found, plain = (
        client.predict(job, [new]),
        client.predict(client.fit(steps, y, degree=degree), [33]),
    )
    assert found["predictions"] == approx([float(truth)], rel=1e-13)
    assert np.ptp(found["prediction_intervals"]) == approx(
        np.ptp(plain["prediction_intervals"]), rel=1e-8
    )


def test_the_descents_own_line(client):
    job = client.fit(**POINTS, learning_rate=0.05, max_iterations=1)
    assert client.predict(job, [10], "descent")["predictions"] == approx([7 + 1 / 3])
    diverged = client.fit(**POINTS, learning_rate=1)
    assert client.predict(diverged, [10])["predictions"] == approx([5 + 7 / 3])
    with pytest.raises(ApiError, match="diverged"):
        client.predict(diverged, [10], "descent")


def test_intervals_are_null_where_undefined(client):
    found = client.predict(client.fit([1, 3], [2, 8]), [2])
    assert (found["predictions"], found["prediction_intervals"]) == ([5], [[None, None]])


def test_points_of_the_mean_alone(client):
    table = pl.DataFrame({"g": ["a"] * 3, "y": [1, 2, 6]})
    job, batch = (client.fit_table(table, "y ~ 1", group_by=by) for by in (None, "g"))
    for x in ([[], []], table[:2]):
        assert client.predict(job, x)["predictions"] == approx([3, 3])
        assert client.predict(batch, {"a": x})["items"][0]["predictions"] == approx([3, 3])
    with pytest.raises(ApiError, match="must be an empty list"):
        client.predict(job, [1])


def test_dates(api, client):
    job = api.upload("day,y\n2020-01-01,0\n2020-01-03,4\n", y="y").json
    assert client.predict(job, ["2020-01-11", "2020-01-01T12:00:00Z", 18263])["predictions"] == [
        20,
        1,
        2,
    ]
    with pytest.raises(ApiError, match="ISO date"):
        client.predict(job, ["11/01/2020"])


def test_batches(client):
    job = client.fit_batch({"a": ([0, 1], [0, 1]), "bad": ([], []), "b": ([0, 1], [0, 2])})
    shared = client.predict(job, [3])["items"]
    assert [(item["key"], item["predictions"]) for item in shared] == [
        ("a", [3]),
        ("bad", None),
        ("b", [6]),
    ]
    assert shared[1]["error"]["code"] == "no_rows"
    own = client.predict(job, {"b": [1, 2], "nobody": [1], "a": [5, 6], "bad": []})["items"]
    assert [item["predictions"] for item in own] == [[2, 4], None, [5, 6], None]
    assert own[1]["error"]["code"] == "unknown_key"


@pytest.mark.parametrize("body", [{}, {"x": [[1, 2]]}, {"x": ["2020-01-01"]}, {"items": []}])
def test_bad_points(api, body):
    reply = api.call("POST", f"/v1/jobs/{api.run(**POINTS)['id']}/predict", body)
    assert reply.status == 422 and reply.json["errors"][0]["pointer"].startswith("/x")


@pytest.mark.parametrize(
    ("item", "pointer"),
    [({"key": "0", "x": [1, "a"]}, "/items/1/x/1"), ({"x": [1]}, "/items/1/key"), (7, "/items/1")],
)
def test_a_bad_item_is_named(api, item, pointer):
    path = f"/v1/jobs/{api.run('/v1/batches', datasets=[POINTS])['id']}/predict"
    reply = api.call("POST", path, {"items": [{"key": "0", "x": [[1], [2]]}, item]})
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, pointer)


def predict(api, job, **body):
    return api.call("POST", f"/v1/jobs/{job['id']}/predict", body)


def test_a_null_fails_its_point_alone(api):
    job = api.run(x=[[0, 1], [1, 0], [2, 2], [3, 1]], y=[2, 1, 6, 5])
    found = predict(api, job, x=[[1, 1], [None, 1], [2, 0]]).json
    assert found["predictions"] == [approx(3), None, approx(2)]
    assert found["errors"] == [None, "missing_value", None]
    assert found["prediction_intervals"][1] == [None, None]


def test_weights_set_the_prediction_intervals(api):
    (x, y), weights = noisy(30), np.linspace(1, 9, 30)
    data = {"x": x.tolist(), "y": y.tolist(), "weights": weights.tolist()}
    other = sm.WLS(y, sm.add_constant(x), weights).fit()
    expected = other.get_prediction([[1, 2], [1, 3], [1, 4]], weights=[4, 0.5, 1]).conf_int(
        obs=True
    )
    asked = {"x": [2, 3, 4], "weights": [4, 0.5, 1]}
    batch = api.run("/v1/batches", datasets=[data])
    for found in (
        predict(api, api.run(**data), **asked).json,
        predict(api, batch, **asked).json["items"][0],
        predict(api, batch, items=[{"key": "0", **asked}]).json["items"][0],
    ):
        assert np.array(found["prediction_intervals"]) == approx(expected, rel=1e-9)
    for bad in ([1], [1, -1], [1, "2"]):
        assert predict(api, batch, x=[2, 3], weights=bad).status == 422


def test_the_client_drops_no_weights(client):
    job = client.fit_batch({7: (POINTS["x"], POINTS["y"])})
    expected = client.predict(job, [4], weights=[9])
    assert expected != client.predict(job, [4])
    assert client.predict(job, {7: [4]}, weights={"7": [9]}) == expected
    assert client.predict(job, {"7": [4]}, weights={7: [9]}) == expected
    with pytest.raises(PenteError, match="x must too"):
        client.predict(job, [4], weights={7: [9]})


def test_a_key_of_several_columns_can_be_a_list(api):
    rows = "g,n,x,y\né,7,0,0\né,7,1,2\nb,,0,0\nb,,1,3\n"
    job = api.upload(rows, y="y", group_by=["g", "n"]).json
    keys = [["é", "7"], ["é", 7], '["é","7"]', ["b", None], ["b", "7"]]
    found = predict(api, job, items=[{"key": key, "x": [1]} for key in keys]).json["items"]
    assert [item["predictions"] for item in found] == [[2], [2], [2], [3], None]
    for key in (["é"], 7, [["é"], "7"]):
        refusal = predict(api, job, items=[{"key": key, "x": [1]}]).json
        assert refusal["errors"][0]["pointer"] == "/items/0/key"


@pytest.mark.parametrize(
    ("cells", "options", "points"),
    [
        ("20200325 20200327", {}, {20200401: 7, "20200401": 7, "2020-04-01": 7, 18353: 7}),
        ("202003 202004", {}, {202005: 61 / 31 * 2, "2020-05": 61 / 31 * 2}),
        ("202003251200 202003271200", {}, {202003260000: 0.5, 20200326: 0.5}),
        ("2020Q1 2020Q2", {}, {"2020Q2": 2, "Q1 2020": 0}),
        ("2020-W01 2020-W03", {}, {"2020-W04": 3}),
        ("2021 2023", {"date_format": "%Y"}, {2022: 1, "2022": 1, "2022-01-01": 1}),
        ("01/02/20 03/02/20", {"date_format": "%d/%m/%y"}, {"04/02/20": 3}),
        ("P1D P3D", {}, {"P4DT12H": 3.5, "2 days": 1, 5: 4}),
        ("01:00:00 03:00:00", {"date_format": "%H:%M:%S"}, {"04:00:00": 3}),
        ("false true", {}, {True: 2, False: 0}),
        ("20200325 20200327", {"date_format": "none"}, {20200401: 76}),
    ],
)
def test_a_point_is_read_as_its_feature_was_fitted(api, cells, options, points):
    job = api.upload("t,y\n{},0\n{},2\n".format(*cells.split()), y="y", **options).json
    found = predict(api, job, x=list(points)).json
    assert found["predictions"] == approx(list(points.values()), abs=1e-9)


@pytest.mark.parametrize("point", [20201345, 202013, 1585094400, "soon", True])
def test_what_is_neither_days_nor_a_date_is_refused(api, point):
    job = api.upload("t,y\n20200325,0\n20200327,2\n", y="y").json
    refusal = predict(api, job, x=[18353, point])
    assert (refusal.status, refusal.json["errors"][0]["pointer"]) == (422, "/x/1")
