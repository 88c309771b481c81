"""What callers send to use a fitted model, and what they get beside `responses.Predictions`."""

from marshmallow import Schema, fields

from pente.client.prediction_options import SOLUTIONS, PredictionOptions
from pente.media import RESULT_TYPES
from pente.options import ReadingOptions
from service.schemas.base import Array, Query, Strict, about, choice, text
from service.schemas.options import fields_of
from service.schemas.requests import CELL_FIELDS, DATA

_CELL = {"type": ["number", "string", "boolean", "null"]}
_POINT = {"anyOf": [_CELL, {"type": "array", "items": _CELL}]}
_POINTS = "Raw features: a value, or a row of them, for each point. Dates are in ISO form."
_WEIGHT = {"type": ["number", "null"]}
_WEIGHTS = "One for each point, for its prediction interval. By default 1."
_KEY_CELL = {"type": ["string", "integer", "boolean", "null"]}


class PredictItem(Strict):
    key = fields.Raw(
        required=True,
        metadata=about(
            "The item's key, or a list of its cells in the `group_by` columns.",
            anyOf=[{"type": "string"}, {"type": "array", "items": _KEY_CELL}],
        ),
    )
    x = Array(_POINT, _POINTS, required=True)
    weights = Array(_WEIGHT, _WEIGHTS)


class PredictRequest(Strict):
    x = Array(_POINT, _POINTS)
    weights = Array(_WEIGHT, _WEIGHTS)
    items = Array(
        {"$ref": "#/components/schemas/PredictItem"}, "For a batch: its own `x` for each key."
    )
    solution = choice(SOLUTIONS, "Which fit predicts.", load_default="exact")


_FORMAT = choice(tuple(RESULT_TYPES), "Of the answer to a table; else `json`.")


class PredictTableRequest(Strict):
    class Meta:
        include = fields_of(PredictionOptions) | CELL_FIELDS

    data = DATA
    dataset = text("A stored dataset's ID, instead of `data`.")
    format = _FORMAT


class PredictQuery(Query):
    class Meta:
        include = fields_of(PredictionOptions, ReadingOptions, nullable=False)

    format = _FORMAT


class TablePredictions(Schema):
    items = fields.List(
        fields.Dict(keys=fields.String()),
        required=True,
        metadata=about(
            "For each row sent: its columns, `prediction`, `confidence_lower`, `confidence_upper`, "
            "`prediction_lower`, `prediction_upper`, `extrapolated`, `error`, and any `residual`, "
            "`leverage`, `studentized_residual` and `cooks_distance`."
        ),
    )


class CovarianceQuery(Query):
    key = fields.String(metadata=about("Which item of a batch."))


class Covariance(Schema):
    names = fields.List(
        fields.String(), required=True, metadata=about("The coefficients, then any `intercept`.")
    )
    matrix = fields.List(
        fields.List(fields.Float(allow_none=True)),
        required=True,
        metadata=about("null for a coefficient that has no standard error."),
    )
