"""A job's life: accepted, followed, listed, canceled, deleted."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import until


def test_accepted_then_fetched(api):
    reply = api.call("POST", "/v1/fits", POINTS | {"label": "mine"})
    assert (reply.status, reply.json["status"], reply.json["result"]) == (202, "queued", None)
    assert reply.headers["Location"] == f"/v1/jobs/{reply.json['id']}"
    job = api.job(reply.json["id"], wait=30)
    assert (job["kind"], job["status"], job["label"], job["error"]) == (
        "fit",
        "succeeded",
        "mine",
        None,
    )
    times = [
        datetime.fromisoformat(job[f"{name}_at"])
        for name in ("created", "started", "finished", "expires")
    ]
    assert times == sorted(times) and times[3] - times[2] == timedelta(days=7)


def test_gzipped_and_chunked_bodies(api):
    body = json.dumps(POINTS).encode()
    headers = {"Content-Type": "application/json", "Prefer": "respond-async, wait=30"}
    zipped = api.call(
        "POST", "/v1/fits", gzip.compress(body), headers | {"Content-Encoding": "gzip"}
    )
    chunked = api.call("POST", "/v1/fits", iter([b"\xef\xbb\xbf", body[:5], body[5:]]), headers)
    assert zipped.json["result"] == chunked.json["result"] == api.fit(**POINTS)


def test_a_long_run_shows_progress_and_stops_when_canceled(api):
    reply = api.call("POST", "/v1/fits", ENDLESS, {"Prefer": "wait=0.3"})
    assert reply.status == 202
    path = reply.headers["Location"]

    def state():
        progress = api.get(path).json["progress"]
        return (
            progress["fraction"],
            progress["iterations"],
            len(api.get(f"{path}/history").json["items"]),
        )

    before = state()
    until(lambda: all(new > old for new, old in zip(state(), before, strict=True)))
    assert api.get(f"{path}/plot.svg").status == 409
    job = api.call("POST", f"{path}/cancel").json
    assert (job["status"], job["result"]) == ("canceled", None)
    until(lambda: "pente_running_chunks 0.0" in api.get("/metrics").body.decode())
    assert api.job(job["id"], wait=1) == job
    assert api.get(f"{path}/history").json["items"]


def test_a_finished_job_stays_as_it_is(api):
    job = api.run(**POINTS)
    assert api.call("POST", f"/v1/jobs/{job['id']}/cancel").json == job


def test_delete_stops_a_job_and_leaves_nothing(api):
    job_id = api.start(**ENDLESS)
    with ThreadPoolExecutor(1) as pool, api.redis() as redis:
        waiter = pool.submit(api.job, job_id, wait=30)
        until(lambda: api.job(job_id)["progress"]["iterations"])
        assert api.call("DELETE", f"/v1/jobs/{job_id}").status == 204
        assert waiter.result()["status"] in (404, "canceled")
        api.fit(**POINTS)
        assert redis.keys(f"*{job_id}*") == []
    assert api.call("DELETE", f"/v1/jobs/{job_id}").status == 404


def test_listing_is_newest_first_paged_and_filtered(api):
    ids = [api.run(**POINTS)["id"] for _ in range(3)] + [api.start(**ENDLESS)]
    api.call("POST", f"/v1/jobs/{ids[-1]}/cancel")
    first = api.get("/v1/jobs", limit=2).json
    api.run(**POINTS)
    second = api.get("/v1/jobs", limit=2, cursor=first["next_cursor"]).json
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert api.get("/v1/jobs", status="canceled", limit=1).json["items"] == first["items"][:1]
    assert api.get("/v1/jobs", status="queued").json == {"items": [], "next_cursor": None}


def test_a_small_job_passes_endless_ones(api):
    endless = [api.start(**ENDLESS) for _ in range(6)]
    assert api.fit(**POINTS)["usable"]
    until(lambda: all(api.job(job_id)["progress"]["iterations"] for job_id in endless))
    for job_id in endless:
        assert api.call("DELETE", f"/v1/jobs/{job_id}").status == 204


def test_equal_requests_at_once_with_one_key_make_one_job(api):
    key, body = {"Idempotency-Key": "order-17"}, dataset(2000)
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: api.call("POST", "/v1/fits", body, key), range(16)))
    [job_id] = {reply.json["id"] for reply in replies}
    assert {reply.status for reply in replies} == {202}
    reordered = {"degree": 1, "y": body["y"], "x": body["x"]}
    assert api.call("POST", "/v1/fits", reordered, key).json["id"] == job_id
    for other in (body | {"l2": 1}, dataset(2000, seed=1)):
        reply = api.call("POST", "/v1/fits", other, key)
        assert reply.status == 422 and "Idempotency-Key" in reply.detail
    api.call("DELETE", f"/v1/jobs/{job_id}")
    assert api.call("POST", "/v1/fits", POINTS, key).json["id"] != job_id
