"""One dataset as a caller gives it: lists, arrays and frames, in any mixture."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pente.client.frames import Frame, check_indexes, wrap
from pente.errors import PenteError

_SMALL_VALUES = 2**16  # up to here, JSON costs less than writing a file
_CACHED_ROWS = 2048


@dataclass(frozen=True, slots=True)
class Dataset:
    """Each part is a `Frame`, or else what the caller gave."""

    x: Any
    y: Any
    weights: Any = None

    @classmethod
    def checked(cls, x: Any, y: Any, weights: Any = None, whose: str = "") -> Self:
        """`whose` follows a part's name in a refusal, and tells a batch's datasets apart."""
        dataset = cls(*(list(v) if isinstance(v, Iterator) else wrap(v) for v in (x, y, weights)))
        frames = {name: part for name, part in dataset.parts.items() if isinstance(part, Frame)}
        for name, frame in frames.items():
            if name != "x" and (width := frame.table.shape[1]) != 1:
                raise PenteError(f"{name}{whose} must have one column, not {width}.")
        check_indexes(frames, whose)
        return dataset

    @property
    def parts(self) -> dict[str, Any]:
        weights = {} if self.weights is None else {"weights": self.weights}
        return {"x": self.x, "y": self.y, **weights}

    @property
    def needs_file(self) -> bool:
        """Whether it has dates, durations, booleans or text, which JSON's x and y cannot hold."""
        return any(
            not part.is_numeric
            if isinstance(part, Frame)
            else _is_array(part) and part.dtype.kind in "bmM"
            for part in self.parts.values()
        )

    @property
    def suits_file(self) -> bool:
        return any(
            isinstance(part, Frame)
            or (_is_array(part) and part.dtype.kind in "iuf" and part.size > _SMALL_VALUES)
            for part in self.parts.values()
        )

    def json_fields(self) -> dict[str, Any]:
        return {name: json_values(part, flat=name != "x") for name, part in self.parts.items()}

    def columns(self, whose: str = "") -> list[Any]:
        """The features, then y, then any weights. Raises `Misshapen` if they make no table."""
        found = {name: _columns(part, name == "x") for name, part in self.parts.items()}
        for name, columns in found.items():
            if not columns:
                each = "a value, or a row of values," if name == "x" else "one value"
                raise Misshapen(f"{name}{whose} must hold {each} for each row.")
        for name, columns in found.items():
            if len(columns[0]) != len(found["y"][0]):
                raise Misshapen(
                    f"{name} and y{whose} must have the same length, not {len(columns[0])} and "
                    f"{len(found['y'][0])}."
                )
        return [column for columns in found.values() for column in columns]


class Misshapen(PenteError):
    """The data cannot be laid out as a table."""


def is_plain(part: Any) -> bool:
    """Whether JSON takes it as it is. A batch of many such needs no closer look."""
    return type(part) is list or part is None or (_is_array(part) and part.dtype.char in "dlq")


def json_values(part: Any, flat: bool = False) -> Any:
    if isinstance(part, Frame):
        return part.json_values(flat or part.is_series)
    if _is_array(part) and part.dtype.kind == "f":
        # A float32 is sent as the number that it is, as in a file, and not as its short spelling.
        return part.astype("float64", copy=False)
    return part


def _is_array(part: Any) -> bool:
    """A subclass, such as a masked array, may mean something else by its numbers."""
    return type(part).__name__ == "ndarray"


def _columns(part: Any, may_have_rows: bool) -> list[Any]:
    """The part's columns, or none if it has no regular shape."""
    if isinstance(part, Frame):
        return list(part.table.iter_columns())
    if _is_array(part) and part.dtype.kind != "O":
        if part.ndim == 2 and may_have_rows:
            return list(_transposed(part))
        return [part] * (part.ndim == 1)
    values = _as_list(part)
    if values is None:
        return []
    if set(map(type, values)) <= {float, int}:
        return [values]
    rows = [_as_list(value) for value in values]
    widths = {None if row is None else len(row) for row in rows}
    if widths <= {None}:
        return [values]
    is_regular = may_have_rows and len(widths) == 1
    return [list(column) for column in zip(*rows, strict=True)] if is_regular else []


def _transposed(rows: Any) -> Any:
    """Each column in one run. Copied one by one, they would each be a pass over all the rows."""
    if rows.flags.f_contiguous:
        return rows.T
    columns = sys.modules["numpy"].empty(rows.shape[::-1], rows.dtype)
    for start in range(0, len(rows), _CACHED_ROWS):
        columns[:, start : start + _CACHED_ROWS] = rows[start : start + _CACHED_ROWS].T
    return columns


def _as_list(value: Any) -> Any:
    """None for a single value."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else None
