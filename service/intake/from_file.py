"""Datasets that were sent as a table: one for each group, in order of first appearance."""

import re
from functools import cache
from typing import Any

import numpy as np

from pente.media import PARQUET, XLSX
from pente.model.jobs import Spec
from pente.model.refusals import invalid, quoted
from pente.settings import Settings
from pente.tables import cells, delimited, groups, parquet, totals, workbook
from pente.tables.table import Reading
from service.intake.screening import GAP_ADVICE, Unscreened
from service.intake.specs import make_spec
from service.schemas.base import MAX_TEXT


def read(
    body: bytes,
    media_type: str,
    charset: str,
    values: dict[str, Any],
    kind: str,
    settings: Settings,
) -> tuple[Spec, Unscreened]:
    if "y" not in values:
        raise invalid("/y", "Name the column to predict, as `y` in the query.")
    if kind == "batch" and "group_by" not in values:
        raise invalid("/group_by", "Name the column that tells datasets apart, as `group_by`.")
    reading = Reading.from_query(values, settings)
    if media_type == PARQUET:
        table = parquet.read(body, reading)
    elif media_type == XLSX:
        table = workbook.read(body, reading)
    else:
        table = delimited.read(delimited.to_utf8(body, charset), reading)
    if table.values.is_empty():
        raise invalid("/y", "The table has no rows below its header.")

    chosen = table.columns
    names = [chosen.names[place] for place in chosen.numeric]
    parameters = ["x"] * len(chosen.x) + ["y"] + ["weights"] * (chosen.weights is not None)
    parsed = [
        cells.to_values(column, name, parameter, table, reading)
        for column, name, parameter in zip(table.values, names, parameters, strict=True)
    ]
    unordered = [column.numbers for column in parsed]
    if reading.max_rows is None:
        totals.check(unordered, table)
    kinds = {name: column.kind for name, column in zip(names, parsed, strict=True)}
    spec = make_spec(
        settings,
        kind,
        values,
        names[: len(chosen.x)],
        weighted=chosen.weights is not None,
        target=chosen.names[chosen.y],
        dates=[name for name in kinds if kinds[name] == "date"],
        durations=[name for name in kinds if kinds[name] == "duration"],
        group_by=[chosen.names[place] for place in chosen.group_by],
    )
    found = groups.Groups(["0"], np.array([0, table.values.height]), None)
    if chosen.group_by:
        found = groups.find(table.keys, MAX_TEXT, settings)
    order = found.order
    columns = unordered if order is None else [column[order] for column in unordered]

    def as_sent(row: int, column: int) -> tuple[int, str | None]:
        row = row if order is None else int(order[row])
        cell = table.values[row, column]
        return row, None if cell is None else str(cell).strip()

    def describe(row: int, column: int) -> tuple[str, str]:
        row, cell = as_sent(row, column)
        shown = "the cell" if cell is None else quoted(cell)
        where = f"{table.locate(row)}, column {quoted(names[column])}"
        return f"/{parameters[column]}", f"{where}: {shown}"

    @cache
    def complete_until() -> int:
        return totals.last_complete_row(unordered) + 1

    def advise(row: int, column: int) -> str:
        row, cell = as_sent(row, column)
        return _advice(cell or "", parsed[column].kind, row if row >= complete_until() else 0)

    return spec, Unscreened(columns, found.offsets, found.keys, {}, describe, advise)


def _advice(cell: str, kind: cells.Kind, rows_above_end: int) -> str:
    """What to do about a bad cell. `rows_above_end` is 0 unless it is below every complete row."""
    if rows_above_end and re.search(r"[^\W\d]{4}", cell):
        return f"If the table ends above this row, set `max_rows={rows_above_end}`."
    if not re.search(r"\d", cell):
        return GAP_ADVICE
    if kind == "date":
        return "Correct it, or set `date_format`."
    return "Correct it, so that it is written as the rest of its column is."
