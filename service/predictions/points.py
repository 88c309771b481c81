"""Predict at points that are given by position: one `x` for all, or an `x` for each key."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pente.client.keys import key_of_cells
from pente.model.datasets import offsets_of
from pente.model.jobs import Job, Spec
from pente.model.layout import Floats, Integers, Records
from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.results import prediction
from pente.results.documents import Document
from pente.results.row_forecasts import in_own_units
from service import context, items
from service.items import SUCCEEDED, Items
from service.predictions.point_values import read_points, read_weights
from service.predictions.row_errors import ERRORS, FINE, Codes, judged
from service.schemas.predictions import PredictItem

_ITEM = PredictItem()
_FIGURES = ("predictions", "confidence_intervals", "prediction_intervals")
_FIELDS = (*_FIGURES, "extrapolated", "errors")
_CANCELED = {"code": "canceled", "detail": "The batch was canceled before this item was fitted."}
DIVERGED = {"code": "diverged", "detail": "The descent diverged. Use the exact solution."}


@dataclass(frozen=True, slots=True)
class _Points:
    """Indexed by item, then point. One set of points may serve for all items."""

    x: Floats
    errors: Codes
    weights: Floats

    def __getitem__(self, index: Any) -> _Points:
        return _Points(self.x[index], self.errors[index], self.weights[index])


def answer(job: Job, asked: dict[str, Any]) -> Document:
    if ("x" in asked) == ("items" in asked) or ("items" in asked and job.spec.kind == "fit"):
        raise invalid("/x", "Send x, or a table, or for a batch items.")
    if "items" in asked:
        if "weights" in asked:
            raise invalid("/weights", "With items, weights go in each item.")
        return {"items": _by_key(job, asked["items"], asked["solution"])}
    answers = _for_all(job, asked)
    if job.spec.kind == "batch":
        return {"items": answers}
    if error := answers[0]["error"]:
        raise Refusal(409, error["detail"])
    return {name: answers[0][name] for name in _FIELDS}


def _check_count(points: int, spec: Spec) -> None:
    settings = context.shared().settings
    check_limit(settings, "max_predictions", points, "predictions (points times datasets)")
    check_size(settings, values=points * spec.columns)


def _for_all(job: Job, asked: dict[str, Any]) -> list[Document]:
    spec, contents = job.spec, context.contents(job)
    _check_count(len(asked["x"]) * job.counts["total"], spec)
    points = _Points(*read_points(asked["x"], spec, ""), read_weights(asked, ""))[None]
    return [
        found
        for chunk in items.select(contents, {})
        for found in _answers(chunk, contents.models(chunk.chunk), points, spec, asked["solution"])
    ]


def _by_key(job: Job, asked: list[Any], solution: str) -> list[Document]:
    """Answer in the order asked. Items of a chunk with equally many points are done together."""
    check_size(context.shared().settings, datasets=len(asked))
    numbers, keys = defaultdict(list), []
    for number, item in enumerate(asked):
        if not _is_sound(item):
            _ITEM.check_item(item, "items", number)
        key = item["key"]
        keys.append(key if type(key) is str else _joined(key, job.spec, f"/items/{number}/key"))
        numbers[keys[-1]].append(number)
    offsets = offsets_of([len(item["x"]) for item in asked])
    _check_count(offsets[-1], job.spec)
    weights = np.ones(offsets[-1])
    points = _Points(*_all_points(asked, offsets, job.spec), weights)
    for number, item in enumerate(asked):
        if "weights" in item:
            weights[offsets[number] : offsets[number + 1]] = read_weights(item, f"/items/{number}")
    unknown = {"code": "unknown_key", "detail": "The batch has no item with this key."}
    answers = [_refusal(key, unknown) for key in keys]
    contents = context.contents(job)
    for chunk in items.select(contents, {"key": numbers}):
        stored, alike = contents.models(chunk.chunk), defaultdict(list)
        for row, key in enumerate(chunk.keys):
            for number in numbers[key]:
                alike[len(asked[number]["x"])].append((row, number))
        for count, pairs in alike.items():
            rows, places = np.array(pairs).T
            own = offsets[places, None] + np.arange(count)
            found = _answers(chunk.take(rows), stored, points[own], job.spec, solution)
            for number, document in zip(places.tolist(), found, strict=True):
                answers[number] = document
    return answers


def _is_sound(item: Any) -> bool:
    """Only an item that looks wrong is worth the schema's time."""
    if type(item) is not dict or len(item) != 2 + (type(item.get("weights")) is list):
        return False
    return type(item.get("key")) in (str, list) and type(item.get("x")) is list


def _joined(cells: Any, spec: Spec, pointer: str) -> str:
    """The key of the item that has these cells in the `group_by` columns."""
    width = max(len(spec.group_by), 1)
    is_whole = type(cells) is list and len(cells) == width
    if not is_whole or any(type(cell) in (list, dict, float) for cell in cells):
        detail = f"A key is text, or a list of {width} cells of text, not {quoted(cells)}."
        raise invalid(pointer, detail)
    return key_of_cells(cells)


def _all_points(asked: list[Any], offsets: Integers, spec: Spec) -> tuple[Floats, Codes]:
    """Every item's points, end to end."""
    rows = [row if type(row) is list else [row] for item in asked for row in item["x"]]
    try:
        return read_points(rows, spec, "")
    except Refusal as problem:
        # Convert the item at fault alone, so that the refusal counts rows from its own first.
        for row in (problem.errors or [])[0]["pointer"].split("/")[2:3]:
            number = int(offsets.searchsorted(int(row), "right")) - 1
            read_points(asked[number]["x"], spec, f"/items/{number}")
        raise


def _refusal(key: str, error: Document) -> Document:
    return {"key": key, **dict.fromkeys(_FIELDS), "error": error}


def _answers(
    chunk: Items, stored: Records, points: _Points, spec: Spec, solution: str
) -> Iterator[Document]:
    fitted, able = chunk.statuses == SUCCEEDED, chunk.have(solution)
    points = points[able] if len(points.x) > 1 else points
    models, results = stored[chunk.places[able]], chunk.results[able]
    found = prediction.forecast(models, results, points.x, spec, solution, points.weights)
    errors = judged(points.errors, found, models, results, points.x, spec)
    figures = [in_own_units(getattr(found, name), spec.terms.y_transform) for name in _FIGURES]
    for values in figures if errors.any() else ():
        values[errors != FINE] = np.nan
    extrapolated = found.extrapolated & (points.errors == FINE)
    rows = zip(*figures, extrapolated, np.array(ERRORS)[errors].tolist(), strict=True)
    for key, error, is_fitted, is_able in zip(chunk.keys, chunk.errors, fitted, able, strict=True):
        if is_able:
            yield {"key": key, **dict(zip(_FIELDS, next(rows), strict=True)), "error": None}
        else:
            yield _refusal(key, DIVERGED if is_fitted else error or _CANCELED)
