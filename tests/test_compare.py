"""Descents side by side: the page, and `pente compare`."""

import pytest
from playwright.sync_api import expect

from pente.client import comparisons
from tests.browsers import plotted, press, rows
from tests.samples import ENDLESS, POINTS


def test_fits_are_ticked_in_the_list_and_compared(api, page):
    api.run(**POINTS, label="default")
    api.run(**POINTS, learning_rate=1, label="bold")
    slow = api.run(**POINTS, learning_rate=1e-5, label="timid")["result"]
    page.goto("/")
    for label in ("timid", "bold", "default"):
        press(page, page.get_by_label(f"Compare {label}"), "Space")
    press(page, page.get_by_role("button", name="Compare"))
    timid, bold, default = rows(page, "#runs")
    assert timid[1:6] == ["gradient descent", "1e-05", "no", "ran out of iterations", "100,000"]
    assert float(timid[7]) == pytest.approx(slow["loss"] - 25 / 18, rel=0.01)
    assert (bold[4], default[3:5]) == ("diverged", ["yes", "converged"])
    words = {"above the exact loss", "3. conjugate gradient, standardised", "coefficient of x"}
    assert words <= set(plotted(page))


def test_unlike_runs_have_no_contours_and_an_unfinished_one_is_followed(api, page):
    ids = [api.start(**ENDLESS), api.run(**POINTS)["id"], api.run(**POINTS, l2=1)["id"]]
    page.goto(f"/compare?job={'&job='.join(ids)}")
    expect(page.locator("main")).to_contain_text("no contours, because the runs differ")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#runs tr").last).to_contain_text("canceled")


@pytest.mark.parametrize(
    ("rates", "methods", "expected"),
    [
        ([], [], [(None, None)]),
        ([1, 2, 1], [], [(None, 1), (None, 2)]),
        ([1], ["line_search"], [(None, 1), ("line_search", None)]),
        ([1, 2], ["momentum"], [("momentum", 1), ("momentum", 2)]),
        ([], ["momentum", "line_search"], [("momentum", None), ("line_search", None)]),
    ],
)
def test_which_runs_are_made(rates, methods, expected):
    runs = comparisons.runs({"learning_rate": rates, "method": methods})
    assert [(run.get("method"), run.get("learning_rate")) for run in runs] == expected
