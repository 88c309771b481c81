"""Accept fits and batches."""

from collections.abc import Callable
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from pente.logs import log
from pente.media import TABLE_TYPES
from pente.model.jobs import Job
from pente.results.documents import job_document
from service import context
from service.intake import bodies, from_file, from_json, from_stored, from_table, retries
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
    job = _from_json(kind, key) if bodies.is_json() else from_file.submit(query, kind, key)
    log("job accepted", job_id=job.id, kind=kind, datasets=job.counts.get("total"))
    return job


def _from_json(kind: str, key: str | None) -> Job:
    catalog = context.catalog()
    with bodies.received() as body:
        values, is_table = from_json.parse(body, kind)
        if not is_table:
            return catalog.submit(*from_json.read(values, kind, catalog.settings), key)
        if "data" in values:
            return catalog.submit(*from_table.from_data(values, kind, catalog.settings), key)
    return from_stored.submit(values, kind, key)


def _reply(job: Job) -> Response:
    seconds = context.preferred_wait()
    job = context.waited_for(job, seconds)
    response = context.json_reply(job_document(job), 201 if seconds and job.has_ended else 202)
    response.headers.add("Location", f"{request.script_root}/v1/jobs/{job.id}")
    return response
