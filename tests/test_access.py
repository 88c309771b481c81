"""API keys, Host names, other sites' pages, and what the logs may hold."""

import base64
import json

import pytest

from tests.samples import POINTS
from tests.servers import Api, Server, lone_api, until


@pytest.fixture(scope="module")
def keyed():
    with Server(
        api_keys="first-secret, second-secret", api_processes=1, worker_concurrency=1
    ) as server:
        yield server


def test_a_key_is_needed_everywhere_but_for_health(keyed):
    for caller in (Api(keyed.port), Api(keyed.port, "wrong")):
        for path in (
            "/",
            "/docs",
            "/v1/jobs",
            "/metrics",
            "/openapi.yaml",
            "/static/pente.css",
            "/nowhere",
        ):
            reply = caller.get(path)
            assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith("Basic")
        assert caller.call("POST", "/v1/fits", POINTS).status == 401
        assert [caller.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_browser_gives_the_key_as_its_password(keyed):
    basic = {"Authorization": "Basic " + base64.b64encode(b"anyone:first-secret").decode()}
    assert Api(keyed.port).call("GET", "/", headers=basic | {"Host": "fits.example"}).status == 200


def test_another_keys_job_does_not_exist(keyed):
    other, key = Api(keyed.port, "second-secret"), {"Idempotency-Key": "shared"}
    job = keyed.call("POST", "/v1/fits", POINTS, key | {"Prefer": "wait=30"}).json
    own = other.call("POST", "/v1/fits", POINTS, key | {"Prefer": "wait=30"}).json["id"]
    path = f"/v1/jobs/{job['id']}"
    replies = [other.get(path + rest) for rest in ("", "/history", "/results", "/plot.svg")]
    replies += [other.call("POST", path + rest, {"x": [1]}) for rest in ("/cancel", "/predict")]
    replies += [other.call("DELETE", path), other.get(f"/jobs/{job['id']}")]
    replies += [other.get(f"/v1/jobs/{own}/plot.svg", compare=job["id"])]
    assert {(reply.status, reply.body) for reply in replies} == {
        (404, other.get("/v1/jobs/0").body)
    }
    assert [listed["id"] for listed in other.get("/v1/jobs").json["items"]] == [own]
    assert job["id"].encode() not in other.get("/").body
    assert keyed.job(job["id"]) == job


def test_a_replaced_key_hands_on_its_jobs_and_stops_working(keyed):
    retry = {"Idempotency-Key": "before the change"}
    job_id = keyed.call("POST", "/v1/fits", POINTS, retry).json["id"]
    with lone_api(
        **keyed.shared_settings,
        api_keys="newest:key,second-secret",
        replaced_keys="newest:key:newer, newer:first-secret",
    ) as api:
        newest = Api(api.port, "newest:key")
        assert newest.job(job_id, wait=30)["status"] == "succeeded"
        assert newest.call("POST", "/v1/fits", POINTS, retry).json["id"] == job_id
        others = [Api(api.port, key) for key in ("first-secret", "newer", "second-secret")]
        assert [other.get(f"/v1/jobs/{job_id}").status for other in others] == [401, 401, 404]


def test_a_first_key_can_take_the_jobs_made_without_one(api):
    job = api.run(**POINTS)
    with lone_api(**api.shared_settings, api_keys="a,b", replaced_keys="a:none") as keyed:
        assert Api(keyed.port, "a").job(job["id"]) == job
        assert Api(keyed.port, "b").get(f"/v1/jobs/{job['id']}").status == 404


def test_logs_carry_the_job_id_and_no_secret_or_data(keyed):
    job = keyed.run(x=[918273.645, 1], y=[1, 2], label="private label")
    keyed.upload("x,y\n1,private cell\n", y="y")

    def events():
        lines = [json.loads(line) for line in keyed.log.splitlines() if line.startswith("{")]
        return {line["event"] for line in lines if line.get("job_id") == job["id"]}

    until(lambda: events() == {"job accepted", "job ended"})
    assert not any(secret in keyed.log for secret in ("-secret", "918273", "private"))
    with keyed.redis() as redis:
        assert redis.keys("*secret*") == []


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:80", 200),
        ("127.0.0.2", 200),
        ("localhost.example", 400),
        ("", 400),
    ],
)
def test_without_keys_only_loopback_names_are_answered(api, host, status):
    reply = api.call("GET", "/v1/jobs", headers={"Host": host})
    assert reply.status == status
    assert status == 200 or "PENTE_API_KEYS" in reply.detail


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_other_sites_cannot_write(api, headers):
    assert api.call("POST", "/v1/fits", POINTS, headers).status == 403
    assert api.call("POST", "/v1/fits", POINTS, {"Origin": api.url}).status == 202
