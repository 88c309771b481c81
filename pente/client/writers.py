"""Columns as a file, so that the server's rules for cells are the only ones.

A column is a Narwhals series, a NumPy array or a list.
"""

import csv
import io
import math
import sys
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from importlib.util import find_spec
from types import NoneType
from typing import Any

from pente.client.encoding import INFINITE, Cell, cell, iso_duration, number_as_text, python_values
from pente.client.memory_file import MemoryFile
from pente.errors import PenteError

# The server decodes a few row groups at a time. Statistics and dictionaries would only cost time.
_LAYOUT: dict[str, Any] = {"compression": "snappy", "row_group_size": 2**17}


def parquet_library() -> str | None:
    """What can write Parquet here. One that is imported already saves the time to import it."""
    installed = [name for name in ("polars", "pyarrow") if find_spec(name)]
    return min(installed, key=lambda name: name not in sys.modules, default=None)


def to_parquet(columns: dict[str, Any], library: str, decimal: str) -> MemoryFile:
    import narwhals

    # A frame is written by the library that would write its own file.
    for column in columns.values():
        if isinstance(column, narwhals.Series):
            if column.implementation.is_polars():
                library = "polars"
            elif find_spec("pyarrow"):
                library = "pyarrow"
            break
    module = import_module(library)
    series = {name: _series(column, module, decimal) for name, column in columns.items()}
    for column in narwhals.from_native(_table(series, module)).iter_columns():
        if column.dtype.is_float() and _has_infinity(column.cast(narwhals.Float64)):
            raise PenteError(INFINITE)
    return write_parquet(series, module)


def _table(series: dict[str, Any], module: Any) -> Any:
    return module.DataFrame(series) if module.__name__ == "polars" else module.table(series)


def write_parquet(series: dict[str, Any], module: Any) -> MemoryFile:
    """`module` is Polars or Arrow, and the series are its own."""
    table, file = _table(series, module), MemoryFile()
    if module.__name__ == "polars":
        table.write_parquet(file, statistics=False, **_LAYOUT)
    else:
        write = import_module("pyarrow.parquet").write_table
        write(table, file, write_statistics=False, use_dictionary=False, **_LAYOUT)
    return file


def _has_infinity(series: Any) -> bool:
    """A sum is quick, and rules most columns out."""
    return not math.isfinite(series.sum() or 0) and (series.abs() == math.inf).any()


def _series(column: Any, module: Any, decimal: str) -> Any:
    """The column as Polars or Arrow holds it, with its own type where that library has it."""
    import narwhals

    is_polars = module.__name__ == "polars"
    build = module.Series if is_polars else module.array
    if isinstance(column, narwhals.Series):
        # With mixed objects, a library would guess one type and bend the others to it.
        # Polars would likewise take a type that it lacks, such as a period, for its integers.
        if column.dtype != narwhals.Object and not (is_polars and column.dtype == narwhals.Unknown):
            with suppress(ImportError, NotImplementedError, TypeError, ValueError):
                return column.to_polars() if is_polars else column.to_arrow()
    elif not isinstance(column, list) and column.dtype.kind in "iuf":
        return build(column.astype("float64", order="C", copy=False))
    values = cells(column)
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) > 1 and not all(issubclass(kind, timedelta) for kind in kinds):
        return build([_text(value, decimal) for value in values])
    return build(values)


def to_csv(columns: dict[str, Any], decimal: str) -> bytes:
    """For where nothing can write Parquet, as with pandas alone. Every digit is kept."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerow(columns)
    texts = ([_text(value, decimal) for value in cells(column)] for column in columns.values())
    csv.writer(file).writerows(zip(*texts, strict=True))
    return file.getvalue().encode()


def cells(column: Any) -> list[Cell]:
    if not isinstance(column, list):
        column = column.to_list() if hasattr(column, "to_list") else python_values(column)
    return list(map(cell, column))


def _text(value: Cell, decimal: str) -> str:
    if isinstance(value, float):
        return number_as_text(value, decimal)
    if isinstance(value, timedelta):
        return iso_duration(value)
    return "NA" if value is None else value  # a row of empty cells would not count as dropped
