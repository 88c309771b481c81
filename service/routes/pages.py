"""Pages for people, rendered here. They load nothing from another host.

A link may gain a slash or a parameter on its way, so pages pass over those, as the API does not.
"""

from functools import partial
from importlib.resources import files
from typing import Any

from flask import (
    Blueprint,
    Response,
    redirect,
    render_template,
    request,
    send_from_directory,
    url_for,
)
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from pente import text
from pente.client import comparisons
from pente.media import TABLE_TYPES
from pente.model.jobs import STATUSES
from pente.model.refusals import Refusal
from pente.results.documents import job_document
from service import context, problems
from service.pages import batches, descents, fits, forms, replay, starting, wording
from service.routes.datasets import dataset_document, dataset_page
from service.routes.jobs import job_page
from service.schemas import requests
from service.schemas.base import Query
from service.schemas.datasets import DatasetSearch

blueprint = Blueprint("pages", __name__)
_page = partial(blueprint.get, strict_slashes=False)

_JOBS, _DATASETS = requests.JobsQuery(), DatasetSearch()
_QUICK_SECONDS = 1  # a job that ends this soon opens with its result
_MAX_FORM_BYTES = 500_000
_REFERENCE_FILES = str(files("flask_swagger_ui") / "dist")
_STYLES = Markup((files("service.pages") / "static/pente.css").read_text("utf-8"))

for _filter in (
    *(text.number, text.counted, text.printable, text.verdict, text.terms),
    *(wording.prose, wording.name, wording.moment, wording.badge, wording.troubles),
    *(wording.notes, wording.rough, wording.coefficient_units, batches.key_cells),
    *(comparisons.cells, comparisons.ending, forms.caption, forms.choices, forms.ticked_first),
):
    blueprint.add_app_template_filter(_filter)
_CONSTANTS = {
    "STYLES": _STYLES,
    "TABLE_TYPES": TABLE_TYPES,
    "DOWNLOADS": {"csv": "CSV", "parquet": "Parquet", "jsonl": "JSON Lines"},
    "USUAL_DIGITS": fits.USUAL_DIGITS,
    "ALL_DIGITS": fits.ALL_DIGITS,
    "UNCHOSEN": forms.UNCHOSEN,
    "FILE_FIELDS": forms.FILE_FIELDS,
    "PREDICTION_FIELDS": forms.PREDICTION_FIELDS,
}
blueprint.record_once(lambda state: state.app.jinja_env.globals.update(_CONSTANTS))


@blueprint.after_request
def keep_fresh(response: Response) -> Response:
    """Going back must not show a job as it once was."""
    if response.mimetype == "text/html":
        response.cache_control.no_store = True
    return response


def _known(schema: Query) -> dict[str, Any]:
    given = request.args.copy()
    for name in set(given) - set(schema.load_fields):
        del given[name]
    return schema.check(given)


@_page("/jobs")
@blueprint.get("/")
def jobs() -> str:
    query = _known(_JOBS)
    return render_template("jobs.html", page=job_page(query), query=query, statuses=STATUSES)


@_page("/jobs/<id>")
def job(id: str) -> str:
    found, asked = context.own_job(id), request.args
    document = job_document(found)
    show = partial(render_template, job=document, spec=found.spec)
    if document["result"] is None:
        return show("job.html")
    key = asked.get("key") if found.spec.kind == "batch" else None
    if found.spec.kind == "batch" and key is None:
        search, sort = asked.get("search", "").strip(), asked.get("sort", "")
        page = batches.describe(found, search, sort, requests.position(asked.get("cursor")) or 0)
        sizes = {"page_items": batches.PAGE_ITEMS, "most_columns": batches.MOST_COLUMNS}
        return show("batch.html", search=search, sort=sort, **page, **sizes)
    fit = fits.load(found, key)
    result = fit.result if key is not None else document["result"]
    shown = {"digits": fit.digits_needed(), "replay": replay.describe(fit), "sampled": len(fit.y)}
    return show("fit.html", result=result, key=key, **shown)


@_page("/compare")
def compare() -> str:
    ids = list(dict.fromkeys(request.args.getlist("job")))
    if not 0 < len(ids) <= comparisons.MAX_RUNS:
        raise Refusal(422, f"Choose from 1 to {comparisons.MAX_RUNS} fits to compare.")
    found = [context.own_job(job_id, "fit") for job_id in ids]
    # Runs that can be drawn come first, so that the table and the plot number them alike.
    found.sort(key=lambda run: run.status != "succeeded")
    drawn = [fits.load(run) for run in found if run.status == "succeeded"]
    return render_template(
        "compare.html",
        jobs=list(map(job_document, found)),
        titles=comparisons.TITLES,
        standardising=comparisons.STANDARDISING,
        drawn=drawn,
        no_contours=drawn and descents.why_no_contours(drawn),
    )


@_page("/datasets")
def datasets() -> str:
    query = _known(_DATASETS)
    return render_template("datasets.html", page=dataset_page(query), query=query)


@_page("/new")
def new() -> str:
    if "job" in request.args:
        spec = context.own_job(request.args["job"]).spec
        if spec.dataset is None:
            raise Refusal(409, "Only a job on a stored dataset can be run again.")
        return _fit_form(spec.dataset, starting.choices_of(spec), {})
    if "dataset" in request.args:
        return _fit_form(request.args["dataset"], None, {})
    return render_template("upload.html")


@blueprint.post("/new")
def start() -> ResponseReturnValue:
    request.max_content_length = _MAX_FORM_BYTES
    dataset_id, typed = request.args.get("dataset", ""), forms.read(request.form)
    try:
        started = starting.start(dataset_id, typed)
    except starting.REFUSALS as error:
        problem = problems.as_problem(error)
        return _fit_form(dataset_id, typed, forms.refusals(problem)), problem.status
    context.waited_for(started[-1], _QUICK_SECONDS)
    if len(started) > 1:
        return redirect(url_for(".compare", job=[run.id for run in started]), 303)
    return redirect(url_for(".job", id=started[0].id), 303)


def _fit_form(dataset_id: str, typed: forms.Typed | None, refusals: dict[str, str]) -> str:
    dataset = context.own_dataset(dataset_id)
    if typed is None:
        pair = {"x": dataset.names[0], "y": dataset.names[1]} if len(dataset.names) == 2 else {}
        typed = forms.written({"label": dataset.label, **pair})
    return render_template(
        "new.html",
        dataset=dataset_document(dataset),
        cells=starting.first_rows(dataset),
        sections=forms.sections(),
        typed=typed,
        refusals=refusals,
    )


@_page("/docs")
def reference() -> str:
    return render_template("reference.html")


@blueprint.get("/docs/<name>")
def reference_file(name: str) -> Response:
    return send_from_directory(_REFERENCE_FILES, name, max_age=3600)
