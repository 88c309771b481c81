"""The two paths of a single fit, as documents: along its steps, and along its penalties."""

from typing import Any

from pente.model.jobs import Spec
from pente.model.layout import Floats, Records
from pente.model.records import HISTORY_HEAD, history_width


def history_items(history: Floats) -> list[dict[str, Any]]:
    items = _items(history, ("iteration", "loss", "gradient_norm"))
    return [item | {"iteration": int(item["iteration"])} for item in items]


def penalty_items(model: Records, spec: Spec) -> list[dict[str, Any]]:
    """From the largest penalty that was tried to the least."""
    return _items(model["path"][:, : history_width(spec.columns)], ("penalty", "error", "error_se"))


def _items(rows: Floats, head: tuple[str, str, str]) -> list[dict[str, Any]]:
    return [
        dict(zip(head, row, strict=False), coefficients=row[HISTORY_HEAD:-1], intercept=row[-1])
        for row in rows.tolist()
    ]
