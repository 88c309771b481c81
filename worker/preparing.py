"""Convert and group the rows of a long stored dataset, so that its job has chunks to fit."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store import planning
from pente.store.claims import Preparation
from pente.store.connection import Unavailable
from pente.store.contents import Gone
from pente.store.queue import Queue


class _Stopping(Exception):
    pass


def prepare(
    queue: Queue,
    claim: Preparation,
    is_stopping: Callable[[], bool],
    let_others_pass: Callable[[float], None],
) -> None:
    """Nothing is saved on the way: after a crash, another worker starts again."""
    last_pause, is_over = time.monotonic(), threading.Event()

    def keep_lease() -> None:
        """One step may read a whole column, to learn its decimal mark."""
        while not is_over.wait(queue.lease_seconds / 3):
            with suppress(Unavailable):
                queue.renew(claim, {}, 0)

    def pause() -> None:
        nonlocal last_pause
        seconds = time.monotonic() - last_pause
        if is_stopping():
            raise _Stopping
        spare_slots = queue.renew(claim, {}, seconds)
        if spare_slots is None:
            raise Gone(claim.job_id)
        if not spare_slots:
            let_others_pass(seconds)
        last_pause = time.monotonic()

    threading.Thread(target=keep_lease, daemon=True).start()
    try:
        _prepare(queue, claim, pause)
    except _Stopping:
        queue.hand_back(claim)
    except Refusal as refusal:
        if planning.refuse(queue.connection, claim, refusal):
            log("job ended", job_id=claim.job_id, status="failed")
    except Gone:
        pass
    finally:
        is_over.set()


def _prepare(queue: Queue, claim: Preparation, pause: Callable[[], None]) -> None:
    # Polars is slow to import, and must not start its threads before the pool is forked.
    from pente.stored import preparing
    from pente.stored.source import Source

    assert queue.storage is not None
    order = planning.order(queue.connection, claim)
    chosen = preparing.select(Source(queue.storage, order.names, order.parts), claim.spec)
    with preparing.in_pieces(chosen, claim.spec, pause) as (spec, datasets):
        planning.plan(queue.storage, claim, spec, datasets)
