"""Predictions, with their intervals."""

from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

from pente import ApiError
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


@pytest.mark.parametrize(
    "body", [{}, {"x": [[1, 2]]}, {"x": [None]}, {"x": ["2020-01-01"]}, {"items": []}]
)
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
