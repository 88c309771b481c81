"""Lengths of time, as days."""

import re

import polars as pl

from pente.tables.dates import in_days

_AMOUNT = r"\d+(?:\.\d+)?"
# As pandas and Python write them, `-1 days +23:00:00` is an hour below zero: the sign is the days'.
_CLOCK = (
    r"(?i)^(?:(?<days>-?\d+) days?,? ?\+?)?"
    r"(?:(?<sign>-)?(?<hours>\d+):(?<minutes>[0-5]\d):(?<seconds>[0-5]\d(?:\.\d+)?))?$"
)
_ISO = (
    rf"^(?<sign>-)?P(?:(?<days>{_AMOUNT})D)?"
    rf"(?:T(?:(?<hours>{_AMOUNT})H)?(?:(?<minutes>{_AMOUNT})M)?(?:(?<seconds>{_AMOUNT})S)?)?$"
)
# How one starts. Python and Polars read this pattern alike.
START = r"-?\d+ days?($|,? \+?\d+:)|-?\d+:\d\d:\d\d(\.\d+)?$|-?P[\dT][\d.DTHMS]*[DHMS]$"
_DURATION = re.compile(START, re.IGNORECASE)


def looks_like_duration(cell: str) -> bool:
    return _DURATION.match(cell[:60]) is not None


def could_be_times_of_day(cells: pl.Series) -> bool:
    """Then 01:00:00 might come two hours after 23:00:00, and not 22 before it."""
    return not cells.str.contains(r"(?i)^-?P\w|\d days?|^(-\d+|2[4-9]|[3-9]\d|\d{3,}):").any()


def to_days(lengths: pl.Series) -> pl.Series:
    return in_days(lengths.dt.total_microseconds(fractional=True))


def parse(cells: pl.Series) -> pl.Series:
    """Trimmed text as days, with null for whatever is not a duration."""
    return _parse_as(cells, _CLOCK).fill_null(_parse_as(cells, _ISO))


def _parse_as(cells: pl.Series, pattern: str) -> pl.Series:
    seconds_in = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
    amounts = [pl.col(unit).cast(pl.Float64, strict=False) * n for unit, n in seconds_in.items()]
    seconds = pl.sum_horizontal(amounts) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    is_read = pl.any_horizontal(amount.is_not_null() for amount in amounts)
    parts = cells.str.extract_groups(pattern).struct.unnest()
    return in_days(parts.select(pl.when(is_read).then((seconds * 1e6).round(3))).to_series())
