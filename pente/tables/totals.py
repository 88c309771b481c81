"""Refuse a last row that sums the others, which would pass for data and outweigh them all."""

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


def check(columns: list[Floats], table: Table) -> None:
    last = last_complete_row(columns)
    if last < _LEAST_ROWS or not any(column[last] for column in columns):
        return
    if all(_is_sum(column[last], column[:last]) for column in columns):
        raise invalid(
            "/max_rows",
            f"{table.locate(last)} is the sum of the rows above it. Set `max_rows={last}` to leave "
            f"it out, or `max_rows={len(columns[0])}` if it is data.",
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
