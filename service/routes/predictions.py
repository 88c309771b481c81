"""Use what was fitted: predictions, and the covariance of the coefficients."""

from typing import Any

from flask import Response
from flask_smorest import Blueprint

from pente.model.refusals import Refusal, invalid
from pente.results.covariance import covariance
from service import context, items
from service.intake import bodies
from service.openapi import content, endpoint, reference, request_body
from service.predictions import points
from service.schemas import predictions as schemas

blueprint = Blueprint("predictions", __name__, description="Use what was fitted.")

_REQUEST = schemas.PredictRequest()
_EITHER = {"oneOf": [reference("Predictions"), reference("BatchPredictions")]}


@endpoint(
    blueprint,
    "POST",
    "/v1/jobs/<id>/predict",
    {200: content("A fit's predictions, or those of each item of a batch.", _EITHER)},
    refusals=(409, 413, 415),
    requestBody=request_body("The points to predict at.", schemas.PredictRequest, {"x": [4, 5]}),
)
def predict(_query: dict[str, Any], job_id: str) -> Response:
    """Predict, with confidence and prediction intervals

    For a batch, send one `x` for every dataset, or `items` with an `x` for each key.
    """
    job = context.job_with_result(job_id)
    if not bodies.is_json():
        raise Refusal(415, "Set Content-Type to application/json.")
    with bodies.received() as body:
        return context.json_reply(points.answer(job, _REQUEST.check(bodies.parse_json(body))))


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/covariance",
    {200: content("The covariance matrix.", schemas.Covariance)},
    refusals=(409,),
    query=schemas.CovarianceQuery,
)
def get_covariance(query: dict[str, Any], job_id: str) -> Response:
    """Get the covariance of the exact coefficients

    It is of the kind that `standard_errors` chose.
    """
    job = context.job_with_result(job_id)
    if job.spec.kind == "batch" and "key" not in query:
        raise invalid("/key", "Name one of the batch's items, as `key`.")
    contents = context.contents(job)
    item = items.find(contents, query["key"] if "key" in query else contents.labels(0).keys[0])
    model = contents.models(item.chunk)[item.places[0]]
    names, matrix = covariance(model, item.results[0], job.spec)
    return context.json_reply({"names": names, "matrix": matrix})
