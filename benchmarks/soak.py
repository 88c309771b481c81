"""Run many jobs through random kills, and count the lost and the wrong. See `make soak`."""

import http.client
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import click
import orjson

from benchmarks import inputs
from pente.media import CSV, PARQUET
from pente.store.storage.files import MARKER
from tests.samples import ENDLESS, dataset
from tests.servers import Api, Server, until

_VICTIMS = ("pool", "worker", "api", "redis", "all")
_CLIENTS = 8
# Uploads are then spooled, and a dataset's batch is prepared by a worker, at a modest size.
_SETTINGS = {"api_keys": "caller,stranger", "memory_values": 2**17}
_ALL_COLUMNS = {"x": "*", "y": "y"}


class Caller:
    """Repeats a call until it is answered. Its key makes that safe."""

    def __init__(self, server):
        self.server, self.broken, self.faults = server, Counter(), []

    def call(self, what, method, path, body=None, key=None, media_type="application/json"):
        headers = {"Content-Type": media_type, **({"Idempotency-Key": key} if key else {})}
        headers |= {"Prefer": "wait=1"} if method == "GET" else {}

        def attempt():
            try:
                reply = self.server.call(method, path, body, headers)
            except OSError, http.client.HTTPException:
                self.broken[what] += 1
                return None
            return reply.status != 503 and reply

        return until(attempt, 120, pause=0.1)

    def submit(self, path, body, key):
        return self.call("submission", "POST", path, body, key).json["id"]

    def store(self, parts, key):
        """Each part is a body, its media type and its rows."""
        path, what, rows = "/v1/datasets", "upload", 0
        for number, (body, media_type, more) in enumerate(parts):
            stored = self.call(what, "POST", path, body, f"{key}:{number}", media_type).json
            path, what, rows = f"/v1/datasets/{stored['id']}/rows", "append", rows + more
            if stored["rows"] != rows:
                self.faults.append(f"a dataset has {stored['rows']} rows, and was sent {rows}")
        return stored["id"]

    def fit_and_delete(self, parts, path, options, key):
        """A dataset of its own, which is deleted under its job."""
        stored = self.store(parts, key)
        if Api(self.server.port, "stranger").answers(f"/v1/datasets/{stored}") == 200:
            self.faults.append("another key saw a dataset")
        job_id = self.submit(path, {"dataset": stored, **_ALL_COLUMNS, **options}, key)
        self.call("deletion", "DELETE", f"/v1/datasets/{stored}")
        return job_id


def errands(caller):
    """Ways to make a job, given a key. Most are small fits, with some of many slices, of many
    blocks, of many chunks and of many shards, and some on datasets that are uploaded for them."""

    def sending(path, body):
        return partial(caller.submit, path, orjson.dumps(body))

    small = [sending("/v1/fits", dataset(50, 2, seed)) for seed in range(96)]
    long = sending("/v1/fits", ENDLESS | {"max_iterations": 10_000_000})
    tall = sending("/v1/fits", dataset(140_000))
    datasets = [dataset(10, seed=seed) for seed in range(60)]
    batch = sending("/v1/batches", {"datasets": datasets, "learning_rate": 1e-6})

    wide = inputs.make(200_000, 60)
    wide_id = caller.store([(wide.parquet(), PARQUET, len(wide.y))], "wide")
    sharded = sending("/v1/fits", {"dataset": wide_id, **_ALL_COLUMNS})
    grouped = [inputs.make([100] * 200, 2, seed) for seed in range(3)]
    texts = [(part.csv(), CSV, len(part.y)) for part in grouped]
    regrouped = partial(caller.fit_and_delete, texts, "/v1/batches", {"group_by": "g"})
    typed = [(inputs.make(100_000, 3, seed).parquet(), PARQUET, 100_000) for seed in range(3)]
    in_place = partial(caller.fit_and_delete, typed, "/v1/fits", {})
    return [*small, *small, long, long, tall, batch, *[sharded, regrouped, in_place] * 3]


