"""How each refusal, or any other error, becomes an RFC 9457 reply, or a page for a person."""

import logging
from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any

import orjson
from flask import Flask, Response, current_app, render_template, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store import failures
from pente.store.admission import Refused
from pente.store.connection import Unavailable
from pente.store.contents import Gone
from pente.store.formats import LaterFormat
from pente.store.shelf import given_up, key_was_used
from pente.store.storage.backends import StorageError
from pente.store.storage.files import NotShared

MEDIA_TYPE = "application/problem+json"
_MAX_ERRORS = 20


def problem_body(refusal: Refusal) -> bytes:
    status = refusal.status
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": refusal.detail}
    return orjson.dumps({**body, "errors": refusal.errors} if refusal.errors else body)


def no_such_job() -> Refusal:
    return Refusal(404, "There is no such job. It may have expired or been deleted.")


def register(app: Flask) -> None:
    for kind in (HTTPException, Exception):
        app.register_error_handler(kind, _reply)


def _reply(error: Exception) -> Response:
    problem = as_problem(error)
    if _is_for_a_person():
        response = Response(render_template("problem.html", problem=problem), problem.status)
    else:
        response = Response(problem_body(problem), problem.status, content_type=MEDIA_TYPE)
    if problem.status in (429, 503):
        response.headers["Retry-After"] = "1"
    if problem.status == 401:
        response.headers.setlist("WWW-Authenticate", ['Basic realm="Pente"', "Bearer"])
    if allowed := getattr(error, "valid_methods", None):
        response.headers["Allow"] = ", ".join(allowed)
    return response


def _is_for_a_person() -> bool:
    """Some HTTP libraries ask for HTML too, so the API wants a sign that a link was followed."""
    if "text/html" not in request.headers.get("Accept", ""):
        return False
    is_api = request.path.startswith("/v1/") or request.blueprint not in (None, "pages")
    return not is_api or "Upgrade-Insecure-Requests" in request.headers


def as_problem(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ValidationError):
        errors = list(islice(_flatten(error.messages, ""), _MAX_ERRORS))
        where = errors[0]["pointer"][1:]
        return Refusal(422, f"{where}: {errors[0]['detail']}".removeprefix(": "), errors)
    if isinstance(error, Refused):
        return _explain(error)
    if isinstance(error, Gone):
        return no_such_job()
    if isinstance(error, HTTPException):
        return Refusal(error.code or 500, error.description or error.name)
    if isinstance(error, Unavailable):
        cause = failures.report(error)
        return Refusal(500 if cause is failures.FAULT else 503, cause.advice)
    if isinstance(error, StorageError | NotShared):
        log("storage unavailable", logging.ERROR, message=str(error))
        return Refusal(503, "The storage for rows is not available. The server's log says why.")
    if isinstance(error, LaterFormat):
        # During an upgrade, another try may reach an API of that release.
        return Refusal(503, str(error))
    job_id = (request.view_args or {}).get("id")
    return crashed(route=request.endpoint, job_id=job_id)


def _explain(refusal: Refused) -> Refusal:
    if refusal.reason == "conflict":
        return key_was_used()
    if refusal.reason == "swept":
        return given_up()
    if refusal.reason == "queue_full":
        limit = current_app.extensions["pente"].settings.max_queued_jobs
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


def crashed(**details: Any) -> Refusal:
    """Log the exception in hand, which is a fault of Pente's."""
    log("request crashed", logging.ERROR, exception=True, **details)
    return Refusal(500, "Pente failed on this request. The server's log says where.")


def _flatten(messages: Any, pointer: str) -> Iterator[dict[str, str]]:
    if isinstance(messages, dict):
        for name, inner in messages.items():
            step = str(name)[:80].replace("~", "~0").replace("/", "~1")
            yield from _flatten(inner, pointer if name == "_schema" else f"{pointer}/{step}")
    else:
        yield from ({"pointer": pointer, "detail": str(message)} for message in messages)
