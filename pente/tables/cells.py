"""Turn a table's cells into float64: NaN where one is missing, an infinity where one is bad.

These rules see only Polars columns, so they are the same whatever the table came from.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from pente.model.layout import Floats
from pente.model.refusals import Refusal, invalid, quoted
from pente.tables import dates, durations, numbers, spellings, strftime
from pente.tables.table import Reading, Table, is_bulky

Kind = Literal["number", "boolean", "date", "duration"]

_TELLING_CELLS = 25


@dataclass(frozen=True, slots=True)
class Values:
    numbers: Floats
    kind: Kind


@dataclass(frozen=True, slots=True)
class _Column:
    """What the rules know of a column, beside its cells."""

    name: str
    parameter: str  # the one that named it: x, y or weights
    cells: pl.Series
    table: Table
    reading: Reading

    def refusal(self, row: int, complaint: str) -> Refusal:
        where = f"{self.table.locate(row)}, column {quoted(self.name)}"
        cell = quoted(str(self.cells[row]).strip())
        return invalid(f"/{self.parameter}", f"{where}: {cell} {complaint}")


def to_values(
    cells: pl.Series, name: str, parameter: str, table: Table, reading: Reading
) -> Values:
    """One column of `table`, which also lends its clues and the places of its rows."""
    column = _Column(name, parameter, cells, table, reading)
    kind: Kind
    if cells.dtype in (pl.Date, pl.Datetime):
        values, kind = dates.to_days(cells), "date"
    elif cells.dtype == pl.Duration:
        values, kind = durations.to_days(cells), "duration"
    elif cells.dtype == pl.Boolean:
        values, kind = cells.cast(pl.Float64), "boolean"
    elif cells.dtype.is_numeric() or cells.dtype == pl.Null:
        values, kind = cells.cast(pl.Float64), "number"
    elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        values, kind = _from_text(cells.cast(pl.String), column)
    else:
        detail = f"Column {quoted(name)} holds {cells.dtype} values, not numbers or dates."
        raise invalid(f"/{parameter}", detail)
    if kind != "number":
        return Values(values.to_numpy(), kind)
    if reading.missing_values:
        marks = pl.Series(spellings.gaps(reading.missing_values)).cast(pl.Float64, strict=False)
        values = values.set(values.is_in(marks.drop_nulls().to_list()).fill_null(False), None)
    return _as_compact_dates(values, column) or Values(values.to_numpy(), kind)


def _from_text(cells: pl.Series, column: _Column) -> tuple[pl.Series, Kind]:
    if is_bulky(cells):
        distinct = cells.drop_nulls().unique(maintain_order=True)
        values, kind = _from_spellings(distinct, column)
        values = values.gather(cells.cast(pl.Enum(distinct)).to_physical())
    else:
        values, kind = _from_spellings(cells, column)
    if values.count() and not values.is_finite().any():
        raise column.refusal(
            values.is_not_null().arg_true()[0],
            "is not a number or a date, and neither is any other cell of that column.",
        )
    return values, kind


def _from_spellings(cells: pl.Series, column: _Column) -> tuple[pl.Series, Kind]:
    cells = cells.str.strip_chars()
    gaps = ["", *spellings.MISSING, *spellings.gaps(column.reading.missing_values)]
    cells = pl.select(pl.when(~cells.str.to_lowercase().is_in(gaps)).then(cells)).to_series()
    values, kind = _parse(cells, column)
    is_bad = values.is_null() & cells.is_not_null()
    return pl.select(pl.when(is_bad).then(math.inf).otherwise(values)).to_series(), kind


def _parse(cells: pl.Series, column: _Column) -> tuple[pl.Series, Kind]:
    """Read every cell as the kind that most of the first ones are."""
    first, reading = cells.drop_nulls().head(_TELLING_CELLS), column.reading
    half = len(first) / 2
    if first.is_empty():
        return cells.cast(pl.Float64), "number"
    # A pattern such as %Y fits plain numbers too. It is not meant for a y that happens to fit.
    are_numbers = first.cast(pl.Float64, strict=False).count() > half
    if reading.date_pattern and (column.parameter == "x" or not are_numbers):
        pattern = strftime.compiled(reading.date_pattern)
        if strftime.parse(first, pattern).count() > half:
            return strftime.parse(cells, pattern), "date" if pattern.has_date else "duration"
    if sum(map(dates.looks_like_date, first)) > half:
        return _dates_by_their_look(cells, column), "date"
    if sum(map(durations.looks_like_duration, first)) > half:
        if durations.could_be_times_of_day(cells):
            raise invalid(
                "/date_format",
                f"In column {quoted(column.name)}, {quoted(first[0])} could be a time of day with "
                "no date. To count days from 00:00:00, set `date_format`, such as %H:%M:%S.",
            )
        return durations.parse(cells), "duration"
    words, truths = first.str.to_lowercase(), {**spellings.BOOLEANS, "0": 0.0, "1": 1.0}
    if words.is_in(list(spellings.BOOLEANS)).any() and words.is_in(list(truths)).sum() > half:
        return cells.str.to_lowercase().replace_strict(truths, default=None), "boolean"
    return numbers.parse(cells, column.name, column.table, reading), "number"


def _dates_by_their_look(cells: pl.Series, column: _Column) -> pl.Series:
    try:
        return dates.parse(cells, column.name)
    except Refusal as doubt:
        if not (pattern := column.reading.date_pattern):
            raise
        row = (column.cells.cast(pl.String).str.len_bytes() > 0).arg_true()[0]
        raise column.refusal(row, f"does not fit `date_format` {quoted(pattern)}.") from doubt


def _as_compact_dates(values: pl.Series, column: _Column) -> Values | None:
    """Days, if these numbers are dates written without marks, such as 20210104."""
    reading, is_feature = column.reading, column.parameter == "x"
    first = [n for n in values.drop_nulls().head(_TELLING_CELLS).to_list() if math.isfinite(n)]
    if reading.keeps_numbers or not first:
        return None
    # Text has met the caller's pattern already, but a column of integers has not.
    if reading.date_pattern and is_feature and all(number.is_integer() for number in first):
        pattern = strftime.compiled(reading.date_pattern)
        if np.isfinite(_by_pattern(pl.Series(first), pattern)).mean() > 0.5:
            days = _by_pattern(values, pattern)
            return Values(days, "date" if pattern.has_date else "duration")
    formats = list(map(dates.compact_format, first))
    form = max(formats, key=formats.count)
    # Amounts such as 200,105 are common, and pass for a month too easily.
    if form is None or (form == "%Y%m" and not is_feature) or _has_marks(column.cells):
        return None
    days, numbers = _by_pattern(values, strftime.compiled(form)), values.to_numpy()
    is_date = (days >= dates.FIRST_COMPACT_DAY) & (days < dates.END_OF_COMPACT_DAYS)
    others = np.flatnonzero(np.isfinite(numbers) & ~is_date)
    if not len(others):
        return Values(days, "date")
    if form != "%Y%m" and is_date.sum() >= 4 * len(others):
        raise column.refusal(
            int(others[0]),
            "is not a date, though most cells of that column are. Correct it, list it in "
            "`missing_values` if it marks a gap, or set `date_format=none` if they are numbers.",
        )
    return None


def _has_marks(cells: pl.Series) -> bool:
    """Whether the numbers were written as amounts, with a currency or thousands marks."""
    if cells.dtype != pl.String:
        return False
    return cells.drop_nulls().head(_TELLING_CELLS).str.contains(r"\d[.,'\s]\d{3}|\p{Sc}").any()


def _by_pattern(values: pl.Series, pattern: strftime.Pattern) -> Floats:
    numbers, places = np.unique(values.to_numpy(), return_inverse=True)
    whole = pl.Series(np.where(numbers == np.floor(numbers), numbers, np.nan))
    digits = whole.cast(pl.Int64, strict=False).cast(pl.String)
    days = strftime.parse(digits, pattern).to_numpy()
    return np.where(np.isnan(days) & ~np.isnan(numbers), np.inf, days)[places]
