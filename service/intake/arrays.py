"""Strict conversion of JSON lists to float64. NumPy alone would take `true` and `"1.5"`."""

import struct
from itertools import chain
from typing import Any

from pente.model.refusals import quoted

_NUMBERS = {float, int}


class BadArray(ValueError):
    """A list that cannot be used. `pointer` is relative to whatever holds the list."""

    def __init__(self, pointer: str, detail: str, code: str = "bad_value") -> None:
        super().__init__(detail)
        self.pointer, self.detail, self.code = pointer, detail, code


def row_width(values: Any) -> int:
    """How many features a list of numbers or of rows has, going by its first row."""
    first = values[0] if values and isinstance(values, list) else None
    if first == []:
        raise BadArray("/x", "A row of x must hold at least one feature.", "ragged_rows")
    return len(first) if isinstance(first, list) else 1


def pack(values: Any, name: str, width: int | None = None) -> bytes:
    """The list's numbers as float64, row by row, with NaN for null.

    With a `width`, the list may hold rows of that many numbers.
    """
    if not isinstance(values, list):
        raise BadArray(f"/{name}", f"{name} must be a list, not {quoted(values)}.")
    kinds, nested = set(map(type, values)), False
    if width is not None and values and (list in kinds or width != 1):
        values, nested = _flatten(values, name, width, kinds), True
        kinds = set(map(type, values))
    if not kinds <= _NUMBERS:
        for place, value in enumerate(values):
            if value is not None and type(value) not in _NUMBERS:
                path = divmod(place, width) if nested and width else (place,)
                raise BadArray(
                    f"/{name}" + "".join(f"/{step}" for step in path),
                    f"{name}{''.join(f'[{step}]' for step in path)} must be a number, "
                    f"not {quoted(value)}.",
                )
        values = [float("nan") if value is None else value for value in values]
    return struct.pack(f"{len(values)}d", *values)


def _flatten(rows: list[Any], name: str, width: int, kinds: set[type]) -> list[Any]:
    if kinds != {list} or set(map(len, rows)) != {width}:
        for place, row in enumerate(rows):
            if not isinstance(row, list) or len(row) != width:
                found = f"a row of {len(row)}" if isinstance(row, list) else quoted(row)
                detail = f"{name}[{place}] must be a row of {width} values, not {found}."
                raise BadArray(f"/{name}/{place}", detail, "ragged_rows")
    return list(chain.from_iterable(rows))
