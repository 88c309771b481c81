"""Frames and series of pandas, Polars and Arrow. Narwhals is imported only when one is met."""

import sys
from collections.abc import Sized
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from typing import Any, Self

import orjson

from pente.client.encoding import cell
from pente.errors import PenteError
from pente.options import default_names


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame, or a series as a frame of one column."""

    table: Any  # a Narwhals DataFrame
    names: list[str] | None  # None if the columns are only numbered
    is_series: bool
    index: Any = None  # the labels of the rows, in pandas

    def __len__(self) -> int:
        return len(self.table)

    @property
    def is_numeric(self) -> bool:
        return all(kind.is_integer() or kind.is_float() for kind in self.table.schema.values())

    @property
    def is_matched_by_name(self) -> bool:
        """A series has no other column to be taken for, and its name is often incidental."""
        return self.names is not None and not self.is_series

    def in_order(self, names: list[str], whose: str) -> Self:
        """This frame with its columns in the order of `names`, which must be just its own."""
        if self.names is None or self.names == names:
            return self
        lacking = [name for name in names if name not in self.names]
        unknown = [name for name in self.names if name not in names]
        if lacking or unknown:
            faults = [f"lacks {_listing(lacking)}"] * bool(lacking)
            faults += [f"has the unknown {_listing(unknown)}"] * bool(unknown)
            raise PenteError(f"{whose} {' and '.join(faults)}. The features are {_listing(names)}.")
        places = [self.names.index(name) for name in names]
        return replace(self, table=self.table[:, places], names=names)

    def json_values(self, flat: bool) -> Any:
        """Its rows for JSON, or if `flat` its one column. Dates are ISO text, durations days."""
        if self.is_numeric and "numpy" in sys.modules:
            rows = self.table.to_numpy().astype("float64", order="C", copy=False)
            return rows[:, 0] if flat else rows
        rows = [[_json_cell(value) for value in row] for row in self.table.iter_rows()]
        return [row[0] for row in rows] if flat else rows


def check_indexes(parts: dict[str, Any], whose: str = "") -> None:
    """Refuse those of these wrapped parts whose pandas indexes differ. `whose` follows a name."""
    labelled = [
        (name, part)
        for name, part in parts.items()
        if isinstance(part, Frame) and part.index is not None
    ]
    for name, frame in labelled[1:]:
        first, reference = labelled[0]
        # Either labels or places may be what pairs the rows, and only the caller knows which.
        if len(frame) == len(reference) and not frame.index.equals(reference.index):
            raise PenteError(
                f"{first} and {name}{whose} have different pandas indexes. Pass "
                f"{name}.loc[{first}.index] to pair rows by label, or {name}.to_numpy() to "
                "pair them by position."
            )


def wrap(value: Any) -> Any:
    """A `Frame` for a frame or a series. Anything else is given back."""
    library = library_of(type(value))  # type: ignore[arg-type]
    if library is None:
        return value
    import narwhals

    index = getattr(value, "index", None) if library == "pandas" else None
    try:
        found = narwhals.from_native(
            _usual_form(value, library), allow_series=True, eager_only=True
        )
    except (TypeError, ValueError) as error:
        advice = "Collect it first." if hasattr(value, "collect") else str(error)
        raise PenteError(f"This {type(value).__name__} cannot be fitted. {advice}") from error
    if isinstance(found, narwhals.DataFrame):
        return Frame(found, _names(found.columns), False, index)
    if len(found) and isinstance(found[0], Sized) and not isinstance(found[0], str):
        # Each item is a whole row of features.
        rows = found.to_list()
        return wrap(sys.modules["pandas"].DataFrame(rows, index)) if index is not None else rows
    return Frame(found.alias("values").to_frame(), _names([found.name]), True, index)


@cache
def library_of(kind: type) -> str | None:
    roots = (parent.__module__.partition(".")[0] for parent in kind.__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow")), None)


def _usual_form(value: Any, library: str) -> Any:
    """Narwhals takes neither a library's lesser containers nor names that repeat."""
    module = sys.modules[library]
    if library == "pandas":
        if isinstance(value, module.MultiIndex):
            value = value.to_frame(allow_duplicates=True)
        if not isinstance(value, module.DataFrame):
            return value if isinstance(value, module.Series) else module.Series(value)
        if not value.columns.is_unique or value.columns.nlevels > 1:
            labels = list(map(str, value.columns))
            is_distinct = len(set(labels)) == len(labels)
            return value.set_axis(labels if is_distinct else range(len(labels)), axis=1)
    if library == "polars" and isinstance(value, module.Series) and value.dtype == module.Struct:
        return value.struct.unnest()
    if library == "pyarrow" and isinstance(value, module.Array):
        return module.chunked_array([value])
    if library == "pyarrow" and isinstance(value, module.RecordBatch):
        return module.table(value)
    return value


def _names(labels: list[Any]) -> list[str] | None:
    """The labels as a file's would be read. A library's own numbering stands for x1, x2, …."""
    names = ["" if label is None else str(label).strip() for label in labels]
    if "" in names or len(set(names)) < len(names):
        return None
    for prefix in ("", "column_"):
        numbered = {f"{prefix}{n}": name for n, name in enumerate(default_names(len(names)))}
        if numbered.keys() == set(names):
            return None if names == list(numbered) else [numbered[name] for name in names]
    return names


def _json_cell(value: Any) -> float | str | None:
    plain = cell(value)
    return plain / timedelta(days=1) if isinstance(plain, timedelta) else plain


def _listing(names: list[str]) -> str:
    shown = ", ".join(orjson.dumps(name).decode() for name in names[:20])
    return shown + f" and {len(names) - 20} more" * (len(names) > 20)
