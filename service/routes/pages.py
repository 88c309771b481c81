"""Pages for people, rendered here. They load nothing from another host."""

from importlib.resources import files
from typing import Any

import numpy as np
import orjson
from flask import Blueprint, Response, render_template, request, send_from_directory

from pente import text
from pente.model.jobs import STATUSES, Job
from pente.results.documents import job_document
from service import context, items
from service.pages import fits, replay
from service.routes.jobs import job_page
from service.schemas import requests

blueprint = Blueprint("pages", __name__)

_JOBS, _ITEMS = requests.JobsQuery(), requests.PageQuery()
_PAGE_ITEMS = 100
_REFERENCE_FILES = str(files("flask_swagger_ui") / "dist")

for _helper in (text.number, text.counted, text.printable, text.verdict, text.terms, text.trouble):
    blueprint.add_app_template_filter(_helper)


@blueprint.get("/")
def jobs() -> str:
    query = _JOBS.check(request.args)
    return render_template("jobs.html", page=job_page(query), query=query, statuses=STATUSES)


@blueprint.get("/jobs/<id>")
def job(id: str) -> str:
    query, found = _ITEMS.check(request.args), context.own_job(id)
    document = job_document(found)
    shown: dict[str, Any] = {"job": document, "spec": found.spec}
    if document["result"] is None:
        return render_template("job.html", **shown)
    if found.spec.kind == "fit":
        training = None
        if found.spec.columns == 1 and found.spec.design.is_curve:
            training = orjson.dumps(replay.describe(fits.load(found), document["result"])).decode()
        return render_template("fit.html", result=document["result"], replay=training, **shown)
    if "key" in query:
        [item] = items.find(context.contents(found), query["key"]).documents(found.spec)
        return render_template("fit.html", result=item["result"], key=item["key"], **shown)
    first = requests.position(query.get("cursor")) or 0
    more = first + _PAGE_ITEMS if first + _PAGE_ITEMS < found.counts["total"] else None
    listed = _troubled_first(found, first)
    return render_template("batch.html", items=listed, first=first, more=more, **shown)


def _troubled_first(found: Job, skip: int) -> list[dict[str, Any]]:
    """One page of the items that are not usable, followed by those that are."""
    usable = found.counts.get("usable", 0)
    listed: list[dict[str, Any]] = []
    for flag, count in ((False, found.counts["total"] - usable), (True, usable)):
        if skip >= count:
            skip -= count
            continue
        for chunk in items.select(context.contents(found), {"usable": flag}):
            rows = np.arange(len(chunk.keys))[skip : skip + _PAGE_ITEMS - len(listed)]
            listed += chunk.take(rows).documents(found.spec)
            skip = max(skip - len(chunk.keys), 0)
            if len(listed) == _PAGE_ITEMS:
                return listed
    return listed


@blueprint.get("/docs")
def reference() -> str:
    return render_template("reference.html")


@blueprint.get("/docs/<name>")
def reference_file(name: str) -> Response:
    return send_from_directory(_REFERENCE_FILES, name, max_age=3600)
