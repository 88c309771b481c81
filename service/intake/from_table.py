"""Datasets that were sent as a table: in a file, or as JSON's `data`."""

from typing import Any

from pente.intake import choosing, rows
from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.settings import Settings
from pente.tables import json_table
from pente.tables.table import Reading, Table
from service.intake.specs import check_request, draft_spec


def from_data(values: dict[str, Any], kind: str, settings: Settings) -> tuple[Spec, Datasets]:
    check_request(kind, values)
    reading = choosing.reading_for_fit(values, settings)
    return prepare(json_table.read(values["data"], reading), reading, values, kind)


def prepare(
    table: Table, reading: Reading, values: dict[str, Any], kind: str
) -> tuple[Spec, Datasets]:
    return rows.prepare(table, reading, draft_spec(reading.settings, kind, values, table.columns))
