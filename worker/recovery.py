"""The sweep that every worker runs beside its pool, so that recovery needs no one process."""

import logging
import mmap
import secrets
import threading
import time
from dataclasses import dataclass, field

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store import failures, tidying
from pente.store.connection import Unavailable
from pente.store.queue import Queue
from pente.store.storage.backends import StorageError
from pente.store.storage.files import Storage
from worker.health import Pulse

INTERVAL_SECONDS = 0.5
_ALIVE_SECONDS = 3


@dataclass(slots=True)
class State:
    """What the parts of one worker tell each other."""

    is_consuming: bool = False  # Celery is taking wake-up calls
    is_full: bool = False  # Redis is over its maxmemory
    changed: threading.Event = field(default_factory=threading.Event)
    # One byte of memory that the pool's processes share.
    _stop_flag: mmap.mmap = field(default_factory=lambda: mmap.mmap(-1, 1))

    def stop(self) -> None:
        self._stop_flag[0] = 1
        self.changed.set()

    def is_stopping(self) -> bool:
        return bool(self._stop_flag[0])


def wait_for_redis(queue: Queue) -> None:
    """Return once Redis does what is asked. Until then, log each new reason why it does not."""
    reported = None
    while True:
        try:
            queue.is_full()
            return
        except Unavailable as error:
            reported = _report_if_new(error, reported)
        time.sleep(INTERVAL_SECONDS)


def sweep_until_stopped(state: State, queue: Queue, slots: int) -> None:
    """Sweep twice a second, and once more at the end to withdraw this worker."""
    name, pulse, reported = secrets.token_hex(8), Pulse(), None
    # A gap between two sweeps that is longer than this could by itself make a lease run out.
    usual_gap = max(queue.lease_seconds / 2, 2 * INTERVAL_SECONDS)
    longest_gap: float | None = None
    while True:
        state.changed.clear()
        is_last = state.is_stopping()
        try:
            _watch_memory(state, queue)
            # On a full Redis the worker's own process stands in for the pool.
            working = 1 if state.is_full else slots * state.is_consuming
            alive = 0 if is_last else _ALIVE_SECONDS
            for job_id, outcome in queue.sweep(name, working, alive, longest_gap):
                log("lease expired", logging.WARNING, job_id=job_id, outcome=outcome)
            if working:
                pulse.beat()
            reported, longest_gap = None, usual_gap
        except Unavailable as error:
            reported, longest_gap = _report_if_new(error, reported), 0
        except Exception:
            log("sweep crashed", logging.ERROR, exception=True)
        if is_last:
            pulse.clear()
            return
        state.changed.wait(INTERVAL_SECONDS)


def tidy_until_stopped(state: State, storage: Storage) -> None:
    """Give storage back. This may be slow, so it does not hold up the sweep."""
    has_reported = False
    while not state.is_stopping():
        has_more = False
        try:
            has_more, has_reported = tidying.tidy(storage), False
        except Unavailable:
            pass  # the sweep reports this
        except (StorageError, Refusal) as error:
            if not has_reported:
                log("storage unavailable", logging.WARNING, message=str(error))
            has_reported = True
        except Exception:
            log("sweep crashed", logging.ERROR, exception=True)
        if not has_more:
            time.sleep(INTERVAL_SECONDS)


def _watch_memory(state: State, queue: Queue) -> None:
    was_full, state.is_full = state.is_full, queue.is_full()
    if state.is_full and not was_full:
        log(failures.FULL.event, logging.WARNING)


def _report_if_new(error: Exception, reported: failures.Cause | None) -> failures.Cause:
    cause = failures.explain(error)
    return cause if cause is reported else failures.report(error)
