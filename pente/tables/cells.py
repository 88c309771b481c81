"""Turn a table's cells into float64: NaN where one is missing, an infinity where one is bad.

These rules see only Polars columns, so they are the same whatever the table came from.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from pente.model.layout import Floats
from pente.model.refusals import Refusal, invalid, quoted
from pente.tables import dates, durations, numbers, spellings, strftime
from pente.tables.table import Reading, Table, is_bulky
from pente.tables.views import Habits, View, first_cells

Kind = Literal["number", "boolean", "date", "duration"]

_MANY_ROWS = 20_000
_PROBED_CELLS = 2000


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
    habits: Habits | None  # if `cells` are only a piece of it

    def refusal(self, row: int, complaint: str) -> Refusal:
        where = f"{self.table.locate(row)}, column {quoted(self.name)}"
        cell = quoted(str(self.cells[row]).strip())
        return invalid(f"/{self.parameter}", f"{where}: {cell} {complaint}")


def to_values(
    cells: pl.Series, name: str, parameter: str, table: Table, reading: Reading
) -> Values:
    """One column of `table`, which also lends its clues and the places of its rows."""
    habits: Habits | None = table.habits.get(name)
    if habits is not None:
        unless_told = {k: v for k, v in habits.options.items() if getattr(reading, k) is None}
        reading = replace(reading, **unless_told)
    column = _Column(name, parameter, cells, table, reading, habits)
    if habits is None:
        return _convert(View(cells), column)
    values = _convert(View(cells, habits.pieces, habits.decided), column)
    if not habits.is_alone and (is_value := np.isfinite(values.numbers)).any():
        habits.kinds.add("number" if values.kind == "boolean" else values.kind)
        if len(habits.kinds) > 1:
            complaint = f"is a {values.kind}, unlike the cells that other uploads put there."
            raise column.refusal(int(is_value.argmax()), complaint)
    return values


def typed(cells: pl.Series) -> Values | None:
    """What cells that are not text come to, before any rule for gaps or compact dates."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return Values(dates.to_days(cells).to_numpy(), "date")
    if cells.dtype == pl.Duration:
        return Values(durations.to_days(cells).to_numpy(), "duration")
    if cells.dtype == pl.Boolean:
        return Values(cells.cast(pl.Float64).to_numpy(), "boolean")
    return Values(cells.cast(pl.Float64).to_numpy(), "number") if cells.dtype.is_numeric() else None


def without_marked_gaps(values: pl.Series, reading: Reading) -> pl.Series:
    """Null for each number that `missing_values` lists."""
    if not reading.missing_values:
        return values
    marks = pl.Series(spellings.gaps(reading.missing_values)).cast(pl.Float64, strict=False)
    return values.set(values.is_in(marks.drop_nulls().to_list()).fill_null(False), None)


def _convert(view: View, column: _Column) -> Values:
    cells = view.cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Null:
        values = view.map(lambda piece: piece.cast(pl.Float64))
    elif found := typed(cells):
        return found
    elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        view = view.map(lambda piece: piece.cast(pl.String))
        values, kind = _from_text(view, column)
        if kind != "number":
            return Values(values.cells.to_numpy(), kind)
    else:
        detail = f"Column {quoted(column.name)} holds {cells.dtype} values, not numbers or dates."
        raise invalid(f"/{column.parameter}", detail)
    values = values.map(partial(without_marked_gaps, reading=column.reading))
    return _as_compact_dates(values, view, column) or Values(values.cells.to_numpy(), "number")


def _repeats_much(cells: pl.Series) -> bool:
    if len(cells) < _MANY_ROWS:
        return False
    return 2 * cells.sample(_PROBED_CELLS, seed=0).n_unique() < _PROBED_CELLS


def distinct_if_cheaper(cells: pl.Series) -> pl.Series:
    if _repeats_much(cells) or is_bulky(cells):
        return cells.drop_nulls().unique(maintain_order=True)
    return cells


def trimmed(cells: pl.Series, reading: Reading) -> pl.Series:
    """Text without its padding, and null where it marks a gap."""
    cells = cells.str.strip_chars()
    gaps = ["", *spellings.MISSING, *spellings.gaps(reading.missing_values)]
    return pl.select(pl.when(~cells.str.to_lowercase().is_in(gaps)).then(cells)).to_series()


def _from_text(view: View, column: _Column) -> tuple[View, Kind]:
    distinct = view.map(distinct_if_cheaper)
    text = distinct.map(partial(trimmed, reading=column.reading))
    values, kind = _parse(text, column)
    is_bad = values.cells.is_null() & text.cells.is_not_null()
    found = pl.select(pl.when(is_bad).then(math.inf).otherwise(values.cells)).to_series()
    if distinct.cells is not view.cells:
        found = found.gather(view.cells.cast(pl.Enum(distinct.cells)).to_physical())
    is_alone = column.habits is None or column.habits.is_alone
    if is_alone and found.count() and not values.decide("has values", _has_values):
        raise column.refusal(
            found.is_not_null().arg_true()[0],
            "is not a number or a date, and neither is any other cell of that column.",
        )
    return replace(values, cells=found), kind


def _has_values(pieces: Iterable[pl.Series]) -> bool:
    return any(values.is_finite().any() for values in pieces)


