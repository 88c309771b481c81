"""What a woken worker does: run ready chunks, a slice at a time."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pente.logs import log
from pente.model.jobs import FINAL_STATUSES
from pente.model.layout import Records
from pente.model.records import Slice
from pente.store import failures
from pente.store.claims import Claim, Claimed, Shard
from pente.store.connection import Unavailable
from pente.store.contents import Gone
from pente.store.queue import Queue
from pente.store.storage.backends import NoSuchFile, StorageError
from pente.store.storage.rows import forget_recent
from worker import preparing, shards
from worker.descent.run import read_segments, run_slice
from worker.rows import place_outliers, work_of

# About the longest that a new job waits for a busy worker.
SLICE_SECONDS = 0.04
# A slice runs longer when its checkpoint is large, so that copying stays a small part of it.
_COPIED_BYTES_PER_SECOND = 100e6
# A checkpoint is saved only once there has been a second of work for this many of its bytes.
_SAVED_BYTES_PER_SECOND = 2e6
_KEEP_ROWS_SECONDS = 1  # for so long, an idle task keeps the rows that it has read
_RETRY_SECONDS = 0.5
_SMALL_CHECKPOINT = int(SLICE_SECONDS * _SAVED_BYTES_PER_SECOND)


@dataclass(frozen=True, slots=True)
class Task:
    """One answer to a wake-up call."""

    queue: Queue
    id: str
    is_stopping: Callable[[], bool]
    # How long it waits in the store when out of work. Celery's dispatch of a new task would cost
    # a small job more than its fit does.
    stay_seconds: float
    may_prepare: bool = True  # not in a process that will fork


def drain(task: Task) -> None:
    """Run slices and shards until no work has come for a while, or until the worker stops."""
    claim = None
    try:
        claim = None if task.is_stopping() else task.queue.claim(task.id, stays=True)
        while claim := claim or _await_claim(task):
            claim = _work_on(task, claim)
        task.queue.leave(task.id)
    except Unavailable as error:
        failures.report(error, job_id=claim and claim.job_id)
    except Exception:
        # The lease runs out, and the sweep tries the chunk again or gives it up.
        log("slice crashed", logging.ERROR, exception=True, job_id=claim and claim.job_id)
    finally:
        forget_recent()


def _work_on(task: Task, claim: Claimed) -> Claimed | None:
    """Do what was claimed, and perhaps claim the next."""
    try:
        if isinstance(claim, Shard):
            return _help(task, claim)
        if isinstance(claim, Claim):
            return _take_turn(task, claim)
        if task.may_prepare:
            preparing.prepare(task.queue, claim, task.is_stopping, partial(_let_others_pass, task))
            return None if task.is_stopping() else task.queue.claim(task.id, stays=True)
    except StorageError as error:
        # The files of a job that has ended are soon deleted. Any other loss is the sweep's matter.
        if isinstance(error, NoSuchFile):
            if not isinstance(claim, Shard) and task.queue.renew(claim, {}, 0) is not None:
                raise
            return None
        log("storage unavailable", logging.WARNING, job_id=claim.job_id, message=str(error))
    time.sleep(_RETRY_SECONDS)
    if not isinstance(claim, Shard):
        task.queue.hand_back(claim)
    return None


def _await_claim(task: Task) -> Claimed | None:
    started = time.monotonic()
    while not task.is_stopping() and (idle := time.monotonic() - started) < task.stay_seconds:
        if idle > _KEEP_ROWS_SECONDS:
            forget_recent()
        if claim := task.queue.await_claim(task.id):
            return claim
    return None


def _take_turn(task: Task, claim: Claim) -> Claimed | None:
    """Run a chunk until its checkpoint is worth saving, commit it, and claim the next.

    That is one slice, except for a wide fit. Between its slices it keeps the checkpoint in memory,
    renews the lease, learns of a cancel, and lets lighter work pass.
    """
    queue, unsaved, worked = task.queue, None, 0.0
    while ran := _run(task, claim):
        done, seconds = ran
        unsaved, worked = _joined(unsaved, done), worked + seconds
        is_stopping = task.is_stopping()
        if is_stopping or worked >= len(done.checkpoint) / _SAVED_BYTES_PER_SECOND:
            return _commit(task, claim, unsaved, seconds, go_on=not is_stopping)
        spare_slots = _patiently(queue, partial(queue.renew, claim, done.progress, seconds))
        if spare_slots is None:
            break
        finished = claim.done + len(done.results)
        claim = replace(claim, checkpoint=done.checkpoint, done=finished, spare_slots=spare_slots)
        if not spare_slots:
            _let_others_pass(task, seconds)
    return task.queue.claim(task.id, stays=True)


def _let_others_pass(task: Task, seconds: float) -> None:
    """Give about this long to the chunks next in turn, while their checkpoints are small."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        claim = task.queue.claim(max_checkpoint=_SMALL_CHECKPOINT)
        if not isinstance(claim, Claim):
            return
        try:
            # A shared pass could outlast the wide fit's lease.
            if ran := _run(task, replace(claim, spare_slots=0)):
                _commit(task, claim, *ran, go_on=False)
        except Unavailable:
            raise
        except StorageError:
            task.queue.hand_back(claim)
            return
        except Exception:  # which must not cost the wide fit its lease too
            log("slice crashed", logging.ERROR, exception=True, job_id=claim.job_id)


