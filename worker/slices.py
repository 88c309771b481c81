"""What a woken worker does: run ready chunks, a slice at a time."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from pente.logs import log
from pente.model.jobs import FINAL_STATUSES
from pente.model.records import FITTED, Slice
from pente.store import failures
from pente.store.connection import Unavailable
from pente.store.contents import Contents, Gone
from pente.store.queue import Claim, Queue
from worker.descent.run import Work, run_slice

_Result = TypeVar("_Result")

# About the longest that a new job waits for a busy worker.
SLICE_SECONDS = 0.04
# A slice runs longer when its checkpoint is large, so that copying stays a small part of it.
_COPIED_BYTES_PER_SECOND = 100e6
# A checkpoint is saved only once there has been a second of work for this many of its bytes.
_SAVED_BYTES_PER_SECOND = 2e6
_SMALL_CHECKPOINT = int(SLICE_SECONDS * _SAVED_BYTES_PER_SECOND)
# A task that is out of work keeps asking for this long. A stream of small jobs then does not pay
# for Celery's dispatch of each, which costs more than the fit.
_STAY_SECONDS = 0.02
_ASK_SECONDS = 0.0003


@dataclass(frozen=True, slots=True)
class Task:
    """One answer to a wake-up call."""

    queue: Queue
    id: str
    is_stopping: Callable[[], bool]


def drain(task: Task) -> None:
    """Run slices for as long as there is work, or until the worker stops."""
    claim = None
    try:
        claim = _await_claim(task)
        while claim:
            claim = _take_turn(task, claim) or _await_claim(task)
    except Unavailable as error:
        failures.report(error, job_id=claim and claim.job_id)
    except Exception:
        # The lease runs out, and the sweep tries the chunk again or gives it up.
        log("slice crashed", logging.ERROR, exception=True, job_id=claim and claim.job_id)


def _await_claim(task: Task) -> Claim | None:
    deadline = time.monotonic() + _STAY_SECONDS
    while not task.is_stopping():
        stays = time.monotonic() < deadline
        claim = task.queue.claim(task.id, stays=stays)
        if claim or not stays:
            return claim
        time.sleep(_ASK_SECONDS)
    return None


def _take_turn(task: Task, claim: Claim) -> Claim | None:
    """Run a chunk until its checkpoint is worth saving, commit it, and claim the next.

    That is one slice, except for a wide fit. Between its slices it keeps the checkpoint in memory,
    renews the lease, learns of a cancel, and lets lighter work pass.
    """
    queue, checkpoint, unsaved, worked = task.queue, claim.checkpoint, None, 0.0
    while ran := _run(queue, claim, checkpoint):
        done, seconds = ran
        claim = replace(claim, done=claim.done + len(done.results))
        unsaved = done if unsaved is None else _joined(unsaved, done)
        checkpoint, worked = done.checkpoint, worked + seconds
        is_stopping = task.is_stopping()
        if is_stopping or worked >= len(checkpoint) / _SAVED_BYTES_PER_SECOND:
            return _commit(task, claim, unsaved, seconds, go_on=not is_stopping)
        if not _patiently(queue, partial(queue.renew, claim, done.progress, seconds)):
            break
        _let_others_pass(task, seconds)
    return None


def _let_others_pass(task: Task, seconds: float) -> None:
    """Give about this long to the chunks next in turn, while their checkpoints are small."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        claim = task.queue.claim(max_checkpoint=_SMALL_CHECKPOINT)
        if claim is None:
            return
        try:
            if ran := _run(task.queue, claim, claim.checkpoint):
                _commit(task, claim, *ran, go_on=False)
        except Unavailable:
            raise
        except Exception:  # which must not cost the wide fit its lease too
            log("slice crashed", logging.ERROR, exception=True, job_id=claim.job_id)


def _run(queue: Queue, claim: Claim, checkpoint: bytes) -> tuple[Slice, float] | None:
    """One slice and the seconds that it took, or None if the job is gone."""
    spec, started = claim.spec, time.monotonic()
    contents = Contents(queue.connection, claim.job_id, spec)
    read_block = partial(contents.block, claim.chunk)
    work = Work(spec, claim.offsets, read_block, claim.held_out, claim.done)
    seconds = SLICE_SECONDS + len(checkpoint) / _COPIED_BYTES_PER_SECOND
    try:
        done = _patiently(queue, partial(run_slice, work, checkpoint, seconds))
        _patiently(queue, partial(_place_outliers, contents, claim, done))
    except Gone:
        return None
    return done, time.monotonic() - started


def _place_outliers(contents: Contents, claim: Claim, done: Slice) -> None:
    """The kernels count a dataset's rows after screening. Callers know them by their source."""
    rows = done.results["summary"]["outlier_row"]
    found = np.flatnonzero((rows >= 0) & (done.results["summary"]["outcome"] == FITTED))
    if len(found):
        rows[found] = contents.places(claim.chunk, claim.done + found, rows[found].astype(np.int64))


def _joined(earlier: Slice, later: Slice) -> Slice:
    return replace(
        later,
        results=np.concatenate([earlier.results, later.results]),
        models=np.concatenate([earlier.models, later.models]),
        history=np.concatenate([earlier.history, later.history]),
        restarted=earlier.restarted,
    )


def _commit(task: Task, claim: Claim, done: Slice, seconds: float, *, go_on: bool) -> Claim | None:
    commit = partial(task.queue.commit, claim, done, seconds, go_on=go_on, task=task.id)
    status, following = _patiently(task.queue, commit)
    if status in FINAL_STATUSES:
        log("job ended", job_id=claim.job_id, status=status)
    return following


def _patiently(queue: Queue, attempt: Callable[[], _Result]) -> _Result:
    """Outlast a short absence of Redis, so that the work need not wait for a sweep."""
    deadline = time.monotonic() + queue.lease_seconds
    while True:
        try:
            return attempt()
        except Unavailable as error:
            if failures.explain(error) is not failures.OUTAGE or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
