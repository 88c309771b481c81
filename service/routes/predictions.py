"""Predict from a fit, or from the items of a batch."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from flask import Response
from flask_smorest import Blueprint

from pente.model.datasets import offsets_of
from pente.model.jobs import Job, Spec
from pente.model.layout import Floats, Integers, Records
from pente.model.records import DIVERGED
from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.results import prediction
from pente.results.documents import Document
from pente.tables import dates
from service import context, items
from service.intake import bodies
from service.intake.arrays import BadArray, pack
from service.items import SUCCEEDED, Items
from service.openapi import content, endpoint, reference, request_body
from service.schemas import requests

blueprint = Blueprint("predictions", __name__, description="Use what was fitted.")

_REQUEST, _ITEM = requests.PredictRequest(), requests.PredictItem()
_ARRAYS = ("predictions", "confidence_intervals", "prediction_intervals", "extrapolated")
_FIELDS = (*_ARRAYS, "errors")
_DIVERGED = {"code": "diverged", "detail": "The descent diverged. Use the exact solution."}
_CANCELED = {"code": "canceled", "detail": "The batch was canceled before this item was fitted."}
_EITHER = {"oneOf": [reference("Predictions"), reference("BatchPredictions")]}


@endpoint(
    blueprint,
    "POST",
    "/v1/jobs/<id>/predict",
    {200: content("A fit's predictions, or those of each item of a batch.", _EITHER)},
    refusals=(409, 413, 415),
    requestBody=request_body("The points to predict at.", requests.PredictRequest, {"x": [4, 5]}),
)
def predict(_query: dict[str, Any], job_id: str) -> Response:
    """Predict, with confidence and prediction intervals

    For a batch, send one `x` for every dataset, or `items` with an `x` for each key.
    """
    job = context.job_with_result(job_id)
    if not bodies.is_json():
        raise Refusal(415, "Set Content-Type to application/json.")
    with bodies.received() as body:
        asked = _REQUEST.check(bodies.parse_json(body))
        if ("x" in asked) == ("items" in asked) or ("items" in asked and job.spec.kind == "fit"):
            raise invalid("/x", "Send x or, for a batch, items instead.")
        if "items" in asked:
            return context.json_reply({"items": _by_key(job, asked["items"], asked["solution"])})
        answers = _for_all(job, asked["x"], asked["solution"])
        if job.spec.kind == "batch":
            return context.json_reply({"items": answers})
    if error := answers[0]["error"]:
        raise Refusal(409, error["detail"])
    return context.json_reply({name: answers[0][name] for name in _FIELDS})


def _check_count(points: int, spec: Spec) -> None:
    settings = context.shared().settings
    check_limit(settings, "max_predictions", points, "predictions (points times datasets)")
    check_size(settings, values=points * spec.columns)


def _for_all(job: Job, values: list[Any], solution: str) -> list[Document]:
    _check_count(len(values) * job.counts["total"], job.spec)
    x, contents = _points(values, job.spec, "")[None], context.contents(job)
    return [
        answer
        for chunk in items.select(contents, {})
        for answer in _answers(chunk, contents.models(chunk.chunk), x, job.spec, solution)
    ]


def _by_key(job: Job, asked: list[Any], solution: str) -> list[Document]:
    """Answer in the order asked. Items of a chunk with equally many points are done together."""
    check_size(context.shared().settings, datasets=len(asked))
    numbers = defaultdict(list)
    for number, item in enumerate(asked):
        if not _is_sound(item):
            _ITEM.check_item(item, "items", number)
        numbers[item["key"]].append(number)
    offsets = offsets_of([len(item["x"]) for item in asked])
    _check_count(offsets[-1], job.spec)
    points = _all_points(asked, offsets, job.spec)
    unknown = {"code": "unknown_key", "detail": "The batch has no item with this key."}
    answers = [_refusal(item["key"], unknown) for item in asked]
    contents = context.contents(job)
    for chunk in items.select(contents, {"key": numbers}):
        stored, alike = contents.models(chunk.chunk), defaultdict(list)
        for row, key in enumerate(chunk.keys):
            for number in numbers[key]:
                alike[len(asked[number]["x"])].append((row, number))
        for count, pairs in alike.items():
            rows, places = np.array(pairs).T
            x = points[offsets[places, None] + np.arange(count)]
            found = _answers(chunk.take(rows), stored, x, job.spec, solution)
            for number, answer in zip(places.tolist(), found, strict=True):
                answers[number] = answer
    return answers


def _is_sound(item: Any) -> bool:
    """Only an item that looks wrong is worth the schema's time."""
    is_pair = type(item) is dict and len(item) == 2
    return is_pair and type(item.get("key")) is str and type(item.get("x")) is list


