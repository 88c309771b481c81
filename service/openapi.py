"""Describe endpoints as they are declared, and write the OpenAPI document from that."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import yaml
from flask import Flask, Response, request
from flask_smorest import Api, Blueprint

from service import problems
from service.context import MAX_WAIT_SECONDS
from service.intake.retries import MAX_KEY
from service.schemas import predictions, requests, responses
from service.schemas.base import Query

View = Callable[..., Response]

_REFUSALS = {
    400: "The body cannot be parsed, or the Host is not one that is answered.",
    401: "The API key is missing or wrong.",
    403: "A write from another site's page.",
    404: "The job or dataset is unknown, expired or another caller's.",
    409: "The job has no such result, or none yet.",
    413: "Past a limit of size.",
    415: "The Content-Type or Content-Encoding is not supported.",
    422: "A field or parameter is invalid or unknown.",
    429: "The caller has too many unfinished jobs. See Retry-After.",
    503: "Redis is away or full, or the server is busy. See Retry-After.",
    507: "There is no room to store the rows.",
}
_ALWAYS = (400, 401, 422, 503)
_NAMED = (
    requests.Dataset,
    predictions.PredictItem,
    predictions.TablePredictions,
    responses.FitJob,
    responses.BatchJob,
    responses.Predictions,
    responses.BatchPredictions,
    responses.Problem,
)

PREFER = {
    "in": "header",
    "name": "Prefer",
    "description": f"`wait=N` holds the reply until the job ends, up to {MAX_WAIT_SECONDS} s.",
    "schema": {"type": "string"},
    "example": "wait=10",
}


def idempotency_key(description: str) -> dict[str, Any]:
    schema = {"type": "string", "minLength": 1, "maxLength": MAX_KEY}
    return {"in": "header", "name": "Idempotency-Key", "description": description, "schema": schema}


def reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def content(description: str, schema: Any = None, *other_types: str) -> dict[str, Any]:
    """A reply or a body: JSON by `schema`, and any other media types as bytes."""
    types = {"application/json": {"schema": schema}} if schema else {}
    for kind in other_types:
        types[kind] = {"schema": {"type": "string", "format": "binary"}}
    return {"description": description, **({"content": types} if types else {})}


def request_body(description: str, schema: Any, example: Any, *other_types: str) -> dict[str, Any]:
    """With a tuple of schemas, the JSON may follow any of them."""
    schema = {"anyOf": list(schema)} if isinstance(schema, tuple) else schema
    body = content(description, schema, *other_types)
    body["content"]["application/json"]["example"] = example
    return body | {"required": True}


def endpoint(
    blueprint: Blueprint,
    method: str,
    path: str,
    replies: dict[int, dict[str, Any]],
    *,
    refusals: tuple[int, ...] = (),
    query: type[Query] = Query,
    headers: tuple[dict[str, Any], ...] = (),
    **more: Any,
) -> Callable[[View], View]:
    """Route a view, whose name is its operation's ID and whose docstring is its description.

    The view gets the checked query, and then the ID in the path, if it has one.
    """
    schema, heeds_prefer = query(), PREFER in headers
    statuses = {*_ALWAYS, *refusals, *[404] * ("<id>" in path), *[403] * (method != "GET")}
    refused = {status: {"$ref": f"#/components/responses/Problem{status}"} for status in statuses}

    def declare(view: View) -> View:
        def call(**parts: str) -> Any:
            response = view(schema.check(request.args), *parts.values())
            if heeds_prefer:
                response.headers.add("Vary", "Prefer")
            return response

        call.__name__, call.__doc__ = view.__name__, view.__doc__
        documented = blueprint.doc(
            operationId=view.__name__,
            parameters=[{"in": "query", "schema": query}, *headers],
            responses={str(code): reply for code, reply in sorted((replies | refused).items())},
            **more,
        )(call)
        return blueprint.route(path, methods=[method])(documented)

    return declare


class _Api(Api):  # type: ignore[misc]
    DEFAULT_ERROR_RESPONSE_NAME = None


def register(app: Flask, blueprints: list[Blueprint]) -> None:
    app.config.update(API_TITLE="Pente", API_VERSION=version("pente"), OPENAPI_VERSION="3.1.0")
    summary = "Fits linear least-squares models by gradient descent, and checks them exactly."
    options = {"info": {"description": summary}, "security": [{"key": []}, {}]}
    api = _Api(app, spec_kwargs=options)
    components = api.spec.components
    components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for schema in _NAMED:
        if schema.__name__ not in components.schemas:
            components.schema(schema.__name__, schema=schema)
    kinds = {"fit": reference("FitJob")["$ref"], "batch": reference("BatchJob")["$ref"]}
    either = [reference("FitJob"), reference("BatchJob")]
    components.schema(
        "Job", {"oneOf": either, "discriminator": {"propertyName": "kind", "mapping": kinds}}
    )
    for status, description in _REFUSALS.items():
        body = {problems.MEDIA_TYPE: {"schema": reference("Problem")}}
        components.response(f"Problem{status}", {"description": description, "content": body})
    for blueprint in blueprints:
        api.register_blueprint(blueprint)
    app.extensions["openapi"] = api.spec


class _Plain(yaml.SafeDumper):
    """Writes a repeated part out in full, as some client generators do not follow aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def document(app: Flask, path_prefix: str = "") -> str:
    spec = app.extensions["openapi"].to_dict() | {"servers": [{"url": path_prefix or "/"}]}
    return yaml.dump(spec, Dumper=_Plain, sort_keys=False, allow_unicode=True, width=100)
