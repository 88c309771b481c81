"""A table's rows as a job's datasets: one for each group, in order of first appearance."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from pente.intake import survey
from pente.intake.choosing import parameter_for, roles_of, row_inputs
from pente.intake.inputs import Column, InputReader
from pente.intake.screening import GAP_ADVICE, Unscreened, screen
from pente.model.datasets import Datasets
from pente.model.design import Input
from pente.model.jobs import Spec
from pente.model.layout import Floats
from pente.model.refusals import Refusal, check_size, invalid, quoted
from pente.tables import totals
from pente.tables.groups import Groups, find
from pente.tables.table import Reading, Table, side_by_side

LONGEST_KEY = 1000


def prepare(table: Table, reading: Reading, draft: Spec) -> tuple[Spec, Datasets]:
    """Convert, group and screen a table that is in memory, and settle its job's design."""
    settings, height = reading.settings, table.values.height
    if not height:
        raise invalid("/y", "The table has no rows below its header.")
    check_size(settings, values=height * draft.inputs)
    groups = None
    if table.columns.group_by:
        keys = side_by_side(map(table.text_at, table.columns.group_by))
        groups = find(keys, LONGEST_KEY, settings)
    sent = convert(table, reading, draft, groups, is_whole=True)
    datasets = screen(sent, draft)
    spec = survey.settle(draft, survey.of_rows(sent, datasets.columns, draft), settings)
    columns = list(datasets.columns)
    for place, found in sent.levels.items():
        settled = spec.design.inputs[place].levels or ()
        if len(found) != len(settled) or tuple(found) != settled:
            codes = found.replace_strict(settled, range(len(settled)), default=-1)
            columns[place] = codes.to_numpy().astype(float)[columns[place].astype(np.int64)]
    return replace(spec, place_name=table.place_name), replace(datasets, columns=columns)


def convert(
    table: Table, reading: Reading, spec: Spec, groups: Groups | None = None, is_whole: bool = False
) -> Unscreened:
    """A table or a piece of one. A category whose levels are not settled is coded by its own."""
    reader, height = InputReader(table, reading, spec.design.gaps), table.values.height
    wanted = row_inputs(spec.design, roles_of(spec))
    read = [_read(reader, entry, role, spec) for entry, role in wanted]
    amounts = [values for name, values in reader.plain.items() if name != spec.options.holdout]
    amounts = amounts or list(reader.plain.values())
    if is_whole and reading.max_rows is None:
        totals.check(amounts, table)
    groups = groups or Groups(["0"], np.array([0, height]), None)
    order = slice(None) if groups.order is None else groups.order

    def as_sent(row: int) -> int:
        return row if groups.order is None else int(groups.order[row])

    def describe(row: int, column: int) -> tuple[str, str]:
        entry, role = wanted[column]
        cell = reader.cell(entry, as_sent(row))
        where = f"{table.locate(as_sent(row))}, column {quoted(entry.column)}"
        shown = "the cell" if cell is None else quoted(cell)
        return f"/{parameter_for(role, spec.formula is not None)}", f"{where}: {shown}"

    @cache
    def complete_until() -> int:
        return totals.last_complete_row(amounts) + 1

    def advise(row: int, column: int) -> str:
        (entry, role), row = wanted[column], as_sent(row)
        if role == "holdout":
            return "A hold-out column has only true and false, or 1 and 0."
        cell, kind = reader.cell(entry, row) or "", reader.kinds.get(entry.column)
        advice = _advice(cell, kind, row if is_whole and row >= complete_until() else 0)
        may_be_level = spec.formula and role == "x" and kind == "number"
        return f"{advice} {_as_category(entry, spec)}" if may_be_level else advice

    features = len(spec.features)
    return Unscreened(
        [column.values[order] for column in read],
        groups.offsets,
        groups.keys,
        {},
        describe,
        advise,
        places=table.places(np.arange(height) if groups.order is None else groups.order),
        amounts=amounts,
        kinds=reader.kinds,
        undefined={n: c.undefined[order] for n, c in enumerate(read) if c.undefined is not None},
        levels={n: c.levels for n, c in enumerate(read[:features]) if c.levels is not None},
        clusters=read[spec.inputs - 1].levels if spec.is_clustered else None,
    )


def _read(reader: InputReader, entry: Input, role: str, spec: Spec) -> Column:
    try:
        column = reader.read(entry, role)
    except Refusal as refusal:
        # The cell rules know only of x and y. Another pointer is to a reading option.
        if [error["pointer"] for error in refusal.errors or ()] != [f"/{role}"]:
            raise
        advice = f" {_as_category(entry, spec)}" if role == "x" and not entry.steps else ""
        pointer = f"/{parameter_for(role, spec.formula is not None)}"
        raise invalid(pointer, refusal.detail + advice) from None
    if entry.levels and (is_new := np.isinf(column.values)).any():
        # The survey passed over this level, so its row is left out for a reason of its own.
        if not entry.is_text:
            is_new &= ~np.isinf(reader.plain[entry.column])
        return replace(column, values=np.where(is_new, 0.0, column.values))
    return Column(_as_flags(column.values)) if role == "holdout" else column


def _as_flags(values: Floats) -> Floats:
    return np.where((values == 0) | (values == 1) | np.isnan(values), values, np.inf)


def _as_category(entry: Input, spec: Spec) -> str:
    name = entry.column if entry.column.isidentifier() else f"`{entry.column.replace('`', '``')}`"
    where = "" if spec.formula else " in a `formula`"
    return f"If the column is a category, write C({name[:80]}){where}."


def _advice(cell: str, kind: str | None, rows_above_end: int) -> str:
    """What to do about a bad cell. `rows_above_end` is 0 unless it is below every complete row."""
    if rows_above_end and re.search(r"[^\W\d]{4}", cell):
        return f"If the table ends above this row, set `max_rows={rows_above_end}`."
    if not re.search(r"\d", cell):
        return GAP_ADVICE
    if kind == "date":
        return "Correct it, or set `date_format`."
    return "Correct it, so that it is written as the rest of its column is."
