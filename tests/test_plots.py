"""plot.svg."""

import pytest

from tests.browsers import texts_of
from tests.samples import POINTS, dataset

AWKWARD = "<script>$a_b$ & \\frac\x00"


def texts(api, job, **query):
    reply = api.get(f"/v1/jobs/{job['id']}/plot.svg", **query)
    assert (reply.status, reply.headers.get_content_type()) == (200, "image/svg+xml"), reply.body
    return texts_of(reply.body)


def test_a_line_with_its_iterates_and_other_fits_losses(api):
    other = api.run(**POINTS, method="momentum", label="_rival")
    shown = texts(api, api.run(**POINTS, learning_rate=0.05), compare=other["id"])
    assert {"data", "exact", "descent", "earlier iterates", "Loss", "iteration", "_rival"} <= set(
        shown
    )


def test_several_features_are_drawn_against_the_fit(api):
    assert "fitted y" in texts(api, api.run(**dataset(30, 3)))


def test_a_descent_far_off_is_marked_at_the_frame(api):
    job = api.run(**dataset(30, 2), initial_intercept=1e6, max_iterations=0)
    assert "descent, off to the right" in texts(api, job)


def test_a_loss_that_reaches_zero_is_drawn_there(api):
    svg = api.get(f"/v1/jobs/{api.run(x=[2], y=[5])['id']}/plot.svg", view="descents").body
    assert texts_of(svg)[texts_of(svg).index("iteration") + 1 :][:3] == ["10", "100", "0"]
    assert svg.count(b"fill: #ea580c") == 2  # a dot at 25, and one at 0


def test_a_date_as_y_is_labelled_as_one(api):
    table = {"x": [1, 2, 3], "due": ["2024-01-05", "2025-03-01", "2027-06-09"]}
    assert {"2025", "2026", "days"} <= set(texts(api, api.run(data=table, x="x", y="due")))


def test_long_names_keep_their_ends(api):
    assert any(
        text.endswith("n 17") for text in texts(api, api.run(**POINTS, label="n " * 99 + "17"))
    )


def test_names_stay_text(api):
    shown = texts(api, api.run(**POINTS, feature_names=[AWKWARD], label=AWKWARD))
    assert shown.count("<script>$a_b$ & \\frac\\x00") == 3


def test_an_item_of_a_batch(api):
    job = api.run(
        "/v1/batches", datasets=[{"key": "no", "x": [], "y": []}, {"key": "$k$", **POINTS}]
    )
    shown = texts(api, job, key="$k$")
    assert "$k$" in shown and "Loss" not in shown
    path = f"/v1/jobs/{job['id']}/plot.svg"
    assert [api.get(path, **query).status for query in ({}, {"key": "?"}, {"key": "no"})] == [
        422,
        404,
        409,
    ]


@pytest.mark.parametrize(
    "body",
    [
        {"x": [2], "y": [6]},
        {"x": [1, 2], "y": [0, 0]},
        {"x": [[1, 1]], "y": [1e300]},
        {"x": [-1e308, 1e308, 0], "y": [1e308, -1e308, 5]},
        {"x": [1e-300, 2e-300], "y": [1e-300, 5e-300]},
        {"x": [1e15, 1e15 + 1, 1e15 + 2], "y": [1e15, 1e15, 1e15 + 1]},
        POINTS | {"learning_rate": 1e300},
        POINTS | {"max_iterations": 0, "degree": 3, "fit_intercept": False},
    ],
)
def test_degenerate_fits_are_still_drawn(api, body):
    job = api.run(**body)
    assert "Loss" in texts(api, job)
    assert api.get(f"/jobs/{job['id']}").status == 200
