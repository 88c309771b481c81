"""Fetch a batch's items."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import orjson
import polars as pl
from flask import Response
from flask_smorest import Blueprint

from pente.media import RESULT_TYPES
from pente.model.jobs import Spec
from pente.model.refusals import invalid
from service import context, downloads, exports, items, table_files
from service.items import Items
from service.openapi import content, endpoint
from service.schemas import requests, responses

blueprint = Blueprint("results", __name__, description="Fetch what a batch found.")

_PAGE = 1000


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/results",
    {200: content("The items.", responses.ItemPage, *list(RESULT_TYPES.values())[1:])},
    refusals=(409,),
    query=requests.ResultsQuery,
)
def get_results(query: dict[str, Any], job_id: str) -> Response:
    """Get a batch's items, in input order

    `json` comes in pages, and the other formats whole. CSV and Parquet have one row an item.
    A single fit is a batch of one.
    """
    job, form = context.job_with_result(job_id), query["format"]
    first = requests.position(query.get("cursor")) or 0
    select = partial(items.select, context.contents(job), query, first)
    if form == "json":
        return context.json_reply(_page(select(), job.spec, query.get("limit", _PAGE)))
    for name in ("limit", "cursor"):
        if name in query:
            raise invalid(f"/{name}", f"{name} is for format=json. Other formats come whole.")
    if form == "parquet":
        whole = pl.concat(exports.tables(select(), job.spec))
        response = Response(b"".join(table_files.to_parquet([whole])), mimetype=RESULT_TYPES[form])
    else:
        write = _lines if form == "jsonl" else _csv
        response = downloads.streamed(lambda: write(select(), job.spec), RESULT_TYPES[form])
    response.headers.add("Content-Disposition", "attachment", filename=f"{job.id}.{form}")
    return response


def _page(chunks: Iterator[Items], spec: Spec, limit: int) -> dict[str, Any]:
    page: list[dict[str, Any]] = []
    for chunk in chunks:
        room = limit - len(page)
        if len(chunk.keys) > room:
            page += chunk.take(np.arange(room)).documents(spec)
            return {"items": page, "next_cursor": str(chunk.start + chunk.places[room])}
        page += chunk.documents(spec)
    return {"items": page, "next_cursor": None}


def _csv(chunks: Iterator[Items], spec: Spec) -> Iterator[bytes]:
    return table_files.to_csv(exports.tables(chunks, spec))


def _lines(chunks: Iterator[Items], spec: Spec) -> Iterator[bytes]:
    for chunk in chunks:
        yield b"".join(
            orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in chunk.documents(spec)
        )
