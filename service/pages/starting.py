"""Start fits from the form: a dataset's first rows, the jobs, and an earlier job's choices."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from marshmallow import ValidationError
from werkzeug.datastructures import MultiDict

from pente.client import comparisons
from pente.intake.choosing import has_intercept
from pente.logs import log
from pente.model.jobs import Job, Spec
from pente.model.refusals import Refusal, invalid
from pente.model.stored import Dataset
from pente.store.admission import Refused
from pente.tables.table import Columns, Reading
from service import context
from service.intake import from_stored
from service.pages import forms
from service.schemas.option_rules import options_from
from service.schemas.requests import BatchFileQuery

_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 50
REFUSALS = (Refusal, Refused, ValidationError)
_QUERY = BatchFileQuery()


def first_rows(dataset: Dataset) -> dict[int, list[str | None]]:
    """By its place, the top of each of the first columns that can be read, as it was spelt."""
    source = context.source(dataset)
    unreadable = {place for part in source.parts for place in part.unreadable}
    places = [p for p in range(min(len(source.names), _COLUMNS_SHOWN)) if p not in unreadable]
    if not places:
        return {}
    columns = Columns(source.names, [], places, dict.fromkeys(places, "dataset"), places)
    settings = context.shared().settings
    reading = Reading(settings=settings, named=(), choose=lambda _: columns, max_rows=_ROWS_SHOWN)
    table = next(source.pieces(reading))
    return {place: table.text_at(place).to_list() for place in places}


def start(dataset_id: str, typed: forms.Typed) -> list[Job]:
    """A job for each learning rate or method: all of them, or none."""
    if "formula" in typed:
        typed = {name: texts for name, texts in typed.items() if name not in ("y", "x")}
    varied = "/learning_rate" if len(typed.get("learning_rate", ())) > 1 else "/method"
    # The runs are counted before any is made or checked: a form can ask for 200,000.
    if (count := len(comparisons.methods_and_rates(typed))) > comparisons.MAX_RUNS:
        raise invalid(varied, f"That is {count:,} runs, and {comparisons.MAX_RUNS} is the most.")
    runs = [_QUERY.check(MultiDict(run)) for run in comparisons.runs(forms.meant(typed))]
    if len(runs) > 1 and "group_by" in typed:
        raise invalid(varied, "Only single fits are compared. Give one setting, or no groups.")
    jobs: list[Job] = []
    try:
        for run in runs:
            kind = "batch" if "group_by" in run else "fit"
            jobs.append(from_stored.submit(run | {"dataset": dataset_id}, kind, None))
            log("job accepted", job_id=jobs[-1].id, kind=kind)
    except REFUSALS:
        for job in jobs:
            context.catalog().delete(job.id)
        raise
    return jobs


def choices_of(spec: Spec) -> forms.Typed:
    """The form that gives this job again."""
    columns = {"formula": spec.formula} if spec.formula else {"y": spec.target, "x": spec.features}
    roles = {"group_by": spec.group_by, "weights": spec.weights, "cluster": spec.cluster}
    keeping = {"label": spec.label, "ttl": spec.ttl, "webhook_url": spec.webhook_url}
    options = _without_defaults(spec)
    if not has_intercept({"formula": spec.formula}):
        options.pop("fit_intercept", None)
    return forms.written(options | columns | roles | keeping | _reading(spec))


def _reading(spec: Spec) -> dict[str, Any]:
    """A count of rows that came from an upload would leave out those appended since."""
    rows = 0
    for part in context.source(context.own_dataset(spec.dataset or "")).parts:
        rows += sum(segment.rows for segment in part.segments)
        if "max_rows" in part.options and spec.reading.get("max_rows") == rows:
            return spec.reading | {"max_rows": None}
    return spec.reading


def _without_defaults(spec: Spec) -> dict[str, Any]:
    """Some defaults follow from other options. Left blank, they will follow a change to those."""
    kept = asdict(spec.options) | {"cluster": spec.cluster}
    for name in reversed(list(kept)):
        fewer = kept | {name: None}
        with suppress(ValidationError, Refusal):
            if options_from(fewer) == spec.options:
                kept = fewer
    return kept
