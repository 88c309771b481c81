"""Read, list, change, cancel and delete jobs."""

from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from pente.logs import log
from pente.model.refusals import Refusal
from pente.results import paths
from pente.results.documents import job_document
from service import context
from service.intake import bodies
from service.openapi import PREFER, content, endpoint, reference, request_body
from service.problems import no_such_job
from service.schemas import requests, responses
from service.schemas.jobs import Changes, JobSearch

blueprint = Blueprint("jobs", __name__, description="Follow and manage jobs.")

_JOB = {200: content("The job.", reference("Job"))}


def job_page(query: dict[str, Any]) -> dict[str, Any]:
    limit, before = query["limit"], requests.position(query.get("cursor"))
    jobs, following = context.catalog().page(query.get("status"), before, limit, query.get("label"))
    return context.page([job_document(job) for job in jobs], following)


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs",
    {200: content("A page of jobs.", responses.JobPage)},
    query=JobSearch,
)
def list_jobs(query: dict[str, Any]) -> Response:
    """List your jobs, newest first"""
    return context.json_reply(job_page(query))


@endpoint(blueprint, "GET", "/v1/jobs/<id>", _JOB, headers=(PREFER,))
def get_job(_query: dict[str, Any], job_id: str) -> Response:
    """Get a job's progress, or its result"""
    job = context.waited_for(context.own_job(job_id), context.preferred_wait())
    return context.json_reply(job_document(job))


@endpoint(
    blueprint,
    "PATCH",
    "/v1/jobs/<id>",
    _JOB,
    refusals=(413, 415),
    requestBody=request_body("What to change.", Changes, {"label": "in use", "ttl": 0}),
)
def change_job(_query: dict[str, Any], job_id: str) -> Response:
    """Change a job's label, or how long it is kept"""
    job = context.found(context.catalog().change(job_id, read_changes()))
    log("job changed", job_id=job.id, ttl=job.ttl)
    return context.json_reply(job_document(job))


def read_changes() -> dict[str, Any]:
    if not bodies.is_json() and request.mimetype != "application/merge-patch+json":
        raise Refusal(415, "Set Content-Type to application/json.")
    with bodies.received() as body:
        return Changes().check(bodies.parse_json(body))


@endpoint(blueprint, "POST", "/v1/jobs/<id>/cancel", _JOB)
def cancel_job(_query: dict[str, Any], job_id: str) -> Response:
    """Cancel a job

    A job that has ended stays as it is. A batch keeps the items already done.
    """
    job = context.found(context.catalog().cancel(job_id))
    log("cancel requested", job_id=job.id, status=job.status)
    return context.json_reply(job_document(job))


@endpoint(blueprint, "DELETE", "/v1/jobs/<id>", {204: content("The job is gone.")})
def delete_job(_query: dict[str, Any], job_id: str) -> Response:
    """Stop a job and remove all its data"""
    if not context.catalog().delete(job_id):
        raise no_such_job()
    log("job deleted", job_id=job_id)
    return context.empty_reply()


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/history",
    {200: content("At most 1,000 iterates, the early ones densest.", responses.History)},
    refusals=(409,),
)
def get_history(_query: dict[str, Any], job_id: str) -> Response:
    """Get the path of a single fit, also while it runs"""
    history = context.contents(context.own_job(job_id, "fit")).history()
    return context.json_reply({"items": paths.history_items(history)})


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/path",
    {200: content("100 penalties, the largest first.", responses.PenaltyPath)},
    refusals=(409,),
)
def get_path(_query: dict[str, Any], job_id: str) -> Response:
    """Get the held-out error and the coefficients at each penalty that `auto` tried"""
    job = context.job_with_result(job_id)
    if not job.spec.has_path:
        raise Refusal(409, "Only a single fit with `l1=auto` or `l2=auto` has a path.")
    [model] = context.contents(job).models(0)
    return context.json_reply({"items": paths.penalty_items(model, job.spec)})
