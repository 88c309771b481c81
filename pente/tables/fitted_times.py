"""Read new cells of a feature that was fitted as dates or as durations.

A fit judges a column by all its cells. Here the kind is known, and each cell stands alone.
"""

from contextlib import suppress

import numpy as np
import polars as pl

from pente.model.layout import Floats
from pente.model.refusals import Refusal
from pente.tables import dates, durations, strftime
from pente.tables.views import View

# The least date in digits, January 1900. As days it would be in the year 2490.
_LEAST_COMPACT = 190_001
_COMPACT = ("%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S")


def from_numbers(numbers: Floats, is_date: bool, date_format: str | None) -> Floats:
    """Days, which a number is unless it spells a time as the fit's cells may have.

    One that is too large for days, and is no date either, gives an infinity.
    """
    distinct, places = np.unique(numbers, return_inverse=True)
    whole = pl.Series(np.where(distinct == np.floor(distinct), distinct, np.nan))
    digits = whole.cast(pl.Int64, strict=False).cast(pl.String)
    days = _by_pattern(digits, is_date, date_format)
    if is_date:
        for form in _COMPACT:
            fitting = pl.when(digits.str.len_bytes() == len(form) + 2).then(digits)
            spelt = strftime.parse(pl.select(fitting).to_series(), strftime.compiled(form))
            days = days.fill_null(spelt)
        distinct = np.where(distinct < _LEAST_COMPACT, distinct, distinct * np.inf)
    is_spelt = days.is_not_null().to_numpy()
    return np.where(is_spelt, days.to_numpy(), distinct)[places]


def from_text(cells: pl.Series, is_date: bool, date_format: str | None) -> pl.Series:
    """Days, and null for a cell that is unreadable or could be read in two ways."""
    cells = cells.str.strip_chars()
    days = _by_pattern(cells, is_date, date_format)
    days = days.fill_null(dates.parse_iso(cells) if is_date else durations.parse(cells))
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    as_numbers = from_numbers(numbers, is_date, None)
    days = days.fill_null(pl.Series(as_numbers, nan_to_null=True))
    if is_date and days.has_nulls():
        with suppress(Refusal):
            others = pl.select(pl.when(days.is_null()).then(cells)).to_series()
            days = days.fill_null(dates.parse(View(others), "").cells)
    return pl.select(pl.when(days.is_finite()).then(days)).to_series()


def _by_pattern(cells: pl.Series, is_date: bool, date_format: str | None) -> pl.Series:
    pattern = strftime.compiled(date_format) if "%" in (date_format or "") and date_format else None
    if pattern is None or pattern.has_date != is_date:
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    return strftime.parse(cells, pattern)
