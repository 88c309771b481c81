"""From a file to a fit and its predictions, in headless Chromium."""

import csv
import gzip
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from pente.options import ColumnOptions, JobOptions, Options, declared
from tests.browsers import MARKUP, PHONE, plotted, press, proxy, rows, watched
from tests.servers import ROOT, lone_api

EXAMPLES = ROOT / "examples"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def choose(page, name, content):
    content = content.encode() if isinstance(content, str) else content
    page.locator("#file").set_input_files({"name": name, "mimeType": "", "buffer": content})


def fit(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Fit", exact=True).click()


def shown_job(api, page):
    expect(page.locator(".verdict")).to_be_visible(timeout=20_000)
    return api.job(page.url.rpartition("/")[2])


def store(api, **data):
    return api.store({"data": data}).json["id"]


def test_by_keyboard_behind_a_proxy_a_csv_becomes_a_forecast_for_each_group(api, browser, client):
    with (
        lone_api(variables={"SCRIPT_NAME": "/ml"}, **api.shared_settings) as lone,
        proxy(lone, "/ml") as url,
        watched(browser, url) as page,
    ):
        page.goto("./")
        press(page, page.get_by_role("link", name="Fit a file"))
        with page.expect_file_chooser() as chooser:
            press(page, page.locator("#file"), "Space")
        chooser.value.set_files(EXAMPLES / "sales.csv")
        assert rows(page)[0] == ["2025-01-06", "coffee", "Bath", "8.0", "0", "167"]
        press(page, page.get_by_label("Column to predict"), "u")
        for group, column in (("Features", "price"), ("One fit for each", "sku")):
            press(page, page.get_by_role("group", name=group).get_by_label(column), "Space")
        page.keyboard.press("Enter")
        expect(page.locator(".verdict")).to_have_text("3 of 3 groups usable.", timeout=20_000)
        page.locator("#file").set_input_files(EXAMPLES / "next_quarter.csv")
        with page.expect_download() as download:
            press(page, page.get_by_role("button", name="Download the predictions"))
        assert download.value.suggested_filename == "next_quarter-predictions.csv"
        forecast = list(csv.DictReader(download.value.path().read_text().splitlines()))
    direct = client.fit_file(EXAMPLES / "sales.csv", y="units", x="price", group_by="sku")
    expected = client.predict_table(direct, EXAMPLES / "next_quarter.csv", kind="polars")
    assert [float(row["prediction"]) for row in forecast] == pytest.approx(expected["prediction"])
    assert forecast[0]["week"] == "2026-07-06"  # a column that the model does not use


def test_three_learning_rates_are_compared_on_the_worked_example(page):
    page.goto("/")
    page.get_by_role("link", name="New fit").click()
    page.get_by_role("button", name="try the worked example").click()
    page.get_by_label("Learning rate").fill("1e-5, 0.05 0.5")
    fit(page)
    expect(page.locator("#live")).to_have_count(0, timeout=20_000)
    assert [(row[2], row[4]) for row in rows(page, "#runs")] == [
        ("1e-05", "ran out of iterations"),
        ("0.05", "converged"),
        ("0.5", "diverged"),
    ]
    assert "Paths over the contours" in plotted(page)


def test_each_refusal_is_beside_the_field_that_mends_it(api, page):
    page.allowed = {"422"}
    page.set_viewport_size(PHONE)
    page.goto("/new")
    text = "day;café\n01/02/2025;1\n01/03/2025;3\n01/04/2025;4\n"
    choose(page, "days.csv.gz", gzip.compress(text.encode("latin-1")))
    expect(page.locator("#charset-refusal")).to_contain_text("not UTF-8 text")
    page.keyboard.type("latin-1\n")
    page.get_by_label("Learning rate").fill("fast")
    fit(page)
    expect(page.locator("#learning_rate-refusal")).to_contain_text('number, not "fast"')
    page.get_by_label("Learning rate").fill("")
    fit(page)
    expect(page.locator("#date_format-refusal")).to_contain_text("day first or month first")
    expect(page.locator("#date_format")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.keyboard.type("%m/%d/%Y\n")
    assert shown_job(api, page)["result"]["exact"]["coefficients"] == pytest.approx([1.5])


def test_a_job_is_run_again_with_changes(api, page):
    dataset = store(api, a=[1, 2, 3, 5, 6], b=["1,5", "2,5", "2,0", "4,5", "-"], c=[*"uvuvu"])
    options = {
        "l2": 0.5,
        "bounds": ["a >= 0", "a <= 9"],
        "missing_values": ["-"],
        "decimal": ",",
    }
    first = api.run(dataset=dataset, formula="b ~ a + C(c) - 1", learning_rate=0.01, **options)
    page.goto(f"/jobs/{first['id']}")
    page.get_by_role("link", name="Run again with changes").click()
    fit(page)
    assert shown_job(api, page)["result"] == first["result"]
    page.get_by_role("link", name="Run again with changes").click()
    page.get_by_label("Learning rate").fill("")
    fit(page)
    defaults = {"learning_rate": None, "method": "conjugate_gradient", "standardize": True}
    assert shown_job(api, page)["options"] == first["options"] | defaults


def test_running_again_keeps_the_order_of_columns(api, page):
    dataset = store(api, a=[1, 2, 3, 5], b=[2, 1, 7, 3], g=[*"uuuu"], h=[*"vvvv"], y=[1, 4, 2, 8])
    columns = {"y": "y", "x": ["b", "a"], "group_by": ["h", "g"]}
    first = api.fit_stored(dataset, **columns, initial_coefficients=[100, 0], max_iterations=0).json
    page.goto(f"/new?job={first['id']}")
    fit(page)
    assert api.items(shown_job(api, page)) == api.items(first)


@pytest.mark.parametrize("gaps", [[], [""]])
def test_running_again_keeps_na_a_level(api, page, gaps):
    dataset = store(api, region=["EU", "NA", "EU", "NA"], y=[1, 5, 2, 7])
    first = api.run(dataset=dataset, formula="y ~ C(region)", missing_values=gaps)
    page.goto(f"/new?job={first['id']}")
    fit(page)
    result = shown_job(api, page)["result"]
    assert result == first["result"] and result["feature_names"] == ["region[NA]"]


def test_running_again_takes_in_appended_rows(api):
    dataset = api.store("x,y\n1,2\n2,5\n3,3\n", max_rows=3).json["id"]
    job = api.run(dataset=dataset, y="y")
    api.store("x,y\n4,4\n", to=dataset)
    assert b'name="max_rows" value=""' in api.get("/new", job=job["id"]).body


def test_a_dropped_file_stays_text_and_can_be_deleted(api, page):
    page.goto("/new")
    cell = '"' + MARKUP.replace('"', '""') + '"'
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [MARKUP, f"{cell},note,y\n1,{cell},2\n2,b,5\n3,c,3\n"],
    )
    expect(page.locator("h1")).to_have_text(f"New fit: {MARKUP}")
    assert rows(page)[0] == ["1", MARKUP, "2"]
    page.get_by_label("Column to predict").select_option("y")
    page.get_by_role("group", name="Features").get_by_label(MARKUP).check()
    fit(page)
    job = shown_job(api, page)
    assert job["result"]["feature_names"] == [MARKUP]
    page.get_by_role("link", name="Datasets").click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, page.get_by_role("button", name=f"Delete {MARKUP}"))
    expect(page.get_by_role("link", name=MARKUP)).to_have_count(0)
    assert api.get(f"/v1/datasets/{job['dataset']}").status == 404