def _help(task: Task, shard: Shard) -> Claimed | None:
    """Read a shard of another task's chunk, and claim the next."""
    queue, started = task.queue, time.monotonic()
    try:
        sums = read_segments(work_of(queue, shard), shard.checkpoint, shard.segments)
    except Gone:
        return queue.claim(task.id, stays=True)
    seconds = time.monotonic() - started
    return queue.deliver(shard, sums, seconds, go_on=not task.is_stopping(), task=task.id)


def _run(task: Task, claim: Claim) -> tuple[Slice, float] | None:
    """One slice and the seconds that it took, or None if the job is gone."""
    queue, started = task.queue, time.monotonic()
    try:
        done = _patiently(queue, partial(_slice, task, claim))
        _patiently(queue, partial(place_outliers, queue, claim, done))
    except Gone:
        return None
    return done, time.monotonic() - started


def _slice(task: Task, claim: Claim) -> Slice:
    """Work for a slice's time. A pass that is shared out is not broken off when that is up."""
    work = replace(work_of(task.queue, claim), may_share=claim.spare_slots > 0)
    seconds = SLICE_SECONDS + len(claim.checkpoint) / _COPIED_BYTES_PER_SECOND
    deadline = time.monotonic() + seconds
    done = run_slice(work, claim.checkpoint, seconds)
    while done.segments:
        checkpoint = done.checkpoint
        sums = shards.share(task.queue, claim, work, checkpoint, done.segments, task.is_stopping)
        done = _joined(done, run_slice(work, checkpoint, deadline - time.monotonic(), sums))
        if time.monotonic() >= deadline:
            break
    return done


def _joined(earlier: Slice | None, later: Slice) -> Slice:
    if earlier is None:
        return later
    return replace(
        later,
        results=_concatenated(earlier.results, later.results),
        models=np.concatenate([earlier.models, later.models]),
        history=np.concatenate([earlier.history, later.history]),
        restarted=earlier.restarted,
    )


def _concatenated(earlier: Records, later: Records) -> Records:
    """Into zeros, or the padding between fields would carry stray memory into the store."""
    return np.concatenate([earlier, later], out=np.zeros(len(earlier) + len(later), later.dtype))


def _commit(
    task: Task, claim: Claim, done: Slice, seconds: float, *, go_on: bool
) -> Claimed | None:
    commit = partial(task.queue.commit, claim, done, seconds, go_on=go_on, task=task.id)
    status, following = _patiently(task.queue, commit)
    if status in FINAL_STATUSES:
        log("job ended", job_id=claim.job_id, status=status)
    return following


def _patiently[Result](queue: Queue, attempt: Callable[[], Result]) -> Result:
    """Outlast a short absence of Redis, so that the work need not wait for a sweep."""
    deadline = time.monotonic() + queue.lease_seconds
    while True:
        try:
            return attempt()
        except Unavailable as error:
            if failures.explain(error) is not failures.OUTAGE or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
