"""One large dataset on several workers: the same bits, whatever becomes of the helpers."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pente.model.datasets import Datasets, offsets_of
from pente.model.jobs import Spec
from pente.options import Options
from pente.settings import Settings
from pente.store.catalog import Catalog, measure
from pente.store.claims import Claim, Shard
from pente.store.connection import Connection
from pente.store.contents import Contents, Gone
from pente.store.queue import Queue
from pente.store.sharing import Offer
from tests import kernels
from tests.redises import PrivateRedis
from tests.servers import until
from tests.test_store import dump, submit
from worker import shards, slices
from worker.descent.run import run_slice

SHARDS = [range(2), range(2, 4), range(4, 5), range(5, 6)]


@given(st.integers(0, 99), st.integers(2, 64), st.integers(2, 80), st.integers(2, 502))
def test_a_plan_covers_the_first_segments_once(first, count, slots, width):
    planned = shards.plan(range(first, first + count), slots, width)
    covered = [number for shard in planned for number in shard]
    assert covered == list(range(first, first + len(covered))) and len(covered) <= count
    assert len(planned) >= 2 and all(planned)


def test_quick_segments_make_one_shard_for_each_slot():
    assert shards.plan(range(10), 2, 22) == [range(5), range(5, 10)]


@pytest.fixture
def server():
    with PrivateRedis() as server:
        yield server


@pytest.fixture
def catalog(server):
    return Catalog(Connection(server.url), Settings(), "me")


@pytest.fixture
def queue(server):
    queue = Queue(Connection(server.url), 30)
    queue.sweep("w", 3, 60)
    return queue


def offered(queue):
    offer = Offer(queue, queue.claim(), SHARDS)
    offer.publish(b"checkpoint")
    return offer


def test_each_shard_is_taken_once_and_new_jobs_go_first(catalog, queue):
    submit(catalog)
    offer = offered(queue)
    assert offer.claim.spare_slots == 2
    first = queue.claim()
    assert (first.segments, first.checkpoint, offer.take()) == (SHARDS[1], b"checkpoint", SHARDS[2])
    small = submit(catalog)
    following = queue.deliver(first, {2: b"a", 3: b"b"}, 0, go_on=True)
    assert isinstance(following, Claim) and following.job_id == small.id
    last = queue.deliver(first, {2: b"a", 3: b"b"}, 0, go_on=True)
    assert (last.segments, last.checkpoint) == (SHARDS[3], b"checkpoint")
    assert (offer.take(), queue.claim()) == (None, None)
    assert (offer.gather(0), offer.gather(0)) == ({2: b"a", 3: b"b"}, {})


def test_slots_that_have_other_work_are_not_spare(catalog, queue):
    for _ in range(3):
        submit(catalog)
    assert queue.claim().spare_slots == 0


def test_sums_for_an_earlier_offer_are_discarded(catalog, queue):
    submit(catalog)
    offer, late = offered(queue), queue.claim()
    offer.publish(b"the next pass")
    assert queue.deliver(late, {2: b"a"}, 0, go_on=True).checkpoint == b"the next pass"
    assert offer.gather(0) == {}


@pytest.mark.parametrize("ending", ["cancel", "delete", "lost lease"])
def test_an_offer_ends_with_its_lease(server, catalog, queue, ending):
    job = submit(catalog)
    offer = offered(replace(queue, lease_seconds=0))
    early, late = queue.claim(), queue.claim()
    queue.deliver(early, {2: b"a"}, 0, go_on=False)
    if ending == "lost lease":
        assert queue.sweep("w", 3, 60) == [(job.id, "requeued")]
        assert isinstance(queue.claim(), Claim)
    else:
        getattr(catalog, ending)(job.id)
    assert queue.deliver(late, {4: b"a"}, 0, go_on=True) is None
    with pytest.raises(Gone):
        offer.take()
    kept = dump(server.url)
    assert not [key for key in kept if "sums" in key or "pending" in key or "ready" in key]
    assert not {b"offer:0", b"shared:0"} & set(kept.get(f"pente:data:{job.id}", ()))
    assert kept["pente:stats"][b"ready_chunks"] == b"0"


@pytest.fixture(scope="module")
def large():
    """A batch with a large dataset between two small ones, and that one's bits when read alone."""
    rows = np.random.default_rng(0).normal(size=(21, 310_100))
    spec = Spec("batch", Options(standard_errors="hc1"), [f"x{n}" for n in range(20)], False)
    datasets = Datasets(list(rows), offsets_of([50, 310_000, 50]), list("abc"), np.zeros(3, int))
    alone = run_slice(kernels.work(rows[:-1, 50:-50].T, rows[-1, 50:-50], standard_errors="hc1"))
    return spec, datasets, (alone.results.tobytes(), alone.models.tobytes())


def bits(catalog, job):
    assert catalog.wait(job, 60).counts["succeeded"] == 3
    contents = Contents(catalog.connection, job.id, job.spec)
    return contents.results(1).results.tobytes(), contents.models(1).tobytes()


@pytest.mark.parametrize("helper", ["absent", "lost", "of another release"])
def test_the_holder_reads_what_no_helper_does(catalog, queue, large, monkeypatch, helper):
    spec, datasets, expected = large
    publish, taken = Offer.publish, []

    def publish_and_fail_to_help(offer, checkpoint):
        publish(offer, checkpoint)
        taken.append(queue.claim() if helper != "absent" else None)
        if helper == "of another release" and isinstance(taken[-1], Shard):
            queue.deliver(taken[-1], dict.fromkeys(taken[-1].segments, b""), 0, go_on=False)

    monkeypatch.setattr(Offer, "publish", publish_and_fail_to_help)
    job = catalog.submit(spec, datasets)
    slices.drain(slices.Task(queue, "holder", lambda: False, 0))
    assert bits(catalog, job) == expected and len(taken) >= 3


def test_celery_spreads_a_large_dataset_over_the_slots(api, large):
    spec, datasets, expected = large
    catalog = Catalog(Connection(api.redis_url), Settings(), "shards")
    if measure(catalog.connection)[1]["slots"] < 2:
        pytest.skip("the worker has one slot")

    def is_helped():
        before = measure(catalog.connection)[1].get("shards:delivered", 0)
        job = catalog.submit(spec, datasets)
        assert bits(catalog, job) == expected
        catalog.delete(job.id)
        return measure(catalog.connection)[1].get("shards:delivered", 0) > before

    until(is_helped)


def test_a_task_that_stays_claims_a_new_job_with_no_wakeup(server, catalog, queue):
    claims = []
    assert queue.claim("idle", stays=True) is None
    waiter = threading.Thread(
        target=lambda: claims.append(until(lambda: queue.await_claim("idle")))
    )
    waiter.start()
    until(lambda: server.admin.info("clients")["blocked_clients"], pause=0)
    job = submit(catalog)
    waiter.join()
    assert (claims[0].job_id, server.admin.llen("pente:wakeups")) == (job.id, 0)
    assert claims[0].first_block.tolist() == [[1, 2, 3], [2, 5, 3]]


def test_a_task_that_leaves_wakes_another_for_what_it_was_rung_for(server, catalog, queue):
    queue.claim("idle", stays=True)
    submit(catalog)
    assert [server.admin.llen(f"pente:{name}") for name in ("bell", "wakeups")] == [1, 0]
    queue.leave("idle")
    assert server.admin.llen("pente:wakeups") == 1
