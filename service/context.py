"""What a view works with: the app's shared parts, and the caller's jobs and datasets."""

import re
import threading
from dataclasses import dataclass
from typing import Any

import orjson
from flask import Response, current_app, g, request

from pente.model.jobs import Job
from pente.model.refusals import Refusal
from pente.model.stored import Dataset
from pente.settings import Settings
from pente.store.catalog import Catalog
from pente.store.connection import Connection
from pente.store.contents import Contents
from pente.store.shelf import Shelf, no_such_dataset
from pente.store.storage.files import Storage
from pente.stored.source import Source
from service.problems import no_such_job
from service.traffic import Traffic

MAX_WAIT_SECONDS = 60
_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Shared:
    """One of these serves every thread of a process."""

    settings: Settings
    connection: Connection
    waiters: threading.Semaphore
    uploads: threading.Semaphore
    traffic: Traffic


def shared() -> Shared:
    return current_app.extensions["pente"]


def catalog() -> Catalog:
    parts = shared()
    return Catalog(parts.connection, parts.settings, g.owner)


def shelf() -> Shelf:
    parts = shared()
    return Shelf(parts.connection, parts.settings, g.owner)


def storage() -> Storage:
    parts = shared()
    return Storage(parts.connection, parts.settings)


def contents(job: Job) -> Contents:
    return Contents(shared().connection, job.id, job.spec, storage())


def own_dataset(dataset_id: str) -> Dataset:
    if (dataset := shelf().read(dataset_id)) is None:
        raise no_such_dataset()
    return dataset


def source(dataset: Dataset) -> Source:
    """The rows that the dataset had when it was read."""
    return Source(storage(), dataset.names, shelf().parts(dataset))


def found(job: Job | None) -> Job:
    if job is None:
        raise no_such_job()
    return job


def own_job(job_id: str, kind: str | None = None) -> Job:
    job = found(catalog().read(job_id))
    if kind and job.spec.kind != kind:
        raise Refusal(409, f"Only a {kind} has this, and the job is a {job.spec.kind}.")
    return job


def job_with_result(job_id: str) -> Job:
    """A fit that succeeded, or a batch that has ended in any way."""
    job = own_job(job_id)
    if not job.has_ended:
        raise Refusal(409, f"There is no result yet: the job is {job.status}.")
    if job.spec.kind == "fit" and job.status != "succeeded":
        raise Refusal(409, f"There is no result: the job's status is {job.status}.")
    return job


def preferred_wait() -> float:
    """Seconds that the `Prefer` header asks for. As RFC 7240 says, a malformed one is ignored."""
    match = _WAIT.search(request.headers.get("Prefer", ""))
    return min(float(match[1]), MAX_WAIT_SECONDS) if match else 0.0


def waited_for(job: Job, seconds: float) -> Job:
    """Wait for the job's end, unless so many callers wait that others would find no thread."""
    waiters = shared().waiters
    if job.has_ended or not seconds or not waiters.acquire(blocking=False):
        return job
    try:
        return found(catalog().wait(job, seconds))
    finally:
        waiters.release()


def page(items: list[dict[str, Any]], following: int | None) -> dict[str, Any]:
    """One page of a list. `following` is where the next one starts, if there is one."""
    return {"items": items, "next_cursor": None if following is None else str(following)}


def empty_reply() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def json_reply(document: Any, status: int = 200) -> Response:
    body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, content_type="application/json")
