"""The Celery application. Its one task is a wake-up call; the store says what there is to do."""

import secrets
import threading
from typing import Any

from celery import Celery, signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from pente.logs import log
from pente.settings import Settings
from pente.store import wakeup
from pente.store.connection import Connection
from pente.store.queue import Queue
from worker import recovery, webhooks
from worker.slices import drain


class _Consumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Try twice a second. Celery backs off to 32 s, for which a returning Redis would wait."""
        return conn.ensure_connection(
            interval_start=0.5, interval_step=0, interval_max=0.5, callback=maybe_shutdown
        )


def create_app(settings: Settings, queue: Queue) -> Celery:
    app = Celery("pente")
    app.conf.update(
        broker_url=_broker_url(settings.redis_url),
        task_default_queue=wakeup.QUEUE,
        accept_content=["json"],
        task_ignore_result=True,
        # Leases recover lost work. Celery's own redelivery is slow, and does not survive a restart
        # of Redis.
        task_acks_late=False,
        broker_transport_options={"ack_emulation": False, "priority_steps": [0]},
        # A busy worker must not hold a wake-up call that an idle one could use.
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_consumer=_Consumer,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
    )

    def work() -> None:
        drain(queue)

    app.task(work, name=wakeup.TASK)
    return app


def _broker_url(redis_url: str) -> str:
    """Kombu spells a Unix socket, and its database, in its own way."""
    if not redis_url.startswith("unix://"):
        return redis_url
    return "redis+socket" + redis_url.removeprefix("unix").replace("?db=", "?virtual_host=")


def run(settings: Settings) -> int:
    """Work until a signal says to stop. Kernels were compiled on import, before the pool forks."""
    queue = Queue(Connection(settings.redis_url, settings.lease_seconds), settings.lease_seconds)
    slots, stopping = settings.worker_concurrency, threading.Event()
    sweeper = threading.Thread(target=recovery.sweep_until, args=(stopping, queue, slots))
    sweeper.daemon = True

    def start_threads(**_: Any) -> None:
        sweeper.start()
        for _sender in range(webhooks.SENDERS if settings.webhook_hosts else 1):
            arguments = (stopping, queue, settings)
            threading.Thread(target=webhooks.deliver_until, args=arguments, daemon=True).start()
        log("worker ready", slots=slots)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keep Pente's own
    signals.worker_ready.connect(start_threads, weak=False)
    worker = create_app(settings, queue).Worker(
        hostname=f"pente@{secrets.token_hex(4)}",
        concurrency=slots,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    stopping.set()
    if sweeper.is_alive():
        sweeper.join(2)
    return int(worker.exitcode or 0)
