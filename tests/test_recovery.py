"""Every accepted job ends once, with the bits of an undisturbed run, whatever is killed."""

import signal
import time

import pytest

from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import Server, is_alive, until

LONG = ENDLESS | {"max_iterations": 20_000_000}


@pytest.fixture(scope="module")
def server():
    with Server(lease_seconds=1, worker_concurrency=1, api_processes=1) as server:
        yield server


def outcome(server, job_id):
    job = until(
        lambda: (
            server.is_ready() and (job := server.job(job_id, wait=1)).get("finished_at") and job
        ),
        40,
    )
    return job["result"], server.get(f"/v1/jobs/{job_id}/history").json


@pytest.fixture(scope="module")
def undisturbed(server):
    return [outcome(server, server.start(**body)) for body in (LONG, POINTS)]


def steps(server, job_id):
    return server.job(job_id)["progress"]["iterations"]


@pytest.mark.parametrize("victim", ["pool", "worker", "api", "redis", "all"])
def test_kill(server, undisturbed, victim):
    long = server.start(**LONG)
    saved = until(lambda: steps(server, long))
    small = server.start(**POINTS)
    server.kill(victim)
    until(server.is_ready)
    assert steps(server, long) >= saved
    assert [outcome(server, long), outcome(server, small)] == undisturbed


def test_a_frozen_worker_that_wakes_changes_nothing(server, undisturbed):
    job_id, (_, holder) = server.start(**LONG), server.part("worker")

    def freeze_in_a_slice():
        holder.suspend()
        return held(server) or holder.resume()

    until(lambda: steps(server, job_id))
    until(freeze_in_a_slice)
    try:
        with server.another_worker():
            assert outcome(server, job_id) == undisturbed[0]
    finally:
        holder.resume()
    ended = server.job(job_id)
    assert server.fit(**POINTS)["usable"]  # so the woken process has tried its commit
    assert (server.job(job_id), outcome(server, job_id)) == (ended, undisturbed[0])


def held(server):
    return b"pente_running_chunks 1.0" in server.get("/metrics").body


def test_a_graceful_stop_hands_work_back_without_a_lost_lease(server):
    job_id = server.start(**ENDLESS)
    until(lambda: steps(server, job_id))
    expired = server.log.count("lease expired")
    worker = server.part("worker")[0]
    worker.send_signal(signal.SIGTERM)
    until(lambda: not is_alive(worker))
    stopped_at = steps(server, job_id)
    until(lambda: steps(server, job_id) > stopped_at)
    server.call("DELETE", f"/v1/jobs/{job_id}")
    assert server.log.count("lease expired") == expired


def test_with_redis_frozen_the_api_says_so_and_all_resumes(server):
    [redis] = server.part("redis")
    redis.suspend()
    try:
        replies = [server.call("POST", "/v1/fits", POINTS), server.get("/readyz")]
        assert server.get("/healthz").status == 200
        assert b"pente_redis_up 0.0" in server.get("/metrics").body
    finally:
        redis.resume()
    assert [(reply.status, reply.headers["Retry-After"]) for reply in replies] == [(503, "1")] * 2
    assert server.fit(**POINTS)["usable"]


def test_a_wide_fit_saves_seldom_yet_lets_others_pass_and_stops_when_canceled(server):
    rows = dataset(300, 200)
    job_id = server.start(**ENDLESS | rows | {"learning_rate": 1e-12})
    until(lambda: steps(server, job_id))
    with server.redis() as redis:
        reports, saves = set(), set()
        while len(reports) < 12:
            reports.add(steps(server, job_id))
            saves.add(hash(redis.hget(f"pente:data:{job_id}", "checkpoint:0")))
            time.sleep(0.02)
    assert len(saves) < len(reports) / 2
    assert server.fit(**POINTS)["usable"]
    assert server.call("POST", f"/v1/jobs/{job_id}/cancel").json["status"] == "canceled"
    history = server.get(f"/v1/jobs/{job_id}/history").json["items"]
    kept = [item["iteration"] for item in history]
    assert kept == sorted(set(kept))
    assert server.fit(**POINTS)["usable"]
