"""What a woken worker does: run ready chunks, a slice at a time."""

import logging
import time
from functools import partial

from pente.logs import log
from pente.model.jobs import FINAL_STATUSES
from pente.model.records import Slice
from pente.store.connection import Unavailable
from pente.store.contents import Contents, Gone
from pente.store.queue import Claim, Queue
from worker.descent.run import Problem, run_slice

# About the longest that a new job waits for a busy worker.
SLICE_SECONDS = 0.04
# A slice runs longer when its checkpoint is large, so that saving stays a small part of it.
_CHECKPOINT_BYTES_PER_SECOND = 50e6
# A task ends after this long, which bounds how long a stopping worker holds any work.
_TASK_SECONDS = 0.25


def drain(queue: Queue) -> None:
    """Run slices until this task has had its time.

    When no work is ready the task takes the next wake-up calls itself, so that a stream of small
    jobs does not pay for Celery's dispatch of each, which costs more than the fit.
    """
    deadline = time.monotonic() + _TASK_SECONDS
    claim = None
    try:
        claim = queue.claim()
        while claim or time.monotonic() < deadline:
            if claim:
                claim = _work_on(queue, claim, deadline)
            else:
                claim = queue.claim_when_woken(deadline - time.monotonic())
    except Unavailable:
        log("redis unavailable", logging.WARNING, job_id=claim and claim.job_id)
    except Exception:
        # The lease runs out, and the sweep tries the chunk again or gives it up.
        log("slice crashed", logging.ERROR, exception=True, job_id=claim and claim.job_id)


def _work_on(queue: Queue, claim: Claim, deadline: float) -> Claim | None:
    """Run and commit one slice. Before the deadline, also claim the next."""
    started = time.monotonic()
    try:
        done = _run(queue, claim)
    except Gone:
        return queue.claim()
    now = time.monotonic()
    return _commit(queue, claim, done, now - started, go_on=now < deadline)


def _run(queue: Queue, claim: Claim) -> Slice:
    spec = claim.spec
    read_block = partial(Contents(queue.connection, claim.job_id, spec).block, claim.chunk)
    problem = Problem(
        spec.options,
        len(spec.features),
        spec.weighted,
        claim.offsets,
        read_block,
        spec.kind == "fit",
    )
    seconds = SLICE_SECONDS + len(claim.checkpoint) / _CHECKPOINT_BYTES_PER_SECOND
    return run_slice(problem, claim.checkpoint, seconds)


def _commit(
    queue: Queue, claim: Claim, done: Slice, seconds: float, *, go_on: bool
) -> Claim | None:
    """Commit, outlasting a short absence of Redis so that the work need not wait for a sweep."""
    deadline = time.monotonic() + queue.lease_seconds
    while True:
        try:
            status, following = queue.commit(claim, done, seconds, go_on=go_on)
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        else:
            if status in FINAL_STATUSES:
                log("job ended", job_id=claim.job_id, status=status)
            return following
