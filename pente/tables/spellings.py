"""What a value looks like as text, which tells a row of data from a title, a header or a note."""

import re
from collections.abc import Callable

import polars as pl

from pente.tables import dates, durations

MISSING = ("na", "n/a", "#n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "nat", "<na>", "\\n")
BOOLEANS = {"false": 0.0, "true": 1.0}

_NUMBER = r"[-+(−$€£¥₹\s]*[.,]?\d[\d.,:'’\s．，]*(e[-+]?\d+)?[-%)$€£¥₹\s]*$"
_VALUE = rf"(?i)^({_NUMBER}|{dates.START}|{durations.START})"
_VALUE_IN_PYTHON = re.compile(_VALUE)
_LONGEST_VALUE = 100  # so much of a cell is enough to judge it by


def gaps(missing_values: list[str] | None) -> list[str]:
    """The caller's spellings of a missing value, as they are compared."""
    return [spelling.strip().lower() for spelling in missing_values or ()]


def _words(missing_values: list[str] | None) -> list[str]:
    return [*MISSING, *BOOLEANS, *filter(None, gaps(missing_values))]


def value_test(missing_values: list[str] | None) -> Callable[[str], bool]:
    """Whether one trimmed cell is a number, a date, a duration, a boolean or a mark for a gap."""
    words = set(_words(missing_values))
    return lambda cell: cell.lower() in words or bool(_VALUE_IN_PYTHON.match(cell[:_LONGEST_VALUE]))


def is_value(cells: pl.Expr, missing_values: list[str] | None) -> pl.Expr:
    """The same test for a column of trimmed cells."""
    cells = cells.str.slice(0, _LONGEST_VALUE)
    is_word = cells.str.to_lowercase().is_in(_words(missing_values))
    return (cells.str.contains(_VALUE) | is_word).fill_null(False)
