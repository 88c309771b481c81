"""The adapter to Celery, which carries every wake-up call from the store to a worker.

A wake-up names no job and has no arguments: the woken task asks the store what there is to do. The
store also says when one is of use, and its sweep replaces any that is lost.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import quote

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from pente.store import failures
from pente.store.connection import Unavailable, url_options

TASK = "pente.work"
_QUEUE = "wakeups"
_TIMEOUT_SECONDS = 1.5
# The options of a URL, beside those for TLS, that Kombu takes too.
_SHARED_OPTIONS = ("socket_keepalive", "socket_timeout", "socket_connect_timeout", "client_name")


def celery_app(redis_url: str) -> Celery:
    """An application whose broker is the store's Redis. Making it opens no connection."""
    # Celery prefers these to its configuration, and any that is set is meant for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    options = url_options(redis_url)
    app, url = Celery("pente", set_as_current=False), _broker_url(options)
    app.conf.update(
        broker_url=url,
        broker_read_url=url,
        broker_write_url=url,
        # Without these, Kombu would accept any certificate.
        broker_use_ssl={name: options[name] for name in options if name.startswith("ssl_")},
        broker_transport_options={
            "global_keyprefix": "pente:",
            "priority_steps": [0],
            # Leases recover lost work. Celery's own redelivery is slow, and does not survive a
            # restart of Redis.
            "ack_emulation": False,
            "max_retries": 0,
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            **{name: options[name] for name in _SHARED_OPTIONS if name in options},
        },
        task_acks_late=False,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        accept_content=["json"],
    )
    return app


def _broker_url(options: dict[str, Any]) -> str:
    """The same server, user and database, in Kombu's spelling."""
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    login, database = f"{user}:{password}@" if user or password else "", options.get("db", 0)
    if options.get("connection_class") is redis.UnixDomainSocketConnection:
        return f"redis+socket://{login}{quote(options['path'])}?virtual_host={database}"
    host = options.get("host", "localhost")
    host = f"[{quote(host, safe=':')}]" if ":" in host else host
    return f"redis://{login}{host}:{options.get('port', 6379)}/{database}"


@cache
def sender(redis_url: str) -> Celery:
    """This process's application for sending. Ask early, to spare the first job its imports."""
    app = celery_app(redis_url)
    for part in ("send_task_message", "router", "producer_pool"):
        getattr(app.amqp, part)
    app.AsyncResult("")
    return app


def send(redis_url: str, task_ids: Sequence[bytes]) -> None:
    """Send wake-ups. A failure is only logged: the work is stored, and the sweep tries again."""
    if not task_ids:
        return
    try:
        with _as_redis_errors():
            for task_id in task_ids:
                sender(redis_url).send_task(
                    TASK, task_id=task_id.decode(), ignore_result=True, declare=[]
                )
    except Unavailable as error:
        if failures.explain(error) is not failures.FULL:  # which the sweep reports once
            failures.report(error, doing="sending a wake-up")


def count_waiting(redis_url: str) -> int:
    """How many wake-ups no worker has taken yet."""
    with _as_redis_errors(), sender(redis_url).connection_or_acquire() as connection:
        return connection.default_channel.queue_declare(_QUEUE).message_count


@contextmanager
def _as_redis_errors() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        cause = error.__cause__
        raise (cause if isinstance(cause, Unavailable) else redis.ConnectionError(error)) from None
