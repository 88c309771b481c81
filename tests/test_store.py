"""The store's transitions on a real Redis with no workers, so that each race can be staged."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import orjson
import pytest
import redis
from hypothesis import given, settings
from hypothesis import strategies as st

from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.model.records import FORMAT
from pente.options import Options
from pente.results.documents import job_document
from pente.settings import Settings
from pente.store import connection
from pente.store.admission import Refused
from pente.store.catalog import Catalog
from pente.store.connection import Connection
from pente.store.contents import Contents
from pente.store.formats import LaterFormat, records
from pente.store.queue import Queue
from pente.store.scripts import SCRIPTS
from service import items
from tests.redises import PrivateRedis
from worker.descent.run import Work, run_slice

SLOW = Options("gradient_descent", 1e-12, standardize=False, max_iterations=10**12)


@pytest.fixture
def server():
    with PrivateRedis() as server:
        yield server


@pytest.fixture
def url(server):
    return server.url


@pytest.fixture
def catalog(url):
    return Catalog(Connection(url), Settings(), "me")


@pytest.fixture
def queue(url):
    """Its leases run out at once, so any sweep takes them back."""
    return Queue(Connection(url), 0)


def submit(catalog, count=1, options=None, key=None, **more):
    spec = Spec("fit" if count == 1 else "batch", options or Options(), ["x"], False, **more)
    columns = [np.tile([1.0, 2, 3], count), np.tile([2.0, 5, 3], count)]
    keys = [str(number) for number in range(count)]
    return catalog.submit(
        spec, Datasets(columns, 3 * np.arange(count + 1), keys, np.zeros(count, int)), key
    )


def work(queue, claim):
    read_block = partial(Contents(queue.connection, claim.job_id, claim.spec).block, claim.chunk)
    return run_slice(Work(claim.spec, claim.offsets, read_block), claim.checkpoint, 0)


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


@pytest.fixture
def large(catalog, queue):
    """A job whose one chunk has too many results to pass through a script, and that chunk, done."""
    random, count = np.random.default_rng(0), 1000
    rows = Datasets(
        list(random.normal(size=(2, 5 * count))),
        5 * np.arange(count + 1),
        list(map(str, range(count))),
        np.zeros(count, int),
    )
    job = catalog.submit(Spec("batch", Options(), ["x"], False), rows)
    claim = queue.claim()
    read_block = partial(Contents(queue.connection, job.id, job.spec).block, claim.chunk)
    done = run_slice(Work(claim.spec, claim.offsets, read_block))
    assert job.chunks == 1 and len(records.encode(done.results)) > 2**16
    return job, claim, done


def stored_results(catalog, job):
    [found] = items.select(Contents(catalog.connection, job.id, job.spec), {})
    return found.results.tobytes()


def test_large_results_count_only_from_the_holder_and_once(url, catalog, queue, large):
    job, stale, done = large
    other = replace(done, results=done.results[::-1].copy())
    queue.sweep("w", 1, 1)
    fresh, before = queue.claim(), dump(url)
    assert (commit(queue, stale, other), dump(url)) == (None, before)
    assert commit(queue, fresh, done) == "succeeded"
    before = dump(url)
    assert [commit(queue, claim, other) for claim in (fresh, stale)] == [None, None]
    assert dump(url) == before
    assert stored_results(catalog, job) == done.results.tobytes()


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_large_results_that_come_late_leave_nothing(url, catalog, queue, large, ending):
    job, claim, done = large
    getattr(catalog, ending)(job.id)
    before = dump(url)
    assert (commit(queue, claim, done), dump(url)) == (None, before)


@pytest.mark.parametrize(
    "obstacle",
    ["CONFIG SET maxmemory 1", "ACL SETUSER default -hsetnx", "SCRIPT FLUSH"],
)
def test_large_results_get_past_an_obstacle(server, catalog, queue, large, obstacle):
    job, claim, done = large
    server.admin.execute_command(*obstacle.split())
    assert commit(queue, claim, done) == "succeeded"
    assert stored_results(catalog, job) == done.results.tobytes()


@settings(max_examples=60)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.floats(0, 1), st.integers(0, 99))
def test_records_keep_every_bit_however_they_are_packed(lengths, varying_share, seed):
    spec, random = Spec("batch", Options(), ["a", "b"], False), np.random.default_rng(seed)
    words = random.integers(0, 2**63, (sum(lengths), spec.result_dtype.itemsize // 8))
    is_constant = random.random(words.shape[1]) > varying_share
    words[:, is_constant] = words[0, is_constant]
    runs = np.split(np.frombuffer(words, spec.result_dtype), np.cumsum(lengths))
    stored = b"".join(map(records.encode, runs))
    assert records.read_results(stored, spec).tobytes() == words.tobytes()


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_has_every_definition_that_it_names(name):
    def defined(source):
        return set(re.findall(r"^local (?:function )?(\w+)", source, re.MULTILINE))

    anywhere = set().union(*(defined(script.source) for script in SCRIPTS.values()))
    called = set(re.findall(r"(?<![.\w])(\w+)\(", SCRIPTS[name].source))
    assert called & anywhere <= defined(SCRIPTS[name].source)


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
    job = submit(catalog, key="mine", label="mine")
    claim = queue.claim("wakeup-1")
    commit(queue, claim, work(queue, claim))
    if ending == "expiry":
        time.sleep(1.05)
    else:
        catalog.delete(job.id)
    queue.sweep("w", 1, 0)
    assert set(dump(url)) == {"pente:stats", "pente:wakeups"}
    with redis.Redis.from_url(url) as client:
        assert client.hmget("pente:stats", "reserved_bytes", "ready_chunks") == [b"0", b"0"]


def test_a_lost_wakeup_is_replaced_and_a_waiting_one_is_not(server, catalog, queue):
    submit(catalog)
    sent = server.admin.lrange("pente:wakeups", 0, -1)
    time.sleep(0.55)
    queue.sweep("w", 3, 10)
    assert server.admin.lrange("pente:wakeups", 0, -1) == sent and len(sent) == 1
    server.admin.delete("pente:wakeups")
    queue.sweep("w", 3, 10)
    assert server.admin.llen("pente:wakeups") == 1


def test_no_wakeup_is_sent_for_a_task_that_will_ask_again(server, catalog, queue):
    assert queue.claim("idle", stays=True) is None
    job = submit(catalog)
    assert server.admin.llen("pente:wakeups") == 0
    assert queue.claim("idle", stays=True).job_id == job.id
    assert queue.claim("idle", stays=False) is None
    submit(catalog)
    assert server.admin.llen("pente:wakeups") == 1


@pytest.mark.parametrize("outage", ["restart", "gap"])
def test_an_outage_of_the_store_never_counts_against_a_job(server, catalog, queue, outage):
    job = submit(catalog)
    queue.sweep("w", 1, 10)
    for _ in range(4):
        queue.claim()
        if outage == "restart":
            server.stop()
            server.start()
        time.sleep(0.02)
        assert queue.sweep("w", 1, 10, 0.01 if outage == "gap" else 60) == [(job.id, "requeued")]
    outcomes = [queue.claim() and queue.sweep("w", 1, 10, 60)[0][1] for _ in range(3)]
    assert outcomes == ["requeued", "requeued", "abandoned"]


def test_progress_never_falls(catalog, queue):
    job, seen = submit(catalog, options=SLOW), []
    for fraction in (0.1, 0.477, 0.37, 0.0, 0.5):
        claim = queue.claim()
        done = replace(work(queue, claim), progress={"fraction": fraction})
        assert queue.renew(claim, done.progress, 0) is not None
        seen.append(catalog.read(job.id).progress["fraction"])
        commit(queue, claim, done)
        assert catalog.read(job.id).progress["fraction"] == seen[-1]
    assert seen == [0.1, 0.477, 0.477, 0.477, 0.5]


@pytest.mark.parametrize("queued_by", ["its own release", "the release of format 1"])
def test_a_later_format_is_left_alone(server, catalog, queue, monkeypatch, queued_by):
    with monkeypatch.context() as patch:
        patch.setattr(connection, "FORMAT", FORMAT + 1 if queued_by == "its own release" else 1)
        with suppress(LaterFormat):
            submit(catalog, key="k")
    [later_id] = [word.decode() for word in server.admin.zrange("pente:unstarted", 0, -1)]
    server.admin.hset(f"pente:job:{later_id}", "format", FORMAT + 1)
    ours = submit(catalog)
    claim = queue.claim("wakeup-1")
    assert (claim.job_id, commit(queue, claim, work(queue, claim))) == (ours.id, "succeeded")
    server.admin.delete("pente:wakeups")
    assert (queue.claim(), queue.sweep("w", 3, 10)) == (None, [])
    assert server.admin.llen("pente:wakeups") == 0
    assert catalog.page(None, None, 10) == ([catalog.read(ours.id)], None)
    for refused in (catalog.read, catalog.cancel, lambda _: submit(catalog, key="k")):
        with pytest.raises(LaterFormat, match="later release"):
            refused(later_id)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "FORMAT", FORMAT + 1)
        assert queue.claim().job_id == later_id
    assert queue.sweep("w", 3, 10) == []  # nor is its lease ours to take back


def test_a_later_release_runs_the_jobs_of_both_formats(catalog, queue, monkeypatch):
    earlier = submit(catalog)
    for module in ("pente.store.connection", "pente.store.formats.jobs"):
        monkeypatch.setattr(f"{module}.FORMAT", FORMAT + 1)
    later = submit(catalog)
    for job in (earlier, later):
        claim = queue.claim()
        assert (claim.job_id, commit(queue, claim, work(queue, claim))) == (job.id, "succeeded")
    assert [job.id for job in catalog.page(None, None, 10)[0]] == [later.id, earlier.id]


def test_a_retry_outlasts_new_fields_and_new_defaults(server, catalog):
    job = submit(catalog, options=Options(l2=0.5), key="k")
    # The spec as a release with other fields and defaults would have stored it.
    spec = orjson.loads(server.admin.hget(f"pente:job:{job.id}", "spec"))
    del spec["options"]["confidence"], spec["target"]
    spec["options"] |= {"max_iterations": 7, "retired": 1}
    server.admin.hset(f"pente:job:{job.id}", "spec", orjson.dumps(spec | {"retired": 1}))
    assert submit(catalog, options=Options(l2=0.5), key="k").id == job.id
    for other in (Options(), Options(l2=1.0), Options(l2=0.5, confidence=0.5)):
        with pytest.raises(Refused, match="conflict"):
            submit(catalog, options=other, key="k")


@pytest.mark.parametrize("count", [1, 50_000])
@pytest.mark.parametrize("reason", ["too_large", "memory_full", "queue_full", "conflict"])
def test_a_refused_upload_writes_nothing(server, catalog, count, reason):
    submit(catalog, options=SLOW, key="k")
    server.admin.hset("pente:stats", "reserved_bytes", 2**32 * (reason == "memory_full"))
    limits = {"too_large": {"max_redis_bytes": 10_000}, "queue_full": {"max_queued_jobs": 1}}
    catalog = replace(catalog, settings=Settings(**limits.get(reason, {})))
    written = server.admin.info("persistence")["aof_current_size"]
    with pytest.raises(Refused, match=reason):
        submit(catalog, count, key="k" if reason == "conflict" else None)
    assert server.admin.info("persistence")["aof_current_size"] == written


def test_round_numbers_reach_redis_as_integers(server, catalog, queue):
    """Redis 7.2 would write -1e+8."""
    job = submit(catalog)
    server.admin.hset(f"pente:job:{job.id}", "reserved", 10**8)
    server.admin.hset("pente:stats", "reserved_bytes", 10**8)
    assert catalog.cancel(job.id).status == "canceled"
    assert server.admin.hget("pente:stats", "reserved_bytes") == b"0"


def test_a_page_passes_over_a_bounded_number_of_expired_jobs(server, catalog):
    oldest = submit(catalog)
    server.admin.zadd("pente:list:me:all", {f"expired{n}": n for n in range(2, 2502)})
    pages = [catalog.page(None, None, 50)]
    assert server.admin.zcard("pente:list:me:all") == 1501
    while pages[-1][1]:
        pages.append(catalog.page(None, pages[-1][1], 50))
    assert [[job.id for job in jobs] for jobs, _ in pages] == [[], [], [oldest.id]]


def test_jobs_that_the_release_of_format_1_accepts_at_any_time_are_found_by_label(server, catalog):
    def as_format_1(count):
        spec = orjson.dumps(Spec("fit", Options(), ["x"], False, label="a"))
        fields = server.admin.hgetall(f"pente:job:{first.id}") | {b"spec": spec, b"format": 1}
        del fields[b"label"]
        last = server.admin.hincrby("pente:stats", "sequence", count)
        with server.admin.pipeline() as pipeline:
            for sequence in range(last - count + 1, last + 1):
                pipeline.hset(f"pente:job:{sequence}", mapping=fields | {b"sequence": sequence})
                pipeline.zadd("pente:list:me:all", {str(sequence): sequence})
            pipeline.execute()

    first = submit(catalog, label="a")
    as_format_1(1200)
    submit(catalog, label="a")
    catalog.change("5", {"label": "b"})
    assert len(catalog.page(None, None, 2000, "a")[0]) == 1201
    as_format_1(1)
    assert [job.sequence for job in catalog.page(None, None, 2, "a")[0]] == [1203, 1202]
    assert replace(catalog, owner="them").page(None, None, 2, "a") == ([], None)
    assert replace(catalog, owner="them").change(first.id, {"ttl": 1}) is None
