"""Build a job's spec from checked fields, whichever way the data came."""

from typing import Any

from pente.intake.choosing import FitColumns, has_intercept
from pente.model.jobs import Spec
from pente.model.refusals import invalid
from pente.settings import Settings
from pente.tables.table import Columns
from service.schemas.option_rules import options_from
from service.schemas.requests import CELL_FIELDS


def make_spec(
    settings: Settings, kind: str, values: dict[str, Any], features: list[str], **more: Any
) -> Spec:
    url = values.get("webhook_url")
    if url is not None and not settings.allows_webhook(url):
        raise invalid(
            "/webhook_url",
            "webhook_url must be an http or https URL on a host in PENTE_WEBHOOK_HOSTS.",
        )
    more |= {"label": values.get("label"), "webhook_url": url, "ttl": values.get("ttl")}
    return Spec(kind, options_from(values), features, **more)


def check_request(kind: str, values: dict[str, Any]) -> None:
    """Refuse what is wrong with a request for a table whatever the table holds."""
    if kind == "batch" and not values.get("group_by"):
        raise invalid("/group_by", "Name the column that tells datasets apart, as `group_by`.")
    for name in ("y", "x", "degree"):
        if values.get("formula") is not None and values.get(name) is not None:
            detail = f"A formula names its own columns and powers. Leave `{name}` out."
            raise invalid(f"/{name}", detail)


def draft_spec(settings: Settings, kind: str, values: dict[str, Any], columns: Columns) -> Spec:
    """A table's spec, as far as its header settles it. `survey.settle` does the rest."""
    assert isinstance(columns, FitColumns)
    design, roles, formula = columns.draft, columns.roles, values.get("formula")
    return make_spec(
        settings,
        kind,
        values | roles | {"fit_intercept": has_intercept(values)},
        [entry.name for entry in design.inputs],
        weighted="weights" in roles,
        target=design.target.name,
        group_by=[columns.names[place] for place in columns.group_by],
        dataset=values.get("dataset"),
        formula=formula,
        formula_design=None if formula is None else design.to_json(),
        weights=roles.get("weights"),
        cluster=roles.get("cluster"),
        date_format=values.get("date_format"),
        reading={name: values[name] for name in CELL_FIELDS if values.get(name) is not None},
    )
