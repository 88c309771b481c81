"""Build a job's spec from checked fields, whichever way the data came."""

from collections import Counter
from typing import Any

from pente.model.jobs import Spec
from pente.model.refusals import check_size, invalid, quoted
from pente.settings import Settings
from service.schemas.requests import options_from


def first_repeat(names: list[str]) -> str | None:
    if len(set(names)) == len(names):
        return None
    return Counter(names).most_common(1)[0][0]


def make_spec(
    settings: Settings, kind: str, values: dict[str, Any], features: list[str], **more: Any
) -> Spec:
    check_size(settings, columns=len(features) * values.get("degree", 1))
    url = values.get("webhook_url")
    if url is not None and not settings.allows_webhook(url):
        raise invalid(
            "/webhook_url",
            "webhook_url must be an http or https URL on a host in PENTE_WEBHOOK_HOSTS.",
        )
    options = options_from(values, len(features))
    more |= {"label": values.get("label"), "webhook_url": url, "ttl": values.get("ttl")}
    spec = Spec(kind, options, features, **more)
    if (repeated := first_repeat(spec.column_names)) is not None:
        raise invalid("/feature_names", f"Two features would be called {quoted(repeated)}.")
    return spec
