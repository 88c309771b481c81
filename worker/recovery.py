"""The sweep that every worker runs beside its pool, so that recovery needs no one process."""

import logging
import secrets
import threading

from pente.logs import log
from pente.store.connection import Unavailable
from pente.store.queue import Queue
from worker import health

_INTERVAL_SECONDS = 0.5
_ALIVE_SECONDS = 3


def sweep_until(stopping: threading.Event, queue: Queue, slots: int) -> None:
    """Sweep twice a second, and once more at the end to withdraw this worker."""
    name, was_available = secrets.token_hex(8), True
    while True:
        is_last = stopping.is_set()
        try:
            for job_id, outcome in queue.sweep(name, slots, 0 if is_last else _ALIVE_SECONDS):
                log("lease expired", logging.WARNING, job_id=job_id, outcome=outcome)
            health.beat()
            was_available = True
        except Unavailable:
            if was_available:
                log("redis unavailable", logging.WARNING)
            was_available = False
        if is_last:
            health.clear()
            return
        stopping.wait(_INTERVAL_SECONDS)
