"""Jobs whose rows are a stored dataset's."""

from contextlib import nullcontext
from typing import Any

from pente.intake import choosing
from pente.model.jobs import Job, Spec
from pente.model.stored import Order
from pente.store import admission
from pente.store.admission import Applicant, Refused
from pente.store.storage.backends import NoSuchFile
from pente.stored import in_place, preparing
from pente.stored.source import Selection
from service import context
from service.intake import bodies, retries
from service.intake.specs import check_request, draft_spec

_FEW_VALUES = 2**16  # converting these costs too little to ration


def submit(values: dict[str, Any], kind: str, key: str | None) -> Job:
    check_request(kind, values)
    applicant = context.catalog().applicant(key, retries.digest(values))
    # A retry finds its job even if the dataset has since grown or gone.
    if job := admission.earlier(applicant):
        return job
    stored = context.source(context.own_dataset(values["dataset"]))
    settings = applicant.storage.settings
    values = stored.options(values)
    try:
        chosen = stored.open(choosing.reading_for_fit(values, settings))
        draft = draft_spec(settings, kind, values, chosen.columns)
        if prepared := in_place.prepare(chosen, draft):
            return admission.submit(applicant, *prepared)
        if preparing.is_long(chosen, draft):
            order = Order(stored.names, stored.parts)
            return admission.submit_unprepared(applicant, draft, order)
        is_small = chosen.rows * len(chosen.columns.used) <= _FEW_VALUES
        with nullcontext() if is_small else bodies.upload_slot():
            return submit_converted(applicant, chosen, draft)
    except NoSuchFile, Refused:
        context.own_dataset(values["dataset"])  # which may have been deleted meanwhile
        raise


def submit_converted(applicant: Applicant, chosen: Selection, draft: Spec) -> Job:
    with preparing.converted(chosen, draft) as prepared:
        return admission.submit(applicant, *prepared)
