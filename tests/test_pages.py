"""A fit's page and the list of jobs, in headless Chromium."""

from datetime import date

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browsers import MARKUP, PHONE, plotted, press, rows
from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import ROOT

# Keeps each text that a canvas is given, with the span that it takes up.
_RECORD_LABELS = """
window.labels = [];
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
  const half = this.measureText(text).width / 2;
  if (this.canvas.id === "line") labels.push({ text, y, left: x - half, right: x + half });
  fillText.call(this, text, x, y, ...rest);
};
"""


def show(page, job):
    page.goto(f"/jobs/{job['id']}")


def test_a_running_job_is_followed_to_its_end_and_replayed(api, page):
    page.goto(f"/jobs/{api.start(**ENDLESS, time_limit=2)}")
    expect(page.locator("#detail")).to_contain_text("steps, loss")
    expect(page.locator(".verdict")).to_contain_text("ran out of time", timeout=20_000)
    expect(page.locator(".verdict")).to_contain_text("learning_rate")

    def picture():
        return page.locator("#line").evaluate("canvas => canvas.toDataURL()")

    expect(page.locator("#replay output")).to_contain_text("Step")
    at_the_end = picture()
    press(page, page.get_by_label("Iteration", exact=True), "Home")
    expect(page.locator("#replay output")).to_contain_text("Step 0: slope 0, intercept 0, loss 41.")
    assert picture() != at_the_end
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.querySelector('#replay input').value > 1")
    page.get_by_role("button", name="Pause").click()


@pytest.mark.parametrize(
    "body",
    [POINTS | {"learning_rate": 1}, POINTS | {"fit_intercept": False}, {"x": [1], "y": [1]}],
)
def test_odd_fits_fit_a_narrow_screen(api, page, body):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, api.run(**body))
    expect(page.locator(".verdict")).to_contain_text("sable.")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_on_a_phone_plots_are_legible_and_a_cut_table_says_so(api, page):
    page.set_viewport_size(PHONE)
    show(page, api.run(**dataset(9, 3)))
    expect(page.get_by_text("Scroll sideways")).to_be_visible()
    press(page, page.locator(".scroll"), "ArrowRight")
    page.wait_for_function("() => document.querySelector('.scroll').scrollLeft > 0")
    shrinkage = page.locator("img.plot").evaluate(
        """async (image) => {
            await image.decode();
            const svg = await (await fetch(image.currentSrc)).text();
            return image.clientWidth / svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
        }"""
    )
    assert 9 * shrinkage > 11  # the legend's text is the smallest, at 9 units
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_printed_coefficients_give_the_curve(api, page):
    days = np.arange(30)
    y = 1000 + 20 * days - 1.5 * days**2 + 0.04 * days**3 + np.sin(days)
    table = {"day": [f"2025-01-{day + 1:02}" for day in days], "y": y.tolist()}
    show(page, api.run(data=table, x="day", y="y", degree=3))
    *powers, intercept = (float(row[2]) for row in rows(page)[:4])
    x = days + float((date(2025, 1, 1) - date(1970, 1, 1)).days)
    curve = np.polyval([*reversed(powers), intercept], x)
    assert curve == pytest.approx(np.polyval(np.polyfit(days, y, 3), days), abs=0.05)
    expect(page.locator(".notes")).to_contain_text("only with all the digits shown")
    show(page, api.run(data=table, x="day", y="y", degree=7))
    expect(page.locator(".notes")).to_contain_text("no printed coefficients give the curve")


@pytest.mark.parametrize("pattern", ["2025-01-01 {:02}:30", "2025-{:02}-01"])
def test_the_replay_labels_dates_apart(api, page, pattern):
    page.set_viewport_size(PHONE)
    page.add_init_script(_RECORD_LABELS)
    steps = range(1, 13)
    table = {"t": list(map(pattern.format, steps)), "due": [f"2026-03-{n + 9}" for n in steps]}
    show(page, api.run(data=table, x="t", y="due"))
    labels = page.evaluate("labels")
    across = [label for label in labels if label["y"] == labels[0]["y"]]
    assert len({label["text"] for label in across}) == len(across) > 1
    assert all(one["right"] < other["left"] for one, other in zip(across, across[1:], strict=False))
    assert labels[-1]["text"].startswith("2026-03-")


def test_a_page_says_what_shaped_the_fit(api, page):
    show(page, api.run(**POINTS, l2=5, weights=[1, 2, 30]))
    expect(page.locator(".notes")).to_contain_text("Rows are weighted")
    expect(page.locator(".notes")).to_contain_text("ridge penalty (l2 = 5)")
    formula = "log(units) ~ log(price) + C(store) + week"
    show(page, api.upload((ROOT / "examples/sales.csv").read_bytes(), formula=formula).json)
    names = ["log(price)", "store[Leeds]", "store[York]", "week per day", "intercept", "loss"]
    assert [row[0] for row in rows(page)] == names
    expect(page.locator(".notes")).to_contain_text('against the baseline "Bath"')
    expect(page.locator(".notes")).to_contain_text('on the scale of "log(units)"')
    assert "fitted log(units)" in plotted(page)


def test_the_list_tells_jobs_apart_and_only_a_usable_one_is_green(api, page):
    long = "a long label " * 9
    api.run(**POINTS, label=f"{long}1")
    api.run(**POINTS, learning_rate=1, label=f"{long}2")
    blank = api.run("/v1/batches", datasets=[{"x": [], "y": []}], label=" ")
    page.goto("/")
    assert [row[:2] for row in rows(page)[:3]] == [
        [f"Batch {blank['id'][:8]}", "not usable"],
        [f"{long}2", "not usable"],
        [f"{long}1", "usable"],
    ]
    expect(page.locator("tbody tr:nth-child(-n+3) .status.usable")).to_have_count(1)


def test_advice_is_shown_whole_with_its_names_as_code(api, page):
    job = api.run(**POINTS, learning_rate=1e-13, max_iterations=100)
    show(page, job)
    advice = [warning["message"].replace("`", "") for warning in job["result"]["warnings"]]
    expect(page.locator(".verdict li")).to_have_text(advice)
    assert "learning_rate" in page.locator(".verdict code").all_inner_texts()


def test_markup_stays_text(api, page):
    show(page, api.run(**POINTS, feature_names=[MARKUP], label=MARKUP))
    expect(page.locator("h1")).to_contain_text(MARKUP)
    assert rows(page)[0][0] == MARKUP
    expect(page.locator("#replay output")).to_contain_text("slope 0.5")
    expect(page.locator("img")).to_have_count(1)


def test_the_reference_fits_with_an_option_typed_in_its_form(page):
    page.goto("/docs")
    page.get_by_text("Fit one dataset").click()
    page.get_by_placeholder("learning_rate").fill("0.05")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"succeeded"')
    expect(page.locator(".live-responses-table")).to_contain_text('"learning_rate": 0.05')
