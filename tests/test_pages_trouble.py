"""The pages when a job is gone, the key is wrong or Redis is away."""

import pytest
from playwright.sync_api import expect

from pente.settings import Settings
from service.app import create_app
from service.routes import pages
from tests.browsers import press, proxy, watched
from tests.redises import PrivateRedis
from tests.samples import ENDLESS, POINTS
from tests.servers import lone_api, until

KEY = "a-key-that-is-long-enough-for-pente"
SIGNED_IN = {"http_credentials": {"username": "", "password": KEY}}


@pytest.fixture(scope="module")
def hosted():
    """An API with a key, behind a proxy with a path prefix. It has no worker, so jobs wait."""
    with (
        PrivateRedis() as store,
        lone_api(variables={"SCRIPT_NAME": "/ml"}, redis_url=store.url, api_keys=KEY) as api,
        proxy(api, "/ml") as url,
    ):
        yield api, url, store


@pytest.fixture(scope="module")
def no_worker(tmp_path_factory):
    """The app in this process. With so little memory, it leaves any table for a worker to group."""
    with PrivateRedis() as store:
        folder = str(tmp_path_factory.mktemp("rows"))
        yield create_app(Settings(store.url, folder, memory_values=16)).test_client()


def start(api):
    return api.call("POST", "/v1/fits", POINTS, {"Authorization": f"Bearer {KEY}"}).json["id"]


def test_an_expired_job_has_a_sentence_and_a_way_back(api, page):
    page.allowed = {"404"}
    job_id = api.run(**POINTS, ttl=1)["id"]
    until(lambda: api.get(f"/v1/jobs/{job_id}").status == 404)
    for path in (f"/v1/jobs/{job_id}/plot.svg", f"/jobs/{job_id}"):
        assert page.goto(path).status == 404
        expect(page.locator(".verdict")).to_contain_text("may have expired or been deleted")
    press(page, page.get_by_role("link", name="Back to the jobs"))
    expect(page.locator("h1")).to_have_text("Jobs")


@pytest.mark.parametrize("noun", ["job", "dataset"])
def test_an_empty_page_leads_to_older_ones(no_worker, monkeypatch, noun):
    monkeypatch.setattr(pages, f"{noun}_page", lambda _: {"items": [], "next_cursor": "7"})
    shown = no_worker.get(f"/{noun}s").text
    assert f'cursor=7">Older {noun}s</a>' in shown and "This page has no" in shown


def test_a_program_that_accepts_html_still_gets_json(api):
    reply = api.call("GET", "/v1/jobs/none", headers={"Accept": "text/html, */*"})
    assert "no such job" in reply.detail


def test_a_link_may_gain_a_slash_or_a_parameter(api):
    job_id = api.run(**POINTS)["id"]
    for path in ("/", "/jobs/", f"/jobs/{job_id}/", "/docs/"):
        assert api.get(path, utm_source="mail").status == 200


def test_cancel_and_go_back(api, page):
    job_id = api.start(**ENDLESS, label="to cancel")
    page.goto("/")
    page.get_by_role("link", name="to cancel").click()
    press(page, page.get_by_role("button", name="Cancel", exact=True))
    expect(page.locator(".verdict")).to_contain_text("Canceled")
    page.go_back()
    expect(page.locator(f"[data-status='{job_id}']")).to_have_text("canceled")


def test_a_batch_is_canceled_before_it_is_grouped(no_worker):
    data = {"g": [*"ab"] * 10, "x": list(range(20)), "y": [1] * 20}
    dataset = no_worker.post("/v1/datasets", json={"data": data}).json["id"]
    job = no_worker.post("/v1/batches", json={"dataset": dataset, "y": "y", "group_by": "g"}).json
    no_worker.post(f"/v1/jobs/{job['id']}/cancel")
    shown = no_worker.get(f"/jobs/{job['id']}").text
    assert '"verdict bad">Canceled before its rows were grouped.' in shown
    assert "No key" not in shown and "0 of 0" not in shown + no_worker.get("/").text


def test_a_job_is_deleted_while_its_page_is_open(api, page):
    page.allowed = {"404"}
    job_id = api.start(**ENDLESS)
    page.goto(f"/jobs/{job_id}")
    api.call("DELETE", f"/v1/jobs/{job_id}")
    expect(page.locator("h1")).to_have_text("Not found")


def test_a_wrong_key(hosted, browser):
    wrong = {"username": "", "password": "wrong"}
    with watched(browser, hosted[1], http_credentials=wrong) as page:
        page.allowed = {"401"}
        assert page.goto("./").status == 401
        expect(page.locator(".verdict")).to_contain_text("give the key as the password")


def test_the_key_in_the_address(hosted, browser):
    api, url, _ = hosted
    with watched(browser, url) as page:
        keyed = url.replace("//", f"//:{KEY}@")
        page.goto(f"{keyed}docs")
        expect(page.get_by_text("Fit one dataset")).to_be_visible()
        page.on("dialog", lambda dialog: dialog.accept())
        page.allowed = {"404"}  # the page may ask after the job once more
        page.goto(f"{keyed}jobs/{(job_id := start(api))}")
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("h1")).to_have_text("Jobs")
        expect(page.locator(f"[data-status='{job_id}']")).to_have_count(0)


def test_a_queued_job_is_canceled_through_an_outage(hosted, browser):
    api, url, store = hosted
    with watched(browser, url, **SIGNED_IN) as page, watched(browser, url, **SIGNED_IN) as other:
        page.allowed = other.allowed = {"503"}
        page.goto(f"jobs/{start(api)}")
        expect(page.locator("#detail")).to_have_text("Waiting for a worker.")
        store.stop()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#detail")).to_contain_text("Not canceled yet", timeout=20_000)
        expect(page.locator(".status")).to_have_text("unknown")
        assert other.goto("./").status == 503
        expect(other.locator(".verdict")).to_contain_text("Redis")
        store.start()
        expect(page.locator(".verdict")).to_contain_text("Canceled", timeout=20_000)
        other.get_by_role("link", name="Try again").click()
        expect(other.locator(".status").first).to_have_text("canceled")
