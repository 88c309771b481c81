"""The bounds that Pente means to keep, each measured on a real `pente serve`."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson

from benchmarks import inputs
from benchmarks.calls import Link
from benchmarks.memory import peak_megabytes
from benchmarks.timing import Row, duration, medians, timed
from pente.media import PARQUET
from tests.samples import ENDLESS, POINTS
from tests.servers import PENTE, Server, until

COLUMNS = ("what", "measured", "bound")


def within(what, seconds, bound):
    return Row((what, duration(seconds), duration(bound)), seconds < bound)


def steps(server, job_id):
    return server.job(job_id)["progress"]["iterations"]


def quick_things(server):
    link = Link(server.port)
    yield within("the first fit after `/readyz`", timed(lambda: server.fit(**POINTS)), 0.1)
    job_id = link.submit("/v1/fits", inputs.make(5000).json(learning_rate=0.01))["id"]
    points = orjson.dumps({"x": np.linspace(-3, 3, 100_000).tolist()})
    seconds = medians(
        (lambda: subprocess.check_output([PENTE, "--help"]), lambda out: b"serve" in out),
        (lambda: link.get(f"/v1/jobs/{job_id}/plot.svg"), lambda svg: b"</svg>" in svg),
        (
            lambda: link.send("POST", f"/v1/jobs/{job_id}/predict", points),
            lambda reply: len(orjson.loads(reply)["predictions"]) == 100_000,
        ),
    )
    names = ("`pente --help`", "a plot", "100,000 predictions with intervals")
    yield from map(within, names, seconds, (0.3, 0.5, 0.3), strict=True)


def cancel(server):
    job_id = server.start(**ENDLESS)
    until(lambda: steps(server, job_id) > 10**9, 120, pause=1)
    pool = server.part("worker")[1:]

    def is_idle():
        before = sum(process.cpu_times().user for process in pool)
        time.sleep(0.05)
        return sum(process.cpu_times().user for process in pool) == before

    seconds = timed(lambda: server.call("POST", f"/v1/jobs/{job_id}/cancel") and until(is_idle))
    return within("from cancel, a billion steps in, until the workers are idle", seconds, 1)


def under_load(server):
    link, small = Link(server.port), inputs.make(100).json()
    load = [server.start(**ENDLESS) for _ in range(20)]
    heavy = {"learning_rate": 1e-9, "x": "*", "y": "y", "group_by": "g", "wait": 0}
    load.append(
        link.submit("/v1/batches", inputs.groups(100_000).parquet(), PARQUET, **heavy)["id"]
    )
    pauses = np.random.default_rng(0).uniform(0, 0.1, 60)
    waits = [time.sleep(pause) or timed(lambda: link.fit(small)["usable"]) for pause in pauses]
    assert not server.job(load[-1])["finished_at"]
    what = "a small fit behind 20 endless descents and a batch of 100,000"
    yield within(f"{what} (the slowest of 60: {duration(max(waits))})", np.median(waits), 0.15)
    with ThreadPoolExecutor(200) as pool:

        def keep_waiting(_):
            while not server.job(load[0], wait=60)["finished_at"]:
                time.sleep(0.25)

        waiting = pool.map(keep_waiting, range(200))
        time.sleep(2)
        [seconds] = medians(
            (lambda: server.answers("/healthz"), lambda code: code == 200), rounds=50
        )
        for job_id in load:
            server.call("POST", f"/v1/jobs/{job_id}/cancel")
        list(waiting)
    yield within("`/healthz` under that load, with 200 clients waiting", seconds, 1)


def failures(server):
    job_id = server.start(**ENDLESS)
    for victim, what in (("worker", "the worker"), ("redis", "Redis"), ("all", "everything")):
        until(lambda: steps(server, job_id))

        def resume(victim=victim):
            server.kill(victim)
            until(server.is_ready)
            saved = steps(server, job_id)
            return until(lambda: steps(server, job_id) > saved, 30)

        yield within(f"from `kill -9` of {what} until a descent resumes", timed(resume), 15)
    server.call("DELETE", f"/v1/jobs/{job_id}")
    [redis] = server.part("redis")
    redis.suspend()
    seconds = timed(lambda: server.call("POST", "/v1/fits", POINTS).status == 503)
    redis.resume()
    yield within("a 503 while Redis is frozen", seconds, 2)


def second_worker():
    body = inputs.groups(1000).json(learning_rate=1e-9, max_iterations=100_000)
    times = {1: [], 2: []}
    with Server(worker_concurrency=1) as server:
        link = Link(server.port)

        def run(workers):
            until(lambda: f"pente_worker_slots {workers}" in link.get("/metrics").decode(), 60)
            times[workers].append(timed(lambda: link.batch(body)["iterations"].min() == 100_000))

        for _ in range(3):
            run(1)
            with server.another_worker():
                run(2)
    ratio = np.median(times[1]) / np.median(times[2])
    what = "two workers against one, on 1,000 descents of 100,000 steps"
    return Row((what, f"{ratio:.2f}x", "at least 1.7x"), ratio >= 1.7)


def ten_million_rows():
    data = inputs.make(10_000_000, 3)
    with Server() as server:
        result = Link(server.port).fit(data.parquet(), PARQUET)
        assert np.allclose(result["coefficients"], data.least_squares(), rtol=1e-9)
        peak = peak_megabytes(server, "worker")
    return Row(("a worker's peak memory, on 10M x 3", f"{peak} MB", "500 MB"), peak < 500)


def rows():
    with Server() as server:
        yield from quick_things(server)
        yield cancel(server)
        yield from under_load(server)
        yield from failures(server)
    yield second_worker()
    yield ten_million_rows()
