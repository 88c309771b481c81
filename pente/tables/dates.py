"""Dates and times, as days since 1970-01-01. A time with no zone is taken as UTC."""

import re

import polars as pl

from pente.model.refusals import invalid, quoted

_MICROSECONDS_A_DAY = 86_400e6
_TIME = (
    r"(?i)(?:T|,? +)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT|(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
# Every separator has become one space before these are tried. Each is a shape and a format.
_ORDERS = {
    r"^\d{4} \d\d? \d\d?$": ["%Y %m %d"],
    r"^\d\d? \d\d? \d{4}$": ["%d %m %Y", "%m %d %Y"],
    r"^\d\d? \pL+ \d{4}$": ["%d %B %Y"],
    r"^\pL+ \d\d? \d{4}$": ["%B %d %Y"],
    r"^\d{4} \pL+ \d\d?$": ["%Y %B %d"],
    r"^\d{4} \d\d$": ["%Y %m"],
    r"^\d\d? \d{4}$": ["%m %Y"],
    r"^\pL+ \d{4}$": ["%B %Y"],
}
_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1(\d\d?|\d{4})(?![\d.,])|\d{4}[-/]\d\d$|\d\d?[-/]\d{4}$|\d{4}年"
    r"|([\d ./-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .,/-]+\d)",
    re.IGNORECASE,
)


def looks_like_date(cell: str) -> bool:
    return _DATE.match(cell[:40]) is not None


def to_days(moments: pl.Series) -> pl.Series:
    """A column of dates or datetimes. Every path ends here, so a date always has the same bits."""
    if moments.dtype == pl.Date:
        return moments.cast(pl.Float64)
    return _days(moments.dt.epoch("us"))


def _days(microseconds: pl.Series) -> pl.Series:
    # NumPy divides; Polars multiplies by the reciprocal, which can leave a day not whole.
    return pl.Series(microseconds.cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY).fill_nan(None)


def parse_with(cells: pl.Series, date_format: str) -> pl.Series:
    try:
        return to_days(cells.str.to_datetime(date_format, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        detail = f"date_format {quoted(date_format)} is not a whole strftime pattern."
        raise invalid("/date_format", detail) from error


def parse(cells: pl.Series, name: str) -> pl.Series:
    """Read a column in the one order of day, month and year that suits most of it."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    days = distinct.str.replace(_TIME, "").str.replace_all(r"[-/., 年月日]+", " ").str.strip_chars()
    readings = []
    for shape, formats in _ORDERS.items():
        if (fits := days.str.contains(shape)).any():
            shaped = pl.select(pl.when(fits).then(days)).to_series()
            readings += [shaped.str.to_date(form, strict=False) for form in formats]
    readings.sort(key=lambda reading: reading.null_count())
    if not readings:
        raise invalid(
            "/date_format",
            f"In column {quoted(name)}, the date {quoted(distinct[0])} does not show its order or "
            "its century. Set date_format, such as %d/%m/%y.",
        )
    best, *rivals = readings
    if rivals and rivals[0].null_count() == best.null_count():
        differing = (rivals[0] != best).arg_true()
        if len(differing):
            raise invalid(
                "/date_format",
                f"In column {quoted(name)}, {quoted(distinct[differing[0]])} could be day first or "
                "month first, and no other date says which. Set date_format, such as %d/%m/%Y.",
            )
    return cells.replace_strict(distinct, _with_times(best, distinct), default=None)


def parse_iso(cells: pl.Series) -> pl.Series:
    days = cells.str.replace(_TIME, "").str.extract(r"^(\d{4}-\d\d-\d\d)$")
    return _with_times(days.str.to_date("%Y-%m-%d", strict=False), cells)


def _with_times(days: pl.Series, cells: pl.Series) -> pl.Series:
    return _days(days.cast(pl.Int64) * int(_MICROSECONDS_A_DAY) + _time_of_day(cells))


def _time_of_day(cells: pl.Series) -> pl.Series:
    """Microseconds after midnight UTC, or 0 where a cell has no time."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half").str.to_uppercase()
    hour = (
        pl.when(half.is_null())
        .then(part("hour"))
        .otherwise(part("hour") % 12 + 12 * (half == "PM"))
    )
    zone = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (
        60 * part("zone_hour") + part("zone_minute")
    )
    seconds = 60 * (60 * hour + part("minute") - zone) + part("second")
    parts = cells.str.extract_groups(_TIME).struct.unnest()
    return parts.select((seconds * 1e6).round().cast(pl.Int64)).to_series()
