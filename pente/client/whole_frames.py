"""A frame sent as a whole table, and an answer read back as a frame of the caller's kind."""

import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from pente.client import writers
from pente.client.encoding import number_as_text, python_values, table_cell
from pente.client.frames import library_of
from pente.client.memory_file import MemoryFile
from pente.errors import PenteError

KINDS = ("pandas", "polars", "pyarrow")


def kind_of(table: Any) -> str | None:
    """The library whose frame this is, if any."""
    return library_of(type(table))  # type: ignore[arg-type]


def chosen_kind(asked: str | None) -> str:
    """If none is asked for, the first that is imported already, or else installed."""
    if asked is None:
        installed = [name for name in KINDS if find_spec(name)]
        asked = min(installed, key=lambda name: name not in sys.modules, default="pandas")
    kind = "pyarrow" if asked == "arrow" else asked
    if kind not in KINDS:
        raise PenteError(f"A frame's kind is pandas, polars or arrow, not {asked!r}.")
    if not find_spec(kind):
        raise PenteError(f"The answer is a frame of {kind}, which is not installed.")
    return kind


def has_parquet(kind: str) -> bool:
    return kind != "pandas" or find_spec("pyarrow") is not None


def columns(frame: Any) -> dict[str, Any]:
    """Its series by name. In pandas, a named level of the index counts as a column."""
    kind = kind_of(frame)
    names = getattr(frame, "column_names", None) if kind == "pyarrow" else None
    if hasattr(frame, "collect") and kind == "polars":
        raise PenteError("This LazyFrame cannot be sent. Collect it first.")
    if (names := getattr(frame, "columns", None) if names is None else names) is None:
        raise PenteError(f"A table has named columns, which this {type(frame).__name__} lacks.")
    if len({str(name) for name in names}) < len(names):
        raise PenteError("The frame's columns must have distinct names.")
    found = {str(name): frame[name] for name in names}
    for level, name in enumerate(frame.index.names if kind == "pandas" else ()):
        if name is not None:
            found.setdefault(str(name), frame.index.get_level_values(level))
    return found


def plain_cells(column: Any) -> list[Any]:
    """A column's cells as JSON holds them."""
    if type(column).__name__ == "ndarray":
        column = python_values(column)
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise PenteError(f"A column holds a cell for each row, and is not {column!r:.40}.")
    return list(map(table_cell, column.to_pylist() if hasattr(column, "to_pylist") else column))


def to_parquet(frame: Any, decimal: str) -> MemoryFile:
    library = "polars" if kind_of(frame) == "polars" else "pyarrow"
    module = import_module(library)
    series = {name: _writable(column, module, decimal) for name, column in columns(frame).items()}
    return writers.write_parquet(series, module)


def _writable(column: Any, module: Any, decimal: str) -> Any:
    """The column with its own type. One of mixed objects becomes text, which the server judges."""
    if module.__name__ == "polars":
        if column.dtype != module.Object:
            return column
    elif kind_of(column) == "pyarrow":
        return column
    elif _holds_intervals(column):
        coded = column.astype("category").array
        levels = module.array(list(map(str, coded.categories)), module.string())
        return levels.take(module.array(coded.codes, mask=coded.codes < 0))
    elif column.dtype != object:
        with suppress(NotImplementedError, TypeError, ValueError):
            return module.array(column, from_pandas=True)
    cells = plain_cells(column)
    kinds = {type(cell) for cell in cells if cell is not None}
    build = module.Series if module.__name__ == "polars" else module.array
    if kinds == {int, float} and all(abs(cell) <= 2**53 for cell in cells if type(cell) is int):
        return build([None if cell is None else float(cell) for cell in cells])
    if len(kinds) == 1:
        with suppress(OverflowError, TypeError):
            return build(cells)
    return build([None if cell is None else _spelt(cell, decimal) for cell in cells])


def _holds_intervals(column: Any) -> bool:
    """As `pandas.cut` gives. They are levels, spelt as pandas shows them."""
    return getattr(column.dtype, "categories", column).dtype.name.startswith("interval")


def _spelt(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return number_as_text(cell, decimal)
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def from_parquet(file: bytes, kind: str) -> Any:
    if kind == "polars":
        return import_module("polars").read_parquet(file)
    table = import_module("pyarrow.parquet").ParquetFile(io.BytesIO(file)).read()
    return with_nullable_flags(table.to_pandas()) if kind == "pandas" else table


def with_nullable_flags(frame: Any) -> Any:
    """pandas holds booleans with a gap as objects, which cannot filter rows, and whose ~ is -2."""
    flags = frame.columns.intersection(["usable", "agrees", "unique", "extrapolated"])
    infer = import_module("pandas").api.types.infer_dtype
    for name in flags:
        if frame[name].hasnans and infer(frame[name]) in ("boolean", "empty"):
            frame[name] = frame[name].astype("boolean")
    return frame


def with_own_columns(answer: Any, given: Any) -> Any:
    """Put the caller's columns, of their own types, in place of the server's copies.

    pandas also gets its index back, and then has no need of the columns that came from there.
    """
    import narwhals

    own, kind = columns(given), kind_of(given)
    names = list(narwhals.from_native(answer).columns)
    first = names.index("prediction")
    # The server's `error_` may be its copy of the caller's `error`, and so is left as it is.
    renamed = own.keys() & names[first:]
    copies = [name for name in names[:first] if name in own and name.rstrip("_") not in renamed]
    if kind == "polars":
        return answer.with_columns(own[name] for name in copies)
    if kind == "pyarrow":
        for name in copies:
            answer = answer.set_column(names.index(name), name, own[name])
        return answer
    answer.index = given.index
    for name in copies:
        if isinstance(own[name], sys.modules["pandas"].Index):
            del answer[name]
        else:
            answer[name] = own[name].array
    return answer
