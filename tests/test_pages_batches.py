"""A batch's page, in headless Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from service.pages import wording
from tests.browsers import MARKUP, press, rows
from tests.samples import POINTS, dataset
from tests.servers import ROOT


def test_search_sort_and_page_through_groups(api, page):
    table = [
        {"region": "North" if shop % 2 else "South", "shop": shop, "x": x, "y": shop * x + x % 2}
        for shop in range(250)
        for x in (1, 2, 3)
    ]
    job = api.run("/v1/batches", data=table, x="x", y="y", group_by=["region", "shop"])
    page.goto(f"/jobs/{job['id']}")
    spread = [float(cell) for cell in rows(page, "#spread")[0] if cell[:1].isdigit()]
    assert spread == pytest.approx([124.5, 0, 62.25, 186.8, 249, 250], abs=0.06)
    for link, words, first in (
        ("shop", "1 to 100 of 250", ["South", "0"]),
        ("Next", "101 to 200 of 250", ["South", "100"]),
        ("Next", "201 to 250 of 250", ["South", "200"]),
        ("Previous", "101 to 200 of 250", ["South", "100"]),
        ("x", "1 to 100 of 250", ["South", "0"]),
        ("x", "1 to 100 of 250", ["North", "249"]),
    ):
        with page.expect_navigation():
            page.locator("main a").get_by_text(link, exact=True).first.click()
        expect(page.get_by_text(words).first).to_be_visible()
        assert rows(page, "#fits")[0][:2] == first
    page.get_by_label("Search by key").fill("north 24")
    press(page, page.get_by_role("button", name="Search"))
    expect(page.get_by_text("1 to 5 of 5")).to_be_visible()
    assert [row[1] for row in rows(page, "#fits")] == ["249", "247", "245", "243", "241"]
    page.get_by_role("link", name="247").click()
    expect(page.locator("h1")).to_contain_text("North, 247")


def test_a_slope_over_dates_has_its_unit(api, page):
    shops = (ROOT / "examples/shops.csv").read_bytes()
    page.goto(f"/jobs/{api.upload(shops, x='month', y='sales', group_by='shop').json['id']}")
    expect(page.locator("#fits thead")).to_contain_text("month per day")


def test_every_figure_is_of_the_exact_fit(api, page):
    data = dataset(20, 5)
    job = api.run("/v1/batches", datasets=[data], learning_rate=1e-4, max_iterations=5)
    page.goto(f"/jobs/{job['id']}")
    [[_, usable, _, *figures, r_squared, notes]] = rows(page, "#fits")
    exact, [squares], *_ = np.linalg.lstsq(np.column_stack([data["x"], np.ones(20)]), data["y"])
    assert list(map(float, figures)) == pytest.approx(exact, rel=1e-5)
    assert float(r_squared) == pytest.approx(1 - squares / 20 / np.var(data["y"]), abs=1e-4)
    assert (usable, notes) == ("no", "the descent did not reach the exact fit")


def test_a_note_gives_the_cause_that_applies(api):
    early = api.fit(**POINTS, learning_rate=0.05, tolerance=0, max_iterations=3000)
    assert early["usable"] and "but agrees with the exact fit" in wording.troubles(early)
    clustered = api.fit(data=POINTS | {"c": [*"aaa"]}, formula="y ~ x", cluster="c")
    assert wording.troubles(clustered) == "one cluster, so no standard errors"
    assert "too few rows" in wording.troubles(api.fit(x=[1, 2], y=[1, 3]))


def test_trouble_comes_first_and_markup_stays_text(api, page):
    odd = [{"key": MARKUP, "x": [1], "y": [1]}, {"key": "bad", "x": [], "y": []}]
    datasets = [POINTS, {"key": " ", **POINTS}, *odd]
    api.run("/v1/batches", datasets=datasets, label=MARKUP, feature_names=[MARKUP])
    page.goto("/")
    page.get_by_role("link", name=MARKUP).first.click()
    assert [row[0] for row in rows(page, "#fits")] == [MARKUP, "bad", "0", "(blank)"]
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename.endswith(".csv")
    page.locator("tbody").get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(f"{MARKUP} / {MARKUP}")
    expect(page.locator("img")).to_have_count(1)
