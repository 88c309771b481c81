"""Turn a table's cells into float64: NaN where one is missing, an infinity where one is bad."""

import math

import numpy as np
import polars as pl

from pente.model.records import Floats
from pente.model.refusals import invalid, quoted
from pente.tables import dates, numbers
from pente.tables.table import Reading, Table

_MISSING = (
    "",
    "na",
    "n/a",
    "#n/a",
    "n.a.",
    "nan",
    "-nan",
    "null",
    "none",
    "nil",
    "nat",
    "<na>",
    "\\n",
)
_TELLING_CELLS = 25


def to_numbers(table: Table, reading: Reading) -> tuple[list[Floats], list[str]]:
    """The numeric columns, and the names of those that held dates."""
    spelt = [spelling.strip().lower() for spelling in reading.missing_values or ()]
    sentinels = pl.Series(spelt, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    columns, dated = [], []
    for place, cells in zip(table.columns.numeric, table.values, strict=True):
        name = table.columns.names[place]
        is_date = cells.dtype in (pl.Date, pl.Datetime)
        if is_date:
            values = dates.to_days(cells)
        elif cells.dtype.is_numeric() or cells.dtype == pl.Null:
            values = cells.cast(pl.Float64)
        elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            values, is_date = _from_text(cells.cast(pl.String), name, spelt, table, reading)
        else:
            kind = cells.dtype.base_type()
            raise invalid("/x", f"Column {quoted(name)} holds {kind} values, not numbers or dates.")
        column = values.to_numpy()
        if len(sentinels) and not is_date:
            column = np.where(np.isin(column, sentinels.to_numpy()), np.nan, column)
        columns.append(column)
        dated += [name] * is_date
    return columns, dated


def _from_text(
    cells: pl.Series, name: str, spelt: list[str], table: Table, reading: Reading
) -> tuple[pl.Series, bool]:
    cells = cells.str.strip_chars()
    is_missing = cells.str.to_lowercase().is_in([*_MISSING, *spelt])
    cells = pl.select(pl.when(~is_missing).then(cells)).to_series()
    first = cells.drop_nulls().head(_TELLING_CELLS)
    if first.is_empty():
        return cells.cast(pl.Float64), False
    pattern, is_date = reading.date_format, True
    if pattern and 2 * dates.parse_with(first, pattern).count() > len(first):
        values = dates.parse_with(cells, pattern)
    elif 2 * sum(map(dates.looks_like_date, first)) > len(first):
        values = dates.parse(cells, name)
    else:
        values, is_date = numbers.parse(cells, name, table, reading), False
    if values.count() == 0:
        row = cells.is_not_null().arg_true()[0]
        raise invalid(
            "/y" if name == table.columns.names[table.columns.y] else "/x",
            f"{table.locate(row)}, column {quoted(name)}: {quoted(first[0])} is not a number or a "
            "date, and neither is any other cell of that column.",
        )
    is_bad = values.is_null() & cells.is_not_null()
    return pl.select(pl.when(is_bad).then(math.inf).otherwise(values)).to_series(), is_date
