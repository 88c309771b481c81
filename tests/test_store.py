"""The store's transitions on a real Redis with no workers, so that each race can be staged."""

import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import redis

from pente.local import redis_server
from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.options import Options
from pente.results.documents import job_document
from pente.settings import Settings
from pente.store.catalog import Catalog
from pente.store.connection import Connection
from pente.store.contents import Contents
from pente.store.queue import Queue
from service import items
from tests.servers import until
from worker.descent.run import Problem, run_slice

SLOW = Options("gradient_descent", 1e-12, standardize=False, max_iterations=10**12)


@pytest.fixture
def url():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "s")
        with subprocess.Popen(
            redis_server.command(Path(folder), socket), stdout=subprocess.DEVNULL
        ) as process:
            until(socket.exists)
            yield f"unix://{socket}"
            process.terminate()


@pytest.fixture
def catalog(url):
    return Catalog(Connection(url), Settings(), "me")


@pytest.fixture
def queue(url):
    """Its leases run out at once, so any sweep takes them back."""
    return Queue(Connection(url), 0)


def submit(catalog, count=1, options=None, key=None):
    spec = Spec("fit" if count == 1 else "batch", options or Options(), ["x"], weighted=False)
    columns = [np.tile([1.0, 2, 3], count), np.tile([2.0, 5, 3], count)]
    keys = [str(number) for number in range(count)]
    return catalog.submit(
        spec, Datasets(columns, 3 * np.arange(count + 1), keys, np.zeros(count, int)), key
    )


def work(queue, claim):
    read_block = partial(Contents(queue.connection, claim.job_id, claim.spec).block, claim.chunk)
    return run_slice(
        Problem(claim.spec.options, 1, False, claim.offsets, read_block), claim.checkpoint, 0
    )


def commit(queue, claim, done, seconds=0):
    return queue.commit(claim, done, seconds, go_on=False)[0]


def dump(url):
    """Every key's value. A hash is read by field, as its serial form varies while it rehashes."""
    with redis.Redis.from_url(url) as client:
        return {
            key.decode(): client.hgetall(key) if client.type(key) == b"hash" else client.dump(key)
            for key in client.scan_iter()
        }


def test_only_the_holder_commits_and_only_once(url, catalog, queue):
    job = submit(catalog, 2)
    stale = queue.claim()
    done = work(queue, stale)
    assert queue.sweep("w", 1, 1) == [(job.id, "requeued")]
    assert commit(queue, stale, done) is None
    fresh = queue.claim()
    assert commit(queue, stale, done) is None
    assert commit(queue, fresh, done) == "succeeded"
    before = dump(url)
    assert [commit(queue, claim, done) for claim in (fresh, stale)] == [None, None]
    assert dump(url) == before


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_a_late_commit_neither_revives_nor_changes_a_job(url, catalog, queue, ending):
    job = submit(catalog)
    claim = queue.claim()
    done = work(queue, claim)
    getattr(catalog, ending)(job.id)
    before = dump(url)
    assert commit(queue, claim, done) is None
    assert dump(url) == before


def test_three_lost_leases_in_a_row_fail_the_work(catalog, queue):
    job = submit(catalog, options=SLOW)

    def lose():
        queue.claim()
        return queue.sweep("w", 1, 1)[0][1]

    assert [lose(), lose()] == ["requeued"] * 2
    claim = queue.claim()
    assert commit(queue, claim, work(queue, claim)) == "running"
    assert [lose(), lose(), lose()] == ["requeued", "requeued", "abandoned"]
    document = job_document(catalog.read(job.id))
    assert (document["status"], document["error"]["code"]) == ("failed", "worker_lost")


def test_an_abandoned_chunk_fails_only_its_own_items(catalog, queue):
    job = submit(catalog, 9000)
    assert job.chunks > 1
    doomed = queue.claim()
    while claim := queue.claim():
        commit(queue, claim, work(queue, claim))
    while queue.sweep("w", 1, 1) != [(job.id, "abandoned")]:
        queue.claim()
    job, lost = catalog.read(job.id), len(doomed.offsets) - 1
    assert (job.status, job.counts["failed"], job.counts["usable"]) == (
        "succeeded",
        lost,
        9000 - lost,
    )
    [failed] = items.select(Contents(catalog.connection, job.id, job.spec), {"status": "failed"})
    assert [error["code"] for error in failed.errors] == ["worker_lost"] * lost


def test_a_caller_with_many_jobs_does_not_hold_up_another(catalog, queue):
    for _ in range(20):
        submit(catalog)
    theirs = submit(replace(catalog, owner="them"))
    assert queue.claim().job_id == theirs.id


def test_callers_share_time_evenly(catalog, queue):
    heavy, light = (
        submit(catalog, options=SLOW),
        submit(replace(catalog, owner="them"), options=SLOW),
    )
    for _ in range(4):
        submit(catalog, options=SLOW)
    turns = []
    for _ in range(20):
        claim = queue.claim()
        commit(queue, claim, work(queue, claim), seconds=0.04)
        turns.append(claim.job_id)
    assert 9 <= turns.count(light.id) <= 11 and turns.count(heavy.id) >= 2


def test_wakeups_do_not_pile_up_behind_a_deep_queue(url, catalog, queue):
    for _ in range(30):
        submit(catalog)
        queue.sweep("w", 3, 10)
    with redis.Redis.from_url(url) as client:
        assert client.llen("pente:wakeups") == 3


@pytest.mark.parametrize("ending", ["expiry", "delete"])
def test_nothing_of_a_job_outlasts_it(url, catalog, queue, ending):
    catalog = replace(catalog, settings=Settings(result_ttl=1))
    job = submit(catalog, key="mine")
    claim = queue.claim()
    commit(queue, claim, work(queue, claim))
    if ending == "expiry":
        time.sleep(1.05)
    else:
        catalog.delete(job.id)
    queue.sweep("w", 1, 0)
    assert set(dump(url)) == {"pente:stats", "pente:wakeups"}
    with redis.Redis.from_url(url) as client:
        assert client.hmget("pente:stats", "reserved_bytes", "ready_chunks") == [b"0", b"0"]
