"""Refuse a last row that sums the others, which would pass for data and outweigh them all."""

from collections.abc import Callable, Sequence

import numpy as np

from pente.model.layout import Floats
from pente.model.refusals import invalid
from pente.tables.table import Table

_LEAST_ROWS = 4
_ROUNDING = 1e-3  # a total of fractions may be that of the figures before they were rounded


def last_complete_row(columns: list[Floats]) -> int:
    """The last row that has a value in every column, or -1."""
    if all(np.isfinite(column[-1]) for column in columns):
        return len(columns[0]) - 1
    complete = np.flatnonzero(np.logical_and.reduce([np.isfinite(column) for column in columns]))
    return int(complete[-1]) if len(complete) else -1


def check(columns: list[Floats], table: Table, above: Sequence[Floats] = (), rows: int = 0) -> None:
    """The last piece of a table of so many `rows` comes with those `above` it, condensed."""
    height = len(columns[0])
    if above and last_complete_row(columns) < 0:
        return
    whole = _joined(above, columns)
    check_condensed(whole, rows or height, lambda from_end: table.locate(height - 1 - from_end))


def condensed(above: Sequence[Floats], columns: list[Floats]) -> list[Floats]:
    """What `check` needs of some pieces: the sum of each, as one row."""
    with np.errstate(over="ignore"):
        sums = [column.sum(where=np.isfinite(column), keepdims=True) for column in columns]
    return _joined(above, sums)


def _joined(above: Sequence[Floats], columns: list[Floats]) -> list[Floats]:
    return [np.append(*both) for both in zip(above, columns, strict=True)] if above else columns


def check_condensed(columns: list[Floats], rows: int, locate: Callable[[int], str]) -> None:
    """A first value may stand for many of the `rows`. `locate` counts back from the last."""
    last = last_complete_row(columns)
    from_end = len(columns[0]) - 1 - last
    kept = rows - 1 - from_end
    if last < 0 or kept < _LEAST_ROWS or not any(column[last] for column in columns):
        return
    if all(_is_sum(column[last], column[:last]) for column in columns):
        raise invalid(
            "/max_rows",
            f"{locate(from_end)} is the sum of the rows above it. Set `max_rows={kept}` to leave "
            f"it out, or `max_rows={rows}` if it is data.",
        )


def _is_sum(total: float, parts: Floats) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        found = parts.sum()
        if not np.isfinite(found):
            parts = parts[np.isfinite(parts)]
            found = parts.sum()
        error = abs(found - total)
    if not error <= _ROUNDING * abs(total) + 1e-9 * abs(parts[:_LEAST_ROWS]).max(initial=0):
        return False
    return bool(error <= 1e-7 * abs(total) or (parts % 1).any())