def test_predicting_says_what_the_file_lacks(api, page):
    page.allowed = {"422"}
    page.goto(f"/jobs/{api.run(x=[1, 2, 3], y=[2, 5, 3])['id']}")
    button = page.get_by_role("button", name="Download the predictions")
    choose(page, "new.csv", "id,z\n1,4\n")
    button.click()
    expect(page.locator("#file-refusal")).to_contain_text('no column "x"')
    choose(page, "new.csv", "id,x\n1,4\n2,\n")
    button.click()
    expect(page.locator("form output")).to_contain_text("1 row has no prediction")


def test_the_form_has_every_option(api):
    form = api.get("/new", dataset=store(api, x=[1, 2], y=[1, 2])).body.decode()
    for option in declared(ColumnOptions, Options, JobOptions):
        assert f'name="{option.name}"' in form


@pytest.mark.parametrize(
    ("more", "headers", "status"),
    [
        ({}, {"Sec-Fetch-Site": "cross-site"}, 403),
        ({}, {"Origin": "http://other.example"}, 403),
        ({"learning_rate": "0.1 0.2", "group_by": "g"}, {}, 422),
        ({"learning_rate": "1 2 3 4 5 6 7 8 9 10"}, {}, 422),
        ({"method": ["conjugate_gradient", "line_search"], "l1": "1"}, {}, 422),
        ({"label": "a" * 600_000}, {}, 413),
    ],
)
def test_a_refused_form_leaves_no_job(api, more, headers, status):
    dataset = store(api, x=[1, 2, 3], y=[2, 5, 3], g=[1, 1, 1])
    body = urlencode({"x": "x", "y": "y"} | more, doseq=True)
    assert api.call("POST", "/new", body, FORM | headers, dataset=dataset).status == status
    assert dataset not in [job["dataset"] for job in api.get("/v1/jobs").json["items"]]


def test_too_many_runs_are_refused_before_any_is_checked(api):
    rates = " ".join(["fast", *map(str, range(1, 60_000))])
    body = urlencode({"y": "y", "learning_rate": rates, "method": ["sequential", "momentum"]}, True)
    reply = api.call("POST", "/new", body, FORM, dataset=store(api, x=[1, 2], y=[2, 5]))
    assert reply.status == 422 and b"That is 120,000 runs" in reply.body
