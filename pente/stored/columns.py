"""An upload's columns: which they are, and how a dataset describes them."""

from typing import Any

import polars as pl

from pente.model.refusals import invalid, quoted
from pente.model.stored import Column, Part, Segment
from pente.tables import cells, dates, spellings, strftime
from pente.tables.table import Columns, Header, Reading, Table
from pente.tables.views import TELLING_CELLS, first_cells


def choose_all(expected: list[str] | None, header: Header, *, is_typed: bool) -> Columns:
    """Every column, in the order of a dataset's `expected` names if there is one.

    Typed cells show how they are spelt, so are not wanted as text too.
    """
    places = list(range(len(header.names)))
    if expected is not None and expected != header.names:
        places = _matched(expected, header)
    if not places:
        raise invalid("/data", "The table has no columns.")
    return Columns(header.names, places, [] if is_typed else places, dict.fromkeys(places, "data"))


def as_before(first: Part) -> dict[str, Any]:
    """The reading options that an append takes from its dataset's first upload."""
    return {name: value for name, value in first.options.items() if name != "max_rows"}


def _matched(expected: list[str], header: Header) -> list[int]:
    lacking = [name for name in expected if not header.has(name)]
    places = [header.find("data", name) for name in expected if header.has(name)]
    taken = set(places)
    extra = [name for place, name in enumerate(header.names) if place not in taken]
    if lacking or extra or len(taken) < len(places):
        faults = [
            f" {words} {', '.join(map(quoted, names[:40]))}."
            for words, names in (("They lack", lacking), ("The dataset has no", extra))
            if names
        ]
        raise invalid("/data", f"These rows must have the dataset's columns.{''.join(faults)}")
    return places


def described(
    table: Table, segment: Segment, reading: Reading, above: list[Column]
) -> list[Column]:
    """What each column is like, with the rows `above` if there are any."""
    places, sent, found = table.columns.in_order, table.by_place(), []
    above = above or [Column(table.columns.names[place], None, 0) for place in places]
    for place, stretch, column in zip(places, segment.columns, above, strict=True):
        has_no_gaps = stretch.total is not None and not reading.missing_values
        if not (has_no_gaps and column.type):
            telling = sent[place].head(TELLING_CELLS) if has_no_gaps else sent[place]
            kind, missing = _describe(telling, reading)
            column = Column(column.name, column.type or kind, column.missing + missing)
        found.append(column)
    return found


def _describe(values: pl.Series, reading: Reading) -> tuple[str | None, int]:
    """What type some of a column's cells are, if any is filled, and how many are missing."""
    if values.dtype != pl.String:
        if values.dtype.is_numeric():
            values = cells.without_marked_gaps(values.cast(pl.Float64), reading).fill_nan(None)
        return _type_of(first_cells([values]), reading), values.null_count()
    distinct = cells.distinct_if_cheaper(values)
    text = cells.trimmed(distinct, reading)
    missing = text.null_count()
    if distinct is not values:
        gaps = distinct.filter(text.is_null())
        missing = values.null_count() + (int(values.is_in(gaps.implode()).sum()) if missing else 0)
    return _type_of_text(first_cells([text]), reading), missing


def _type_of(first: pl.Series, reading: Reading) -> str | None:
    if first.is_empty():
        return None
    if first.dtype.is_numeric():
        are_dates = all(dates.compact_format(number) not in (None, "%Y%m") for number in first)
        return "date" if are_dates and not reading.keeps_numbers else "number"
    if first.dtype in (pl.Date, pl.Datetime):
        return "date"
    return {pl.Boolean: "boolean", pl.Duration: "number"}.get(first.dtype.base_type(), "text")


def _type_of_text(first: pl.Series, reading: Reading) -> str | None:
    half, numbers = len(first) / 2, first.cast(pl.Float64, strict=False)
    if numbers.count() == len(first):
        return _type_of(numbers, reading)
    if reading.date_pattern:
        pattern = strftime.compiled(reading.date_pattern)
        if strftime.parse(first, pattern).count() > half:
            return "date" if pattern.has_date else "number"
    kind = cells.kind_by_look(first)
    if kind == "number" and sum(map(spellings.value_test(None), first)) <= half:
        return "text"
    return "number" if kind == "duration" else kind
