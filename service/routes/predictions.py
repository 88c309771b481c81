"""Use what was fitted: predictions, and the covariance of the coefficients."""

from functools import partial
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from pente.client.prediction_options import LACKING_HEADER
from pente.media import RESULT_TYPES, TABLE_TYPES
from pente.model.jobs import Job
from pente.model.refusals import invalid
from pente.results.covariance import covariance
from pente.tables import files, json_table
from service import context, items
from service.intake import bodies
from service.openapi import content, endpoint, reference, request_body
from service.predictions import points, tables
from service.schemas import predictions as schemas

blueprint = Blueprint("predictions", __name__, description="Use what was fitted.")

_POINTS, _TABLE = schemas.PredictRequest(), schemas.PredictTableRequest()
_ANSWERS = ("Predictions", "BatchPredictions", "TablePredictions")
_LACKING = {
    "description": "For a table in the request, how many rows have an `error`.",
    "schema": {"type": "integer"},
}


@endpoint(
    blueprint,
    "POST",
    "/v1/jobs/<id>/predict",
    {
        200: content(
            "The predictions at points, of a fit or of each item, or those of a table's rows.",
            {"anyOf": list(map(reference, _ANSWERS))},
            *list(RESULT_TYPES.values())[1:],
        )
        | {"headers": {LACKING_HEADER: _LACKING}}
    },
    refusals=(409, 413, 415),
    query=schemas.PredictQuery,
    requestBody=request_body(
        "The points to predict at, or a table: a file, `data` or a stored `dataset`.",
        (schemas.PredictRequest, schemas.PredictTableRequest),
        {"x": [4, 5]},
        *TABLE_TYPES.values(),
    ),
)
def predict(query: dict[str, Any], job_id: str) -> Response:
    """Predict, with confidence and prediction intervals

    A table's columns are matched by name, and in a batch each row goes to its own item. For points
    in a batch, send one `x` for every dataset, or `items` with an `x` for each key.
    """
    job = context.job_with_result(job_id)
    bodies.check_kind({})
    with bodies.received() as body:
        if bodies.is_json():
            return _for_json(job, bodies.parse_json(body), query)
        read = partial(files.read, body, request.mimetype, bodies.charset())
        return tables.answer_sent(job, read, query)


def _for_json(job: Job, sent: Any, query: dict[str, Any]) -> Response:
    """With a table, an option may be in the query or in the body."""
    if not isinstance(sent, dict) or not ("data" in sent or "dataset" in sent):
        for name in query:
            raise invalid(f"/{name}", f"{name} in the query is for a table, and not for points.")
        return context.json_reply(points.answer(job, _POINTS.check(sent)))
    for name in query.keys() & sent.keys():
        raise invalid(f"/{name}", f"{name} is in both the query and the body.")
    asked = _TABLE.check(query | sent)
    if "dataset" not in asked:
        return tables.answer_sent(job, partial(json_table.read, asked["data"]), asked)
    if "data" in asked:
        raise invalid("/dataset", "Send data or a dataset, and not both.")
    return tables.answer_stored(job, asked)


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