def _all_points(asked: list[Any], offsets: Integers, spec: Spec) -> Floats:
    """Every item's points, end to end."""
    rows = [row if type(row) is list else [row] for item in asked for row in item["x"]]
    try:
        return _points(rows, spec, "")
    except Refusal as problem:
        row = int((problem.errors or [])[0]["pointer"].split("/")[2])
    # Convert the item at fault alone, so that the refusal counts rows from its own first.
    number = int(offsets.searchsorted(row, "right")) - 1
    return _points(asked[number]["x"], spec, f"/items/{number}")


def _refusal(key: str, error: Document) -> Document:
    return {"key": key, **dict.fromkeys(_FIELDS), "error": error}


def _answers(
    chunk: Items, stored: Records, x: Floats, spec: Spec, solution: str
) -> Iterator[Document]:
    """`x` holds points for each item, or one set of points for all."""
    fitted = chunk.statuses == SUCCEEDED
    able = fitted & ((chunk.results["summary"]["stop_reason"] != DIVERGED) | (solution == "exact"))
    points = x if len(x) == 1 else x[able]
    found = prediction.forecast(
        stored[chunk.places[able]], chunk.results[able], points, spec, solution
    )
    errors = np.array([None, "undetermined"])[found.undetermined.view(np.uint8)].tolist()
    rows = zip(*(getattr(found, name) for name in _ARRAYS), errors, strict=True)
    for key, error, is_fitted, is_able in zip(chunk.keys, chunk.errors, fitted, able, strict=True):
        if is_able:
            yield {"key": key, **dict(zip(_FIELDS, next(rows), strict=True)), "error": None}
        else:
            yield _refusal(key, _DIVERGED if is_fitted else error or _CANCELED)


def _points(values: list[Any], spec: Spec, pointer: str) -> Floats:
    width = len(spec.features)
    try:
        x = np.frombuffer(pack(_with_days(values, spec), "x", width)).reshape(-1, width)
    except BadArray as bad:
        raise invalid(pointer + bad.pointer, bad.detail) from None
    if np.isnan(x).any():
        row = np.isnan(x).any(axis=1).argmax()
        raise invalid(f"{pointer}/x/{row}", f"x[{row}] lacks a value.")
    return x


def _with_days(values: list[Any], spec: Spec) -> list[Any]:
    """Replace each ISO date, where its feature was a date, by its number of days."""
    dated = [place for place, name in enumerate(spec.features) if name in spec.dates]
    if not dated:
        return values
    rows = [row if isinstance(row, list) else [row] for row in values]
    spots = [
        (number, place)
        for number, row in enumerate(rows)
        for place in dated
        if place < len(row) and isinstance(row[place], str)
    ]
    days = dates.parse_iso(pl.Series([rows[n][place] for n, place in spots], dtype=pl.String))
    for (number, place), day in zip(spots, days.to_list(), strict=True):
        if day is None:
            detail = f"x[{number}] must hold an ISO date, not {quoted(rows[number][place])}."
            raise BadArray(f"/x/{number}", detail)
        rows[number][place] = day
    return rows
