"""What pages and plots show of penalties, bounds and Huber's objective."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browsers import plotted, rows
from tests.samples import POINTS, dataset


@pytest.mark.parametrize(
    "options",
    [
        {"l2": 3, "learning_rate": 0.01},
        {"l2": 3, "penalty_units": "sd", "weights": list(range(1, 13))},
        {"l2": 3, "penalty_units": "sd", "fit_intercept": False},
        {"l2": "auto", "method": "line_search", "standardize": False},
    ],
)
def test_the_replays_contours_are_those_of_the_loss(api, page, options):
    job = api.run(**dataset(12), **options, max_iterations=50)
    page.goto(f"/jobs/{job['id']}")
    shown = json.loads(page.locator("#replay").get_attribute("data-training"))
    _, loss, *spots = np.array(shown["path"]).T
    slope, level = np.array(spots) - np.array(shown["exact"])[:, None]
    excess = shown["variance"] * slope**2 + (level + shown["offset"] * slope) ** 2
    assert excess == pytest.approx(loss - job["result"]["exact"]["loss"], abs=1e-9)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"l1": 0.1}, "lasso penalty (l1 = 0.1)"),
        ({"bounds": ["x >= 1"]}, "rests on its bound"),
        ({"objective": "huber"}, "Huber's objective"),
    ],
)
def test_a_loss_that_is_no_quadratic_is_named_and_has_no_contours(api, page, options, words):
    job = api.run(**POINTS, **options)
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator("main")).to_contain_text(words)
    losses = [step["loss"] for step in api.get(f"/v1/jobs/{job['id']}/history").json["items"]]
    assert min(losses) > job["result"]["exact"]["loss"] - 1e-12  # or it would be drawn as converged
    expect(page.locator("#replay canvas")).to_have_count(1)
    assert b"no contours, because a lasso" in api.get("/compare", job=job["id"]).body


def test_how_a_penalty_was_chosen(api, page):
    job = api.run(**dataset(40, 8), l1="auto")
    chosen = job["result"]["penalty"]["l1"]
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator(".notes")).to_contain_text(f"l1 = {chosen:.6g}, chosen by 5-fold")
    words = {"Cross-validation", "Coefficient path", f"l1 (dashed: {chosen:.3g}, chosen)"}
    assert words <= set(plotted(page))
    batch = api.run("/v1/batches", datasets=[dataset(40, 8)], l1="auto")
    page.goto(f"/jobs/{batch['id']}")
    assert float(rows(page, "#fits")[0][-2]) == pytest.approx(chosen, rel=1e-3)
