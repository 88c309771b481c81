"""A table that was sent as JSON: an object of columns, or a list of records."""

from itertools import chain
from types import NoneType
from typing import Any

import orjson
import polars as pl

from pente.model.refusals import check_size, invalid, quoted
from pente.tables.table import Reading, Table, among_text, choose_columns, side_by_side

_NUMBERS = {int, float, NoneType}
_CELLS = {str, bool, *_NUMBERS}


def read(data: Any, reading: Reading) -> Table:
    """A record that lacks a name has a missing value there."""
    names = _names(data)
    columns = choose_columns(names, reading)
    rows = len(data) if isinstance(data, list) else len(data[names[0]])
    rows = min(rows, reading.max_rows or rows)
    check_size(reading.settings, values=rows * len(columns.used))
    cells = {place: _cells(data, names[place], rows) for place in columns.used}
    values = side_by_side(_as_values(*cells[place], reading) for place in columns.numeric)
    keys = side_by_side(_as_text(*cells[place]) for place in columns.text)
    return Table(columns, values, keys, lambda rows: rows, "Index")


def _names(data: Any) -> list[str]:
    if not isinstance(data, dict | list) or not data:
        raise invalid("/data", "data must hold columns by name, or be a list of records.")
    if isinstance(data, list):
        for row, record in enumerate(data):
            if type(record) is not dict:
                detail = f"Each record of data is an object, not {quoted(record)}."
                raise invalid(f"/data/{row}", detail)
        return list(dict.fromkeys(chain.from_iterable(data)))
    first = next(iter(data))
    for name, column in data.items():
        if not isinstance(column, list):
            detail = f"Column {quoted(name)} must be a list, not {quoted(column)}."
            raise invalid(f"/data/{_step(name)}", detail)
        if len(column) != len(data[first]):
            raise invalid(
                f"/data/{_step(name)}",
                f"Column {quoted(name)} has {len(column):,} cells, and {quoted(first)} has "
                f"{len(data[first]):,}.",
            )
    return list(data)


def _step(name: str) -> str:
    """A name as one step of a JSON pointer."""
    return name[:80].replace("~", "~0").replace("/", "~1")


def _cells(data: Any, name: str, rows: int) -> tuple[list[Any], set[type]]:
    """A column's cells, and their types."""
    are_records = isinstance(data, list)
    cells = [record.get(name) for record in data[:rows]] if are_records else data[name][:rows]
    kinds = set(map(type, cells))
    if not kinds <= _CELLS:
        row = next(row for row, cell in enumerate(cells) if type(cell) not in _CELLS)
        raise invalid(
            f"/data/{row}/{_step(name)}" if are_records else f"/data/{_step(name)}/{row}",
            f"Index {row}, column {quoted(name)}: a cell is a number, a boolean, text or null, "
            f"not {quoted(cells[row])}.",
        )
    return cells, kinds


def _as_values(cells: list[Any], kinds: set[type], reading: Reading) -> pl.Series:
    if kinds <= _NUMBERS:
        return pl.Series(cells, dtype=pl.Float64)
    if kinds <= {bool, NoneType}:
        return pl.Series(cells, dtype=pl.Boolean)
    if str not in kinds:
        return pl.Series([c if c is None else float(c) for c in cells], dtype=pl.Float64)
    if kinds <= {str, NoneType}:
        return _as_text(cells, kinds)
    numbers = pl.Series([c if type(c) in _NUMBERS else None for c in cells], dtype=pl.Float64)
    return among_text(numbers, _as_text(cells, kinds), reading)


def _as_text(cells: list[Any], kinds: set[type]) -> pl.Series:
    """A number or a boolean is spelt as JSON spells it."""
    if not kinds <= {str, NoneType}:
        cells = [c if c is None or type(c) is str else orjson.dumps(c).decode() for c in cells]
    return pl.Series(cells, dtype=pl.String)
