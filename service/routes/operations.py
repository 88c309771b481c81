"""What operators and their tools ask."""

from typing import Any

from flask import Response, current_app, request
from flask_smorest import Blueprint
from prometheus_client import CONTENT_TYPE_LATEST

from pente.model.refusals import Refusal
from pente.store.catalog import count_slots
from service import context, metrics, openapi
from service.openapi import content, endpoint
from service.schemas.responses import Health

blueprint = Blueprint("operations", __name__, description="Health, metrics and this document.")


@endpoint(blueprint, "GET", "/healthz", {200: content("It is alive.", Health)}, security=[])
def get_health(_query: dict[str, Any]) -> Response:
    """Whether this process is alive"""
    return context.json_reply({"status": "alive"})


@endpoint(blueprint, "GET", "/readyz", {200: content("It is ready.", Health)}, security=[])
def get_readiness(_query: dict[str, Any]) -> Response:
    """Whether Redis and a warmed-up worker are there"""
    if not count_slots(context.shared().connection):
        raise Refusal(503, "No worker is ready. Jobs are accepted, and wait for one.")
    return context.json_reply({"status": "ready"})


@endpoint(blueprint, "GET", "/metrics", {200: content("The metrics.", None, "text/plain")})
def get_metrics(_query: dict[str, Any]) -> Response:
    """Metrics for Prometheus"""
    body = metrics.exposition(context.shared().connection, context.shared().traffic)
    return Response(body, content_type=CONTENT_TYPE_LATEST)


@endpoint(blueprint, "GET", "/openapi.yaml", {200: content("The spec.", None, "application/yaml")})
def get_spec(_query: dict[str, Any]) -> Response:
    """This OpenAPI document"""
    return Response(openapi.document(current_app, request.script_root), mimetype="application/yaml")
