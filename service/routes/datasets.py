"""Store tables, add to them, and read, list, change and delete them."""

from typing import Any

from flask import Response, request
from flask_smorest import Blueprint

from pente.logs import log
from pente.media import TABLE_TYPES
from pente.model.stored import Dataset
from pente.results.documents import timestamp
from pente.store.shelf import no_such_dataset
from service import context
from service.intake import uploads
from service.openapi import content, endpoint, idempotency_key, request_body
from service.routes.jobs import read_changes
from service.schemas import datasets as schemas
from service.schemas.jobs import Changes
from service.schemas.requests import position

blueprint = Blueprint("datasets", __name__, description="Upload a table once, and fit it often.")

_DATASET = content("The dataset.", schemas.StoredDataset)
_FOLLOW = ("get_dataset", "append_rows", "change_dataset", "delete_dataset")
_CREATED = _DATASET | {
    "headers": {"Location": {"description": "The dataset's path.", "schema": {"type": "string"}}},
    "links": {n: {"operationId": n, "parameters": {"id": "$response.body#/id"}} for n in _FOLLOW},
}
_KEY = idempotency_key("The same key, table and options are stored only once.")
_HOW = "JSON, or a file with its options in the query."
_EXAMPLE = {"data": {"price": [1.5, 2, 2.5], "units": [40, 31, 25]}}


def dataset_document(dataset: Dataset) -> dict[str, Any]:
    columns = [
        {"name": column.name, "type": column.type or "number", "missing": column.missing}
        for column in dataset.columns
    ]
    return {
        "id": dataset.id,
        "label": dataset.label,
        "rows": dataset.rows,
        "columns": columns,
        "bytes": dataset.bytes,
        "created_at": timestamp(dataset.created_at),
        "expires_at": timestamp(dataset.expires_at),
    }


def dataset_page(query: dict[str, Any]) -> dict[str, Any]:
    before = position(query.get("cursor"))
    datasets, following = context.shelf().page(before, query["limit"], query.get("label"))
    return context.page([dataset_document(dataset) for dataset in datasets], following)


@endpoint(
    blueprint,
    "POST",
    "/v1/datasets",
    {201: _CREATED},
    refusals=(413, 415, 507),
    query=schemas.UploadQuery,
    headers=(_KEY,),
    requestBody=request_body(_HOW, schemas.UploadRequest, _EXAMPLE, *TABLE_TYPES.values()),
)
def create_dataset(query: dict[str, Any]) -> Response:
    """Store a table

    A column that is ambiguous or holds a bad cell is stored too, and refused by a fit that uses it.
    """
    dataset = uploads.store(query, None)
    log("dataset stored", dataset_id=dataset.id, rows=dataset.rows)
    response = context.json_reply(dataset_document(dataset), 201)
    response.headers.add("Location", f"{request.script_root}/v1/datasets/{dataset.id}")
    return response


@endpoint(
    blueprint,
    "POST",
    "/v1/datasets/<id>/rows",
    {200: _DATASET},
    refusals=(413, 415, 507),
    query=schemas.AppendQuery,
    headers=(_KEY,),
    requestBody=request_body(_HOW, schemas.AppendRequest, _EXAMPLE, *TABLE_TYPES.values()),
)
def append_rows(query: dict[str, Any], dataset_id: str) -> Response:
    """Add rows to a dataset, all or none

    Columns are matched by name. Jobs that were accepted earlier do not see these rows.
    """
    dataset = uploads.store(query, context.own_dataset(dataset_id))
    log("rows appended", dataset_id=dataset.id, rows=dataset.rows)
    return context.json_reply(dataset_document(dataset))


@endpoint(
    blueprint,
    "GET",
    "/v1/datasets",
    {200: content("A page of datasets.", schemas.StoredDatasetPage)},
    query=schemas.DatasetSearch,
)
def list_datasets(query: dict[str, Any]) -> Response:
    """List your datasets, newest first"""
    return context.json_reply(dataset_page(query))


@endpoint(blueprint, "GET", "/v1/datasets/<id>", {200: _DATASET})
def get_dataset(_query: dict[str, Any], dataset_id: str) -> Response:
    """Get a dataset's columns and size"""
    return context.json_reply(dataset_document(context.own_dataset(dataset_id)))


@endpoint(
    blueprint,
    "PATCH",
    "/v1/datasets/<id>",
    {200: _DATASET},
    refusals=(413, 415),
    requestBody=request_body("What to change.", Changes, {"label": "in use", "ttl": 0}),
)
def change_dataset(_query: dict[str, Any], dataset_id: str) -> Response:
    """Change a dataset's label, or how long it is kept"""
    dataset = context.shelf().change(dataset_id, read_changes())
    if dataset is None:
        raise no_such_dataset()
    log("dataset changed", dataset_id=dataset.id)
    return context.json_reply(dataset_document(dataset))


@endpoint(blueprint, "DELETE", "/v1/datasets/<id>", {204: content("The dataset is gone.")})
def delete_dataset(_query: dict[str, Any], dataset_id: str) -> Response:
    """Delete a dataset

    Jobs that were accepted still finish. Its rows leave storage when the last of them has.
    """
    if not context.shelf().delete(dataset_id):
        raise no_such_dataset()
    log("dataset deleted", dataset_id=dataset_id)
    return context.empty_reply()
