"""Why a request cannot be served, in words for its caller."""

import orjson

from pente.errors import PenteError
from pente.settings import Settings


class Refusal(PenteError):
    """`status` is the HTTP status. `errors` has a `pointer` and a `detail` for each bad field."""

    def __init__(self, status: int, detail: str, errors: list[dict[str, str]] | None = None):
        super().__init__(detail)
        self.status, self.detail, self.errors = status, detail, errors


def invalid(pointer: str, detail: str) -> Refusal:
    """A 422 for one field or parameter."""
    return Refusal(422, detail, [{"pointer": pointer, "detail": detail}])


def check_limit(settings: Settings, name: str, amount: int, what: str) -> None:
    """Refuse with 413 if `amount` is past the setting called `name`."""
    if amount > getattr(settings, name):
        raise over_limit(settings, name, what)


def over_limit(settings: Settings, name: str, what: str) -> Refusal:
    limit = getattr(settings, name)
    return Refusal(413, f"Too many {what}: the limit is {limit:,} (PENTE_{name.upper()}).")


def check_size(settings: Settings, columns: int = 0, datasets: int = 0, values: int = 0) -> None:
    check_limit(settings, "max_columns", columns, "columns (features times degree)")
    check_limit(settings, "max_datasets", datasets, "datasets")
    check_limit(settings, "max_values", values, "values (rows times columns)")


def quoted(value: object) -> str:
    """A caller's value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = orjson.dumps(value).decode()
    return text if len(text) <= 80 else text[:77] + '…"'
