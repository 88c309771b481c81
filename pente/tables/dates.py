"""Dates and times, as days since 1970-01-01. A time with no zone is taken as UTC."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from pente.model.layout import Floats
from pente.model.refusals import invalid, quoted
from pente.tables.views import View

MICROSECONDS_A_DAY = 86_400e6
FIRST_COMPACT_DAY, END_OF_COMPACT_DAYS = -25_567, 47_482  # 1900-01-01 and 2100-01-01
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
    r"^\d{4} \d\d$": ["%Y %m %d"],
    r"^\d\d? \d{4}$": ["%m %Y %d"],
    r"^\pL+ \d{4}$": ["%B %Y %d"],
    r"^\d{4} \pL+$": ["%Y %B %d"],
    r"^\d{4} W\d\d? \d$": ["%G W%V %u"],
}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_PERIOD = r"\d{4}[-/ ]?([QTHS]\d|[MW]\d\d?(-?\d)?)|([QTHS]\d|\dQ)[-/ ]?\d{4}"
# How many digits a date has when it is written as one number, and its format.
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# How a date starts. Python and Polars read this pattern alike.
START = (
    r"\d{1,4}(-\d\d?-|/\d\d?/|\.\d\d?\.)(\d\d?|\d{4})($|[^\d.,]|, )|\d{4}[-/]\d\d$|\d\d?[-/]\d{4}$"
    rf"|\d{{4}}年|[\d ./-]*{_MONTH}[ .,/-]+\d|\d{{4}}[ ./-]+{_MONTH}$|({_PERIOD})$"
)
_DATE = re.compile(START, re.IGNORECASE)


def looks_like_date(cell: str) -> bool:
    return _DATE.match(cell[:40]) is not None


def compact_format(number: float) -> str | None:
    """The format in which a number such as 20210104 could be a date from 1900 to 2099."""
    digits = f"{number:.0f}"
    is_near = number.is_integer() and digits[:2] in ("19", "20") and "01" <= digits[4:6] <= "12"
    return _COMPACT.get(len(digits)) if is_near else None


def to_days(moments: pl.Series) -> pl.Series:
    """A column of dates or datetimes. Every path ends here, so a date always has the same bits."""
    if moments.dtype == pl.Date:
        return moments.cast(pl.Float64)
    return in_days(moments.dt.epoch("us"))


def on_own_clock(days: Floats, cells: pl.Series) -> Floats:
    """The `days` that were read from these cells, as a clock in each cell's own zone shows them."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        ahead = cells.dt.replace_time_zone(None).dt.epoch("ms") - cells.dt.epoch("ms")
    elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = cells.cast(pl.String)
        if not texts.str.contains(r":\d\d.*[-+]").any():
            return days
        parts = texts.str.strip_chars().str.extract_groups(_TIME).struct.unnest()
        ahead = parts.select(60_000 * _zone_minutes()).to_series()
    else:
        return days
    # In whole milliseconds, so that rounding cannot leave a midnight in the day before.
    milliseconds_a_day = MICROSECONDS_A_DAY / 1000
    return (np.rint(days * milliseconds_a_day) + ahead.fill_null(0).to_numpy()) / milliseconds_a_day


def in_days(microseconds: pl.Series) -> pl.Series:
    # NumPy divides; Polars multiplies by the reciprocal, which can leave a day not whole.
    return pl.Series(microseconds.cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY).fill_nan(None)


def parse(text: View, name: str) -> View:
    """Read a column in the one order of day, month and year that suits most of it."""
    shape, form = text.decide("order", lambda pieces: _best_order(pieces, name))

    def read(cells: pl.Series) -> pl.Series:
        distinct = cells.drop_nulls().unique(maintain_order=True)
        days = _read_days(_spaced(distinct.str.replace(_TIME, "")), shape, form)
        moments = _with_times(days, distinct)
        return cells.replace_strict(distinct, moments, default=None, return_dtype=pl.Float64)

    return text.map(read)


def _spaced(days: pl.Series) -> pl.Series:
    return _first_days(days).str.replace_all(r"[-/., 年月日]+", " ").str.strip_chars()


def _read_days(days: pl.Series, shape: str, form: str) -> pl.Series:
    shaped = pl.select(pl.when(days.str.contains(shape)).then(days)).to_series()
    shaped = shaped.str.replace(r"^(\S+ \S+)$", "$1 1")  # a month starts on its first day
    return shaped.str.to_date(form, strict=False)


