"""Pictures of fits."""

from typing import Any

from flask import Response
from flask_smorest import Blueprint

from pente.model.jobs import Job
from pente.model.refusals import invalid
from service import context
from service.openapi import content, endpoint
from service.pages import descents, fits, plotting
from service.schemas.plots import PlotQuery

blueprint = Blueprint("plots", __name__, description="See what was fitted.")

_SVG = "image/svg+xml"


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/plot.svg",
    {200: content("The plot.", None, _SVG)},
    refusals=(409,),
    query=PlotQuery,
)
def get_plot(query: dict[str, Any], job_id: str) -> Response:
    """Plot the data with the fit, the residuals and the loss

    The points are a sample of at most 1,000 rows. An item of a batch has no loss curve. A single
    fit with an `auto` penalty also has its cross-validation error and its coefficient path.
    """
    job, is_narrow = context.job_with_result(job_id), query["layout"] == "narrow"
    if job.spec.kind == "batch" and ("compare" in query or query["view"] == "descents"):
        pointer = "/compare" if "compare" in query else "/view"
        raise invalid(pointer, "Only a single fit has a loss curve to compare.")
    jobs = [job, *(context.own_job(other, "fit") for other in query.get("compare", ()))]
    if query["view"] == "descents":
        shown = [fits.load(context.job_with_result(each.id)) for each in jobs]
        names = [f"{place}. {_setting(each)}" for place, each in enumerate(jobs, 1)]
        svg = descents.draw(list(map(_run, jobs, names, strict=True)), shown, is_narrow)
    else:
        names = [(each.spec.label or "").strip() or _setting(each) for each in jobs]
        if len(set(names)) < len(names):
            names = [f"{each.id[:6]} {name}" for each, name in zip(jobs, names, strict=True)]
        runs = list(map(_run, jobs, names, strict=True)) if job.spec.kind == "fit" else []
        svg = plotting.draw(fits.load(job, query.get("key")), runs, is_narrow)
    return Response(svg, mimetype=_SVG)


def _setting(job: Job) -> str:
    options = job.spec.options
    rate = f" {options.learning_rate:g}" if options.learning_rate else ""
    return options.method.replace("_", " ") + rate + ", standardised" * options.standardize


def _run(job: Job, name: str) -> descents.Run:
    exact_loss = None
    if job.status == "succeeded" and job.result is not None:
        exact_loss = float(job.result["summary"]["exact_loss"][0])
    return descents.Run(name, context.contents(job).history(), exact_loss)