def _parse(text: View, column: _Column) -> tuple[View, Kind]:
    """Read every cell as the kind that most of the first ones are."""
    first, reading = text.decide("first cells", first_cells), column.reading
    half = len(first) / 2
    if first.is_empty():
        return text.map(lambda cells: cells.cast(pl.Float64)), "number"
    # A pattern such as %Y fits plain numbers too. It is not meant for a y that happens to fit.
    are_numbers = first.cast(pl.Float64, strict=False).count() > half
    if reading.date_pattern and (column.parameter == "x" or not are_numbers):
        pattern = strftime.compiled(reading.date_pattern)
        if strftime.parse(first, pattern).count() > half:
            days = text.map(lambda cells: strftime.parse(cells, pattern))
            return days, "date" if pattern.has_date else "duration"
    kind = kind_by_look(first)
    if kind == "date":
        return _dates_by_their_look(text, column), kind
    if kind == "duration":
        if text.decide("times", lambda pieces: all(map(durations.could_be_times_of_day, pieces))):
            raise invalid(
                "/date_format",
                f"In column {quoted(column.name)}, {quoted(first[0])} could be a time of day with "
                "no date. To count days from 00:00:00, set `date_format`, such as %H:%M:%S.",
            )
        return text.map(durations.parse), kind
    if kind == "boolean":
        return text.map(_as_truths), kind
    return numbers.parse(text, column.name, column.table, reading), kind


def kind_by_look(first: pl.Series) -> Kind:
    """What most of these trimmed cells are. A number, if nothing else."""
    half = len(first) / 2
    if sum(map(dates.looks_like_date, first)) > half:
        return "date"
    if sum(map(durations.looks_like_duration, first)) > half:
        return "duration"
    has_word = first.str.to_lowercase().is_in(list(spellings.BOOLEANS)).any()
    return "boolean" if has_word and _as_truths(first).count() > half else "number"


def _as_truths(cells: pl.Series) -> pl.Series:
    truths = {**spellings.BOOLEANS, "0": 0.0, "1": 1.0}
    return cells.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Float64)


def _dates_by_their_look(text: View, column: _Column) -> View:
    try:
        return dates.parse(text, column.name)
    except Refusal as doubt:
        written = (column.cells.cast(pl.String).str.len_bytes() > 0).arg_true()
        if not (pattern := column.reading.date_pattern) or written.is_empty():
            raise
        complaint = f"does not fit `date_format` {quoted(pattern)}."
        raise column.refusal(written[0], complaint) from doubt


def may_be_compact_dates(first_values: Floats) -> bool:
    """If not, the columns that start with these numbers are read as they stand."""
    return bool((first_values % 1 == 0).any())


def _as_compact_dates(values: View, written: View, column: _Column) -> Values | None:
    """Days, if these numbers are dates written without marks, such as 20210104."""
    reading, is_feature = column.reading, column.parameter == "x"
    first = [n for n in values.decide("first values", first_cells).to_list() if math.isfinite(n)]
    if reading.keeps_numbers or not may_be_compact_dates(np.array(first)):
        return None
    # Text has met the caller's pattern already, but a column of integers has not.
    if reading.date_pattern and is_feature and all(number.is_integer() for number in first):
        pattern = strftime.compiled(reading.date_pattern)
        if np.isfinite(_by_pattern(pl.Series(first), pattern)).mean() > 0.5:
            kind: Kind = "date" if pattern.has_date else "duration"
            return Values(_by_pattern(values.cells, pattern), kind)
    formats = list(map(dates.compact_format, first))
    form = max(formats, key=formats.count)
    # Amounts such as 200,105 are common, and pass for a month too easily.
    if form is None or (form == "%Y%m" and not is_feature) or written.decide("marks", _has_marks):
        return None
    days = values.map(partial(_compact_days, form=form))
    good, others = days.decide("compact dates", _count_days)
    if others and (form == "%Y%m" or good < 4 * others):
        return None
    if len(rows := days.cells.is_nan().arg_true()):
        raise column.refusal(
            rows[0],
            "is not a date, though most cells of that column are. Correct it, list it in "
            "`missing_values` if it marks a gap, or set `date_format=none` if they are numbers.",
        )
    return Values(days.cells.to_numpy(), "date")


def _compact_days(values: pl.Series, form: str) -> pl.Series:
    """Days, with null for a gap and NaN for a number that is no date."""
    days = _by_pattern(values, strftime.compiled(form))
    is_date = (days >= dates.FIRST_COMPACT_DAY) & (days < dates.END_OF_COMPACT_DAYS)
    others = np.flatnonzero(np.isfinite(values.to_numpy()) & ~is_date)
    return pl.Series(days, nan_to_null=True).scatter(others, math.nan)


def _count_days(pieces: Iterable[pl.Series]) -> tuple[int, int]:
    counts = [(int(days.is_finite().sum()), int(days.is_nan().sum())) for days in pieces]
    return sum(good for good, _ in counts), sum(others for _, others in counts)


def _has_marks(pieces: Iterable[pl.Series]) -> bool:
    """Whether the numbers were written as amounts, with a currency or thousands marks."""
    first = first_cells(pieces)
    return first.dtype == pl.String and first.str.contains(r"\d[.,'\s]\d{3}|\p{Sc}").any()


def _by_pattern(values: pl.Series, pattern: strftime.Pattern) -> Floats:
    numbers, places = np.unique(values.to_numpy(), return_inverse=True)
    whole = pl.Series(np.where(numbers == np.floor(numbers), numbers, np.nan))
    digits = whole.cast(pl.Int64, strict=False).cast(pl.String)
    days = strftime.parse(digits, pattern).to_numpy()
    return np.where(np.isnan(days) & ~np.isnan(numbers), np.inf, days)[places]
