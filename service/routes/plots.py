"""Pictures of fits."""

from typing import Any

from flask import Response
from flask_smorest import Blueprint

from pente.model.refusals import invalid
from service import context
from service.openapi import content, endpoint
from service.pages import fits, plotting
from service.schemas import requests

blueprint = Blueprint("plots", __name__, description="See what was fitted.")

_SVG = "image/svg+xml"


@endpoint(
    blueprint,
    "GET",
    "/v1/jobs/<id>/plot.svg",
    {200: content("The plot.", None, _SVG)},
    refusals=(409,),
    query=requests.PlotQuery,
)
def get_plot(query: dict[str, Any], job_id: str) -> Response:
    """Plot the data with the fit, the residuals and the loss

    The points are a sample of at most 1,000 rows. An item of a batch has no loss curve.
    """
    job = context.job_with_result(job_id)
    if "compare" in query and job.spec.kind == "batch":
        raise invalid("/compare", "Only a single fit has a loss curve to compare.")
    others = {}
    for other in (context.own_job(other_id, "fit") for other_id in query.get("compare", ())):
        options = other.spec.options
        rate = f" {options.learning_rate:g}" if options.learning_rate else ""
        name = other.spec.label or options.method + rate
        others[f"{other.id[:6]} {name}" if name in others else name] = context.contents(
            other
        ).history()
    return Response(plotting.draw(fits.load(job, query.get("key")), others), mimetype=_SVG)
