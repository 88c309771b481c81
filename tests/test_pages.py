"""The pages, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.samples import ENDLESS, POINTS, dataset

MARKUP = '<img src=x onerror="alert(1)">$x$"\''


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(api, browser):
    """A page that must log no error, and load nothing from another host."""
    page, faults = browser.new_page(base_url=api.url), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda r: r.url.startswith((api.url, "data:", "blob:")) or faults.append(r.url)
    )
    yield page
    page.close()
    assert faults == []


def test_a_running_job_is_followed_to_its_end_and_replayed(api, page):
    page.goto(f"/jobs/{api.start(**ENDLESS, time_limit=2)}")
    expect(page.locator("#detail")).to_contain_text("steps, loss")
    expect(page.locator(".verdict")).to_contain_text("ran out of time", timeout=20_000)
    expect(page.locator(".verdict")).to_contain_text("leave learning_rate out")

    def picture():
        return page.locator("#line").evaluate("canvas => canvas.toDataURL()")

    at_the_end = picture()
    page.get_by_label("Iteration").fill("0")
    expect(page.locator("output")).to_contain_text("Step 0: slope 0, intercept 0, loss 41.")
    assert picture() != at_the_end
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.querySelector('input').value > 3")
    page.get_by_role("button", name="Pause").click()
    assert (
        page.locator("img.plot").evaluate("image => image.decode().then(() => image.naturalWidth)")
        > 0
    )


def test_cancel(api, page):
    page.goto(f"/jobs/{api.start(**ENDLESS)}")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".verdict")).to_contain_text("Canceled")


@pytest.mark.parametrize(
    "body",
    [
        POINTS | {"learning_rate": 1},
        POINTS | {"fit_intercept": False},
        {"x": [1], "y": [1]},
        dataset(9, 3),
    ],
)
def test_odd_fits_fit_a_narrow_screen(api, page, body):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/jobs/{api.run(**body)['id']}")
    expect(page.locator(".verdict")).to_contain_text("sable.")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_batch_lists_trouble_first_and_markup_stays_text(api, page):
    datasets = [POINTS] * 120 + [
        {"key": MARKUP, "x": [1], "y": [1]},
        {"key": "bad", "x": [], "y": []},
    ]
    api.run("/v1/batches", datasets=datasets, label=MARKUP, feature_names=[MARKUP])
    page.goto("/")
    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.locator("tbody th")).to_have_text([MARKUP, "bad", *map(str, range(98))])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename.endswith(".csv")
    page.get_by_role("link", name="More items").click()
    expect(page.locator("tbody th")).to_have_text([*map(str, range(98, 120))])
    page.go_back()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(f"{MARKUP} / {MARKUP}")
    expect(page.locator("img")).to_have_count(1)
    page.goto(f"/jobs/{api.run(**POINTS, feature_names=[MARKUP])['id']}")
    expect(page.locator("tbody th").first).to_have_text(MARKUP)
    expect(page.locator("output")).to_contain_text("slope 0.5")


def test_the_reference_works_offline(page):
    page.goto("/docs")
    page.get_by_text("Fit one dataset").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"succeeded"')
