"""The Celery application. Its one task is a wake-up call; the store says what there is to do.

`celery -A worker.app` finds it as `app`, made from the environment's settings.
"""

import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import billiard  # type: ignore[import-untyped]
from celery import Celery, bootsteps, signals
from celery.worker.state import maybe_shutdown

from pente.logs import log
from pente.settings import Settings
from pente.store import wakeups
from pente.store.connection import Connection, Unavailable
from pente.store.queue import Queue
from pente.store.storage.files import Storage
from worker import health, recovery, webhooks
from worker.recovery import State


def create_app(settings: Settings) -> Celery:
    app, queue, state = wakeups.celery_app(settings.redis_url), _queue(settings), State()
    app.conf.update(
        # A busy worker must not hold a wake-up call that an idle one could use.
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_concurrency=settings.worker_concurrency,
        worker_redirect_stdouts=False,
        # This touches no task of ours, but Celery warns at each lost connection unless it is set.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )
    worker_id = os.getpid()

    def is_stopping() -> bool:
        return state.is_stopping() or os.getppid() != worker_id

    def work(task: Any) -> None:
        from worker.slices import Task, drain

        drain(Task(queue, task.request.id, is_stopping, settings.worker_stay_seconds))

    app.task(work, name=wakeups.TASK, bind=True, shared=False)
    app.steps["worker"].add(_threads_step(settings, queue, state))
    app.steps["consumer"].add(_consuming_step(queue, state))
    return app


def _queue(settings: Settings) -> Queue:
    connection = Connection(settings.redis_url, settings.lease_seconds)
    return Queue(connection, settings.lease_seconds, Storage(connection, settings))


def _threads_step(settings: Settings, queue: Queue, state: State) -> type:
    class Threads(bootsteps.StartStopStep):  # type: ignore[misc]
        """The sweep, the webhooks' senders and the stand-in, which run beside the pool."""

        requires = ("celery.worker.components:Pool",)
        sweeper: threading.Thread | None = None

        def create(self, _worker: Any) -> None:
            # The pool's processes inherit the compiled kernels and `state`, so they must be
            # forked, which is not billiard's default on macOS.
            import worker.slices  # noqa: F401

            billiard.set_start_method("fork", force=True)
            health.temporary_folder()
            wakeups.sender(settings.redis_url)  # with which a task wakes helpers

        def start(self, worker: Any) -> None:
            self.sweeper = _start(recovery.sweep_until_stopped, state, queue, worker.concurrency)
            _start(_stand_in, state, queue)
            _start(recovery.tidy_until_stopped, state, queue.storage)
            for _sender in range(webhooks.SENDERS if settings.webhook_hosts else 1):
                _start(webhooks.deliver_until, state.is_stopping, queue, settings)

        def close(self, _worker: Any) -> None:
            state.stop()

        def stop(self, _worker: Any) -> None:
            state.stop()
            if self.sweeper:
                self.sweeper.join(2)

        terminate = stop

    return Threads


def _consuming_step(queue: Queue, state: State) -> type:
    class Consuming(bootsteps.StartStopStep):  # type: ignore[misc]
        """Lets the worker count as ready only while Celery is connected to its broker."""

        requires = ("celery.worker.consumer.control:Control",)

        def start(self, consumer: Any) -> None:
            state.is_consuming = True
            state.changed.set()
            log("worker ready", slots=consumer.controller.concurrency)

        def stop(self, _consumer: Any) -> None:
            """Celery connects again after this. It backs off to 30 s, so wait for Redis here."""
            state.is_consuming = False
            while not state.is_stopping():
                maybe_shutdown()
                time.sleep(0.2)
                with suppress(Unavailable):  # the sweep reports this
                    if not queue.is_full():
                        return

    return Consuming


def _start(target: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _stand_in(state: State, queue: Queue) -> None:
    """A full Redis takes no wake-up call, yet finishing jobs frees their rows. So work unbidden."""
    from worker.slices import Task, drain

    def is_over() -> bool:
        return state.is_stopping() or not state.is_full

    while not state.is_stopping():
        if state.is_full:
            drain(Task(queue, "stand-in", is_over, math.inf, may_prepare=False))
        time.sleep(recovery.INTERVAL_SECONDS)


def run(settings: Settings) -> int:
    """Work until a signal says to stop."""
    app = create_app(settings)
    queue = _queue(settings)
    recovery.wait_for_redis(queue)
    Storage(queue.connection, settings).require_shared()
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keep Pente's own
    worker = app.Worker(
        hostname=f"pente-{secrets.token_hex(4)}@{socket.gethostname()}",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def __getattr__(name: str) -> Celery:
    if name != "app":
        raise AttributeError(name)
    settings = Settings.from_environment()
    settings.require_redis()
    return globals().setdefault(name, create_app(settings))
