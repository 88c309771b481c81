"""Deliver ended jobs as Standard Webhooks events, from threads that no fit waits for."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import orjson
from standardwebhooks import Webhook

from pente.logs import log
from pente.model.jobs import Delivery, Job
from pente.results.documents import job_document
from pente.settings import Settings
from pente.store.connection import Unavailable
from pente.store.queue import Queue
from worker.posting import post

SENDERS = 8
_RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18000, 36000)
_TIMEOUT_SECONDS = 10
_IDLE_SECONDS = 0.5


def deliver_until(is_stopping: Callable[[], bool], queue: Queue, settings: Settings) -> None:
    """Send webhooks as they fall due. One that a killed sender held falls due again."""
    while not is_stopping():
        try:
            if due := queue.claim_webhook(lease_seconds=3 * _TIMEOUT_SECONDS):
                _attempt(queue, settings, *due)
                continue
        except Unavailable:
            pass  # the sweep reports this
        except Exception:
            log("webhook crashed", logging.ERROR, exception=True)
        time.sleep(_IDLE_SECONDS)


def _attempt(queue: Queue, settings: Settings, attempt: int, job: Job) -> None:
    url = job.spec.webhook_url or ""
    # The operator may have removed the host since the job was accepted.
    allowed = settings.allows_webhook(url)
    status = _send(url, job, settings.webhook_secret) if allowed else None
    outcome, delay = "dropped", 0
    if status is not None and 200 <= status < 300:
        outcome = "delivered"
    elif allowed and status != 410 and attempt <= len(_RETRY_SECONDS):
        outcome, delay = "retried", _RETRY_SECONDS[attempt - 1]
    queue.settle_webhook(job.id, outcome, delay)
    log(f"webhook {outcome}", job_id=job.id, attempt=attempt, http_status=status)


def _send(url: str, job: Job, secret: str) -> int | None:
    """The receiver's status code, or None if it gave none."""
    # Every attempt shows the webhook as it stood when the job ended, so that a retry is the same.
    document = job_document(replace(job, webhook=Delivery("pending", 0)))
    event = {"type": f"job.{job.status}", "timestamp": document["finished_at"], "data": document}
    body, message_id, now = orjson.dumps(event), f"msg_{job.id}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body.decode()),
    }
    return post(url, body, headers, _TIMEOUT_SECONDS)
