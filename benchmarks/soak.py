"""Run many jobs through random kills, and count the lost and the wrong. See `make soak`."""

import http.client
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click

from tests.samples import ENDLESS, dataset
from tests.servers import Server, until

_VICTIMS = ("pool", "worker", "api", "redis", "all")
_CLIENTS = 8


def requests():
    """Mostly small fits, with some of many slices, of many blocks, and of many chunks."""
    small = [("/v1/fits", dataset(50, 2, seed)) for seed in range(96)]
    long = ("/v1/fits", ENDLESS | {"max_iterations": 10_000_000})
    tall = ("/v1/fits", dataset(140_000))
    datasets = [dataset(10, seed=seed) for seed in range(60)]
    batch = ("/v1/batches", {"datasets": datasets, "learning_rate": 1e-6})
    return [*small, *small, long, long, tall, batch]


def outcome(server, job_id):
    reply = server.get(f"/v1/jobs/{job_id}/results", format="jsonl")
    return reply.body if reply.status == 200 else None


def submit(server, path, body, number):
    """The job's ID. After a broken call, the key makes it safe to send again."""

    def attempt():
        try:
            return server.call("POST", path, body, {"Idempotency-Key": str(number)}).json.get("id")
        except (OSError, http.client.HTTPException, ValueError):
            return None

    return until(attempt, 120, pause=0.1)


@click.command()
@click.option("--jobs", default=10_000)
@click.option("--kills", default=50)
@click.option("--seed", default=0)
def main(jobs, kills, seed):
    kinds, chance, killed = requests(), random.Random(seed), Counter()
    plan = [chance.randrange(len(kinds)) for _ in range(jobs)]
    with Server() as calm:
        expected = [outcome(calm, calm.run(path, **body)["id"]) for path, body in kinds]
    with Server() as server, ThreadPoolExecutor(_CLIENTS) as pool:
        # Jobs are let in a share at a time, so that every kill falls among work in flight.
        permits, share, started = threading.Semaphore(0), -(-jobs // kills), time.monotonic()
        sent = pool.map(
            lambda n: permits.acquire() and submit(server, *kinds[plan[n]], n), range(jobs)
        )
        for _ in range(kills):
            permits.release(share)
            time.sleep(chance.uniform(0.05, 0.6))
            victim = chance.choice(_VICTIMS)
            server.kill(victim)
            killed[victim] += 1
            time.sleep(2)
            until(server.is_ready, 60)
        ids = list(sent)
        deadline = time.monotonic() + 120
        for job_id in ids:
            while not server.job(job_id, wait=1).get("finished_at") and time.monotonic() < deadline:
                time.sleep(0.05)
        found = [outcome(server, job_id) for job_id in ids]
        lost = found.count(None)
        wrong = sum(
            got not in (None, expected[kind]) for got, kind in zip(found, plan, strict=True)
        )
        metrics = server.get("/metrics").body.decode().splitlines()
        counts = {
            name: float(n)
            for name, n in (line.rsplit(" ", 1) for line in metrics if line[0] != "#")
        }
    ended = sum(n for name, n in counts.items() if name.startswith("pente_jobs_total"))
    requeued = counts['pente_recoveries_total{outcome="requeued"}']
    print(f"{len(set(ids)):,} jobs through {dict(killed)} in {time.monotonic() - started:.0f} s")
    print(f"{lost} lost, {wrong} wrong, {ended:,.0f} endings, {requeued:.0f} leases taken back")
    sys.exit(bool(lost or wrong or ended != jobs))


if __name__ == "__main__":
    main()
