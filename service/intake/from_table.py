"""Datasets that were sent as a table: in a file, or as JSON's `data`."""

from collections.abc import Callable
from typing import Any

from pente.intake import choosing, rows
from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.settings import Settings
from pente.tables.table import Reading, Table
from service.intake.specs import check_request, draft_spec


def read(
    source: Callable[[Reading], Table], values: dict[str, Any], kind: str, settings: Settings
) -> tuple[Spec, Datasets]:
    check_request(kind, values)
    reading = choosing.reading_for_fit(values, settings)
    table = source(reading)
    return rows.prepare(table, reading, draft_spec(settings, kind, values, table.columns))
