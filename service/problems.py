"""Refusals, and how each becomes an RFC 9457 reply."""

import logging
from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any

import orjson
from flask import Flask, Response, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException

from pente.errors import PenteError
from pente.logs import log
from pente.settings import Settings
from pente.store.connection import Unavailable
from pente.store.contents import Gone

MEDIA_TYPE = "application/problem+json"
_MAX_ERRORS = 20


class Problem(PenteError):
    def __init__(self, status: int, detail: str, errors: list[dict[str, str]] | None = None):
        super().__init__(detail)
        self.status, self.detail, self.errors = status, detail, errors

    def body(self) -> bytes:
        title = HTTPStatus(self.status).phrase
        body = {"type": "about:blank", "title": title, "status": self.status, "detail": self.detail}
        return orjson.dumps({**body, "errors": self.errors} if self.errors else body)


def invalid(pointer: str, detail: str) -> Problem:
    """A 422 for one field or parameter."""
    return Problem(422, detail, [{"pointer": pointer, "detail": detail}])


def no_such_job() -> Problem:
    return Problem(404, "There is no such job. It may have expired or been deleted.")


def check_limit(settings: Settings, name: str, amount: int, what: str) -> None:
    """Refuse with 413 if `amount` is past the setting called `name`."""
    if amount > (limit := getattr(settings, name)):
        raise Problem(413, f"Too many {what}: the limit is {limit:,} (PENTE_{name.upper()}).")


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = orjson.dumps(value).decode()
    return text if len(text) <= 80 else text[:77] + '…"'


def register(app: Flask) -> None:
    for kind in (HTTPException, Exception):
        app.register_error_handler(kind, _reply)


def _reply(error: Exception) -> Response:
    problem = _as_problem(error)
    response = Response(problem.body(), problem.status, content_type=MEDIA_TYPE)
    if problem.status in (429, 503):
        response.headers["Retry-After"] = "1"
    if problem.status == 401:
        response.headers.setlist("WWW-Authenticate", ['Basic realm="Pente"', "Bearer"])
    if allowed := getattr(error, "valid_methods", None):
        response.headers["Allow"] = ", ".join(allowed)
    return response


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, ValidationError):
        errors = list(islice(_flatten(error.messages, ""), _MAX_ERRORS))
        where = errors[0]["pointer"][1:]
        return Problem(422, f"{where}: {errors[0]['detail']}".removeprefix(": "), errors)
    if isinstance(error, Gone):
        return no_such_job()
    if isinstance(error, HTTPException):
        return Problem(error.code or 500, error.description or error.name)
    if isinstance(error, Unavailable):
        log("redis unavailable", logging.WARNING, cause=type(error).__name__)
        return Problem(503, "Redis is not available. Accepted jobs are safe; try again shortly.")
    job_id = (request.view_args or {}).get("id")
    return crashed(route=request.endpoint, job_id=job_id)


def crashed(**details: Any) -> Problem:
    """Log the exception in hand, which is a fault of Pente's."""
    log("request crashed", logging.ERROR, exception=True, **details)
    return Problem(500, "Pente failed on this request. The server's log says where.")


def _flatten(messages: Any, pointer: str) -> Iterator[dict[str, str]]:
    if isinstance(messages, dict):
        for name, inner in messages.items():
            step = str(name)[:80].replace("~", "~0").replace("/", "~1")
            yield from _flatten(inner, pointer if name == "_schema" else f"{pointer}/{step}")
    else:
        yield from ({"pointer": pointer, "detail": str(message)} for message in messages)
