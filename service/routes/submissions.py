"""Accept fits and batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from pente.logs import log
from pente.media import TABLE_TYPES
from pente.model.jobs import Job
from pente.model.refusals import Refusal
from pente.results.documents import job_document
from pente.store.admission import Refused
from pente.store.shelf import given_up
from pente.tables import files, json_table
from service import context
from service.intake import bodies, from_json, from_stored, from_table, retries
from service.openapi import PREFER, View, content, endpoint, idempotency_key, request_body
from service.schemas import requests, responses

blueprint = Blueprint("submissions", __name__, description="Send data to be fitted.")

_IDEMPOTENCY_KEY = idempotency_key(
    "The same key, data and options give the same job, for as long as it lives."
)
_LOCATION = {"Location": {"description": "The job's path.", "schema": {"type": "string"}}}
_FOLLOW = (
    "get_job",
    "cancel_job",
    "delete_job",
    "get_history",
    "get_results",
    "predict",
    "get_plot",
)


def _submission(
    path: str, query: Any, body: Any, example: dict[str, Any], job: Any
) -> Callable[[View], View]:
    links = {n: {"operationId": n, "parameters": {"id": "$response.body#/id"}} for n in _FOLLOW}
    more = {"headers": _LOCATION, "links": links}
    how = "JSON, or a file with its options in the query."
    return endpoint(
        blueprint,
        "POST",
        path,
        {
            201: content("The job, which ended within the wait.", job) | more,
            202: content("The job, which is on disk and will end.", job) | more,
        },
        refusals=(404, 413, 415, 429, 507),
        query=query,
        description="The query's parameters are for a file. With JSON, options go in the body.",
        headers=(PREFER, _IDEMPOTENCY_KEY),
        requestBody=request_body(how, body, example, *TABLE_TYPES.values()),
    )


@_submission(
    "/v1/fits",
    requests.FitFileQuery,
    (requests.FitRequest, requests.TableFitRequest),
    {"x": [1, 2, 3], "y": [2, 5, 3]},
    responses.FitJob,
)
def create_fit(query: dict[str, Any]) -> Response:
    """Fit one dataset"""
    return _reply(_accept("fit", query))


@_submission(
    "/v1/batches",
    requests.BatchFileQuery,
    (requests.BatchRequest, requests.TableBatchRequest),
    {"datasets": [{"key": "a", "x": [1, 2, 3], "y": [2, 5, 3]}], "l2": 0.1},
    responses.BatchJob,
)
def create_batch(query: dict[str, Any]) -> Response:
    """Fit many datasets with the same features and options"""
    return _reply(_accept("batch", query))


def _accept(kind: str, query: dict[str, Any]) -> Job:
    bodies.check_kind(query)
    key = retries.idempotency_key()
    try:
        job = _from_json(kind, key) if bodies.is_json() else _from_file(kind, query, key)
    except Refused as refusal:
        raise _explain(refusal) from None
    log("job accepted", job_id=job.id, kind=kind, datasets=job.counts.get("total"))
    return job


def _from_json(kind: str, key: str | None) -> Job:
    catalog = context.catalog()
    with bodies.received() as body:
        values, is_table = from_json.parse(body, kind)
        if not is_table:
            return catalog.submit(*from_json.read(values, kind, catalog.settings), key)
        if "data" in values:
            source = partial(json_table.read, values["data"])
            return catalog.submit(*from_table.read(source, values, kind, catalog.settings), key)
    return from_stored.submit(values, kind, key)


def _from_file(kind: str, query: dict[str, Any], key: str | None) -> Job:
    catalog = context.catalog()
    with bodies.received() as body:
        source = partial(files.read, body, request.mimetype, bodies.charset())
        return catalog.submit(*from_table.read(source, query, kind, catalog.settings), key)


def _explain(refusal: Refused) -> Refusal:
    if refusal.reason == "conflict":
        return Refusal(422, "This Idempotency-Key was used with other data or options.")
    if refusal.reason == "swept":
        return given_up()
    if refusal.reason == "queue_full":
        limit = context.shared().settings.max_queued_jobs
        return Refusal(429, f"You have {limit:,} unfinished jobs (PENTE_MAX_QUEUED_JOBS).")
    if refusal.reason == "too_large":
        return Refusal(
            413,
            f"This job and its results need {refusal.needed_bytes:,} bytes, which is more than "
            "Redis may ever hold (PENTE_MAX_REDIS_BYTES, or its own maxmemory). Send fewer "
            "datasets or rows, or ask for fewer coefficients.",
        )
    return Refusal(
        503,
        "Redis has no memory for this job and its results (PENTE_MAX_REDIS_BYTES, or its own "
        "maxmemory). Delete jobs that you have read, or try again when some have expired.",
    )


def _reply(job: Job) -> Response:
    seconds = context.preferred_wait()
    job = context.waited_for(job, seconds)
    response = context.json_reply(job_document(job), 201 if seconds and job.has_ended else 202)
    response.headers.add("Location", f"{request.script_root}/v1/jobs/{job.id}")
    return response
