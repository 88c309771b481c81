"""How long jobs are kept, how they are found again, and what they show of the request."""

from datetime import UTC, datetime

import pytest

from tests.samples import ENDLESS, POINTS
from tests.servers import until


def patch(api, job_id, **changes):
    reply = api.call("PATCH", f"/v1/jobs/{job_id}", changes)
    assert reply.status == 200, reply.body
    return reply.json


def seconds_kept(job):
    ended, expires = (datetime.fromisoformat(job[f"{name}_at"]) for name in ("finished", "expires"))
    return (expires - ended).total_seconds()


def lifetimes(api, job_id):
    """Seconds until Redis drops the job, its data and its idempotency key; -1 for never."""
    with api.redis() as redis:
        key = redis.hget(f"pente:job:{job_id}", "idempotency")
        return [redis.ttl(name) for name in (f"pente:job:{job_id}", f"pente:data:{job_id}", key)]


def test_ttl_at_submission(api):
    assert seconds_kept(api.run("/v1/batches", datasets=[POINTS], ttl=90)) == 90
    kept = api.upload(
        "x,y\n1,2\n2,5\n3,3\n", headers={"Idempotency-Key": "kept"}, y="y", ttl=0
    ).json
    assert (kept["status"], kept["ttl"], kept["expires_at"]) == ("succeeded", 0, None)
    assert lifetimes(api, kept["id"]) == [-1] * 3


def test_an_ended_jobs_ttl_counts_from_the_change_and_a_retry_still_matches(api):
    body, headers = POINTS | {"label": "a", "ttl": 50}, {"Idempotency-Key": "changed"}
    job = api.job(api.call("POST", "/v1/fits", body, headers).json["id"], wait=30)
    kept = patch(api, job["id"], ttl=0, label="b")
    assert kept == job | {"ttl": 0, "expires_at": None, "label": "b"} == api.job(job["id"])
    assert lifetimes(api, job["id"]) == [-1] * 3
    assert api.call("POST", "/v1/fits", body, headers).json == kept == patch(api, job["id"])
    assert api.call("POST", "/v1/fits", body | {"label": "b"}, headers).status == 422

    before = datetime.now(UTC).timestamp()
    expires = datetime.fromisoformat(patch(api, job["id"], ttl=1000)["expires_at"]).timestamp()
    assert before - 0.001 <= expires - 1000 <= datetime.now(UTC).timestamp()
    assert all(900 < seconds <= 1000 for seconds in lifetimes(api, job["id"]))
    assert patch(api, job["id"], ttl=None)["ttl"] == 7 * 24 * 3600
    patch(api, job["id"], ttl=1)
    until(lambda: api.get(f"/v1/jobs/{job['id']}").status == 404, pause=0.2)


def test_an_unfinished_jobs_ttl_counts_from_its_end(api):
    job = patch(api, api.start(**ENDLESS, ttl=0), ttl=70)
    assert (job["ttl"], job["expires_at"]) == (70, None)
    assert seconds_kept(api.call("POST", f"/v1/jobs/{job['id']}/cancel").json) == 70


def test_jobs_are_found_by_their_whole_label(api):
    label = 'Zürich: "east"\0 😀'

    def found(label, **query):
        page = api.get("/v1/jobs", label=label, **query).json
        return [job["id"] for job in page["items"]], page["next_cursor"]

    first, other, second = (api.run(**POINTS, label=text)["id"] for text in (label, "Zü", label))
    canceled = api.start(**ENDLESS, label=label)
    api.call("POST", f"/v1/jobs/{canceled}/cancel")
    newest, cursor = found(label, limit=2)
    assert (newest, found(label, cursor=cursor)) == ([canceled, second], ([first], None))
    assert found(label, status="succeeded")[0] == [second, first]
    patch(api, other, label=label)
    assert patch(api, second, label=None)["label"] is None
    api.call("DELETE", f"/v1/jobs/{canceled}")
    assert (found(label)[0], found("Zü")[0]) == ([other, first], [])


@pytest.mark.parametrize("body", [{"ttl": -1}, {"ttl": 1.5}, {"label": 1}, {"l2": 1}, []])
def test_a_bad_change_is_refused(api, body):
    job = api.run(**POINTS)
    assert api.call("PATCH", f"/v1/jobs/{job['id']}", body).status == 422
    assert api.job(job["id"]) == job


def test_a_job_shows_its_options_with_the_defaults(api):
    job = api.run(**POINTS, learning_rate=0.01)
    shown = [job["options"][name] for name in ("method", "learning_rate", "max_iterations")]
    assert shown == ["gradient_descent", 0.01, 100_000]
    assert (job["webhook"], job["dataset"]) == (None, None)
    assert api.fit(**POINTS, **job["options"]) == job["result"]