def kill_soon(server, chance):
    """Returns the victim, once the server is ready again."""
    time.sleep(chance.uniform(0.05, 0.8))
    server.kill(victim := chance.choice(_VICTIMS))
    time.sleep(2)
    until(server.is_ready, 60)
    return victim


def outcome(server, job_id, deadline):
    while not server.job(job_id, wait=1).get("finished_at") and time.monotonic() < deadline:
        time.sleep(0.05)
    reply = server.get(f"/v1/jobs/{job_id}/results", format="jsonl")
    return reply.body if reply.status == 200 else None


def read_metrics(server):
    lines = server.get("/metrics").body.decode().splitlines()
    return {name: float(n) for name, n in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def count_orphans(server, job_ids):
    """Datasets that no caller was told of, and files that stay once everything is deleted."""
    datasets = server.get("/v1/datasets", limit=1000).json["items"]
    paths = [f"/v1/datasets/{stored['id']}" for stored in datasets]
    for path in (*paths, *(f"/v1/jobs/{job_id}" for job_id in job_ids)):
        server.call("DELETE", path)
    with suppress(AssertionError):
        until(lambda: server.files() == {MARKER}, 60)
    return len(datasets) - 1 + len(server.files() - {MARKER})


@click.command()
@click.option("--jobs", default=10_000)
@click.option("--kills", default=50)
@click.option("--seed", default=0)
def main(jobs, kills, seed):
    chance, killed = random.Random(seed), Counter()
    with Server(**_SETTINGS) as calm:
        calm_ids = [errand(str(number)) for number, errand in enumerate(errands(Caller(calm)))]
        expected = [outcome(calm, job_id, time.monotonic() + 120) for job_id in calm_ids]
    plan = [chance.randrange(len(expected)) for _ in range(jobs)]
    with Server(**_SETTINGS) as server, ThreadPoolExecutor(_CLIENTS) as pool:
        kinds = errands(caller := Caller(server))
        # Jobs are let in a share at a time, so that every kill falls among work in flight.
        permits, share, started = threading.Semaphore(0), -(-jobs // kills), time.monotonic()
        sent = pool.map(lambda n: permits.acquire() and kinds[plan[n]](str(n)), range(jobs))
        for _ in range(kills):
            permits.release(share)
            killed[kill_soon(server, chance)] += 1
        ids = list(sent)
        # A busy server shares out no shards, so the last three errands also meet kills alone.
        for round_ in range(kills // 2):
            kind, killing = len(kinds) - 1 - round_ % 3, pool.submit(kill_soon, server, chance)
            while not killing.done():
                ids.append(kinds[kind](str(len(ids))))
                plan.append(kind)
                caller.call("wait", "GET", f"/v1/jobs/{ids[-1]}")
            killed[killing.result()] += 1
        deadline = time.monotonic() + 120
        found = [outcome(server, job_id, deadline) for job_id in ids]
        counts, orphans = read_metrics(server), count_orphans(server, ids)
    lost = found.count(None)
    wrong = sum(got not in (None, expected[kind]) for got, kind in zip(found, plan, strict=True))
    ended = sum(n for name, n in counts.items() if name.startswith("pente_jobs_total"))
    requeued = counts['pente_recoveries_total{outcome="requeued"}']
    shards = counts['pente_shards_total{outcome="delivered"}']
    print(f"{len(set(ids)):,} jobs through {dict(killed)} in {time.monotonic() - started:.0f} s")
    print(f"Broken calls: {dict(caller.broken)}. {shards:,.0f} shards were read by helpers.")
    print(f"{lost} lost, {wrong} wrong, {ended:,.0f} endings, {requeued:.0f} leases taken back")
    print(f"{len(caller.faults)} faults of datasets, {orphans} orphans", *caller.faults, sep="\n")
    sys.exit(bool(lost or wrong or ended != len(ids) or caller.faults or orphans))


if __name__ == "__main__":
    main()