def _best_order(pieces: Iterable[pl.Series], name: str) -> tuple[str, str]:
    """The shape and the format that read the most days."""
    fitting: Counter[tuple[str, str]] = Counter()
    doubtful: dict[str, str] = {}  # by shape, the first day that its formats read differently
    first = None
    for cells in pieces:
        written = cells.drop_nulls().unique(maintain_order=True).str.replace(_TIME, "")
        written = written.unique(maintain_order=True)
        first, days = first or written.first(), _spaced(written)
        for shape, formats in _ORDERS.items():
            if days.str.contains(shape).any():
                readings = [_read_days(days, shape, form) for form in formats]
                for form, reading in zip(formats, readings, strict=True):
                    fitting[shape, form] += reading.count()
                if len(differing := written.filter(readings[0] != readings[-1])):
                    doubtful.setdefault(shape, differing[0])
    if not fitting:
        raise invalid(
            "/date_format",
            f"In column {quoted(name)}, the date {quoted(first)} does not show its order or "
            "its century. Set `date_format`, such as %d/%m/%y.",
        )
    [((shape, form), most)] = fitting.most_common(1)
    if shape in doubtful and all(fitting[shape, rival] == most for rival in _ORDERS[shape]):
        raise invalid(
            "/date_format",
            f"In column {quoted(name)}, {quoted(doubtful[shape])} could be day first or "
            "month first, and no other date says which. Set `date_format`, such as %d/%m/%Y.",
        )
    return shape, form


def _first_days(cells: pl.Series) -> pl.Series:
    """Respell each half-year, quarter, month or week as the month or day on which it starts."""
    if not cells.str.contains(rf"(?i)^({_PERIOD})$|^.{{10}}/.{{10}}$").any():
        return cells
    cells = (
        cells.str.replace(r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", "$1")  # a week, by pandas
        .str.replace(r"(?i)^(\d)Q[-/ ]?(\d{4})$", "${2}Q$1")
        .str.replace(r"(?i)^([QTHS]\d)[-/ ]?(\d{4})$", "$2$1")
        .str.replace(r"(?i)^(\d{4})[-/ ]?W(\d\d?)$", "$1 W$2 1")
        .str.replace(r"(?i)^(\d{4})[-/ ]?W(\d\d)-?(\d)$", "$1 W$2 $3")
        .str.replace(r"(?i)^(\d{4})[-/ ]?M(\d\d?)$", "$1 $2 1")
    )
    # S is also French and Spanish for a week, which a column shows by going past 2.
    halves = "H" if cells.str.contains(r"(?i)S([03-9]|\d\d)$").any() else "HS"
    for letters, months in (("QT", 3), (halves, 6)):
        for number, month in enumerate(range(1, 13, months), 1):
            cells = cells.str.replace(rf"(?i)^(\d{{4}})[-/ ]?[{letters}]{number}$", f"$1 {month} 1")
    return cells


def parse_iso(cells: pl.Series) -> pl.Series:
    days = cells.str.replace(_TIME, "").str.extract(r"^(\d{4}-\d\d-\d\d)$")
    return _with_times(days.str.to_date("%Y-%m-%d", strict=False), cells)


def _with_times(days: pl.Series, cells: pl.Series) -> pl.Series:
    return in_days(days.cast(pl.Int64) * int(MICROSECONDS_A_DAY) + _time_of_day(cells))


def _time_of_day(cells: pl.Series) -> pl.Series:
    """Microseconds after midnight UTC, or 0 where a cell has no time."""
    half = pl.col("half").str.to_uppercase()
    hour = (
        pl.when(half.is_null())
        .then(_part("hour"))
        .otherwise(_part("hour") % 12 + 12 * (half == "PM"))
    )
    seconds = 60 * (60 * hour + _part("minute") - _zone_minutes()) + _part("second")
    parts = cells.str.extract_groups(_TIME).struct.unnest()
    return parts.select((seconds * 1e6).round().cast(pl.Int64)).to_series()


def _part(name: str) -> pl.Expr:
    """One group of `_TIME`, as a number."""
    return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)


def _zone_minutes() -> pl.Expr:
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return sign * (60 * _part("zone_hour") + _part("zone_minute"))
