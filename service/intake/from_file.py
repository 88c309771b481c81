"""Datasets that were sent as a table: one for each group, in order of first appearance."""

from typing import Any

import numpy as np
import orjson
import polars as pl

from pente.media import PARQUET, XLSX
from pente.model.datasets import offsets_of
from pente.model.jobs import Spec
from pente.model.records import Integers
from pente.model.refusals import check_size, invalid, quoted
from pente.settings import Settings
from pente.tables import cells, delimited, parquet, workbook
from pente.tables.table import Reading, Table
from service.intake.screening import Unscreened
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
        raise invalid("/y", "Name the column to predict, as y in the query.")
    if kind == "batch" and "group_by" not in values:
        raise invalid("/group_by", "Name the column that tells datasets apart, as group_by.")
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
    columns, dates = cells.to_numbers(table, reading)
    spec = make_spec(
        settings,
        kind,
        values,
        [chosen.names[place] for place in chosen.x],
        weighted=chosen.weights is not None,
        target=chosen.names[chosen.y],
        dates=dates,
        group_by=[chosen.names[place] for place in chosen.group_by],
    )
    keys, offsets, order = _group(table, settings)
    if order is not None:
        columns = [column[order] for column in columns]

    def describe(row: int, column: int) -> tuple[str, str]:
        row = row if order is None else int(order[row])
        place = chosen.numeric[column]
        parameter = "x" if column < len(chosen.x) else "y" if place == chosen.y else "weights"
        cell = table.values[row, column]
        shown = "the cell" if cell is None else quoted(str(cell).strip())
        return (
            f"/{parameter}",
            f"{table.locate(row)}, column {quoted(chosen.names[place])}: {shown}",
        )

    return spec, Unscreened(columns, offsets, keys, {}, describe)


def _group(table: Table, settings: Settings) -> tuple[list[str], Integers, Integers | None]:
    """The keys, where each one's rows start, and the order of rows if they must be moved."""
    if not table.columns.group_by:
        return ["0"], np.array([0, table.values.height]), None
    names = table.keys.columns
    tidy = pl.all().fill_null("").str.strip_chars()
    # Most tables keep each group together. Then runs of equal cells are the groups.
    runs = (table.keys.to_series() if len(names) == 1 else table.keys.to_struct()).rle()
    groups = runs.struct.field("value").to_frame(names[0])
    groups = (groups if len(names) == 1 else groups.unnest(names[0])).select(tidy)
    lengths, order = runs.struct.field("len"), None
    if groups.n_unique() < groups.height:
        numbered = table.keys.select(tidy).with_row_index("row")
        groups = numbered.group_by(names, maintain_order=True).agg("row")
        lengths, order = groups["row"].list.len(), groups["row"].explode().to_numpy()
    check_size(settings, datasets=groups.height)
    longest = groups.select(pl.max_horizontal(pl.col(names).str.len_chars().max())).item()
    if longest > MAX_TEXT:
        raise invalid("/group_by", f"A group's key may have at most {MAX_TEXT} characters.")
    if len(names) == 1:
        keys = groups[names[0]].to_list()
    else:
        keys = [orjson.dumps(row).decode() for row in groups.select(names).rows()]
    return keys, offsets_of(lengths.to_numpy()), order
