"""Read dates by a strftime pattern, as C and Python mean it.

Polars' own dialect takes `%f` for nanoseconds and `20` for a year. So a regular expression cuts
each cell into its fields, and Polars is left only the calendar.
"""

import re
from dataclasses import dataclass

import polars as pl

from pente.model.refusals import Refusal, invalid, quoted
from pente.tables.dates import MICROSECONDS_A_DAY, in_days

_SHORTHANDS = {"F": "%Y-%m-%d", "T": "%H:%M:%S", "X": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y"}
_SHORTHANDS |= {"x": "%m/%d/%y", "r": "%I:%M:%S %p", "c": "%a %b %d %H:%M:%S %Y"}
_SYNONYMS = {"e": "d", "k": "H", "l": "I", "B": "b", "h": "b", "A": "a", "P": "p"}
_MOST_DIGITS = {"m": 2, "d": 2, "j": 3, "U": 2, "W": 2, "V": 2, "H": 2, "I": 2, "M": 2, "S": 2}
_FIELDS = {
    "Y": "[0-9]{4}",
    "G": "[0-9]{4}",
    "y": "[0-9]{2}",
    "u": "[1-7]",
    "w": "[0-6]",
    "f": "[0-9]{1,9}",
    "s": "-?[0-9]{1,12}",
    "b": "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?",
    "a": "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*",
    "p": "[ap]m",
    "z": "Z|[-+][0-9]{2}(?::?[0-5][0-9])?",
    "Z": "Z|UTC|GMT",
}
_CALENDAR = "YGymbdjUWVuwa"
_PIECE = re.compile(r"%(?P<flags>[-_0#:]?\.?[369]?)(?P<code>.?)|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Pattern:
    regex: str  # with a group for each field, named by its letter
    fields: str

    @property
    def has_date(self) -> bool:
        """Without one, a time counts from midnight, as a duration does."""
        return any(code in self.fields for code in _CALENDAR + "s")


def compiled(date_format: str) -> Pattern:
    whole = re.sub("%(.)", lambda found: _SHORTHANDS.get(found[1], found[0]), date_format.strip())
    pieces = list(_PIECE.finditer(whole))
    codes = [_SYNONYMS.get(piece["code"], piece["code"]) for piece in pieces]
    numeric = [code is not None and code in "YGymdjUWVHIMSuwf" for code in codes]
    regex, fields = "", ""
    for place, (piece, code) in enumerate(zip(pieces, codes, strict=True)):
        if code is None or code == "%":
            regex += r"\s+" if piece[0].isspace() else rf"\x{{{ord(piece[0][-1]):x}}}"
            continue
        if code in fields or code not in _FIELDS | _MOST_DIGITS:
            raise _refusal(date_format, f"{quoted(piece[0])} is unknown, or comes twice")
        # Where two numbers touch, only their widths tell them apart.
        is_packed = sum(numeric[max(place - 1, 0) : place + 2]) > 1
        most = _MOST_DIGITS.get(code)
        field = f"(?<{code}>{_FIELDS.get(code) or f'[0-9]{{{most if is_packed else 1},{most}}}'})"
        regex += rf"(?:\.{field})?" if "." in piece["flags"] else field
        fields += code
    if not fields or (set(fields) & set(_CALENDAR) and not set(fields) & set("YGy")):
        raise _refusal(date_format, "it has no year")
    return Pattern(f"(?i)^{regex}$", fields)


def _refusal(date_format: str, reason: str) -> Refusal:
    detail = f"`date_format` {quoted(date_format)} is not a whole strftime pattern: {reason}."
    return invalid("/date_format", detail)


def parse(cells: pl.Series, pattern: Pattern) -> pl.Series:
    """Trimmed text as days, with null for whatever does not fit the pattern."""
    fields = pattern.fields
    if fields[0] in "dmy" and "j" not in fields:
        # A date such as 01022021 loses its first zero once it has been a number.
        cells = cells.str.replace(r"^([0-9]{5}|[0-9]{7})$", "0$1")

    def number(code: str) -> pl.Expr:
        return pl.col(code).cast(pl.Int64) if code in fields else pl.lit(0, pl.Int64)

    hour, seconds = number("H") + number("I") % 12, number("S") + number("s")
    if "p" in fields:
        hour = hour % 12 + 12 * (pl.col("p").str.to_lowercase() == "pm")
    minutes = 60 * hour + number("M")
    if "z" in fields:
        zone = pl.col("z").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False)
        minutes -= (zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)).fill_null(0)
    moment = (60 * minutes + seconds) * 10**6
    if "f" in fields:
        moment += pl.col("f").fill_null("").str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64)
    if set(fields) & set(_CALENDAR):
        moment += _day(fields).cast(pl.Int64) * int(MICROSECONDS_A_DAY)
    fits = pl.any_horizontal(pl.all().is_not_null()) & (number("H") < 24) & (number("I") <= 12)
    fits &= (number("M") < 60) & (number("S") <= 61)
    parts = cells.str.extract_groups(pattern.regex).struct.unnest()
    return in_days(parts.select(pl.when(fits).then(moment)).to_series())


def _day(fields: str) -> pl.Expr:
    """The date. A year, a month or a week alone stands for its first day."""
    parts = {
        code: pl.col(code).str.slice(0, 3) if code in "ab" else pl.col(code)
        for code in fields
        if code in _CALENDAR
    }
    if "y" in parts:
        year = parts.pop("y").cast(pl.Int64)
        parts["Y"] = (year + pl.when(year < 69).then(2000).otherwise(1900)).cast(pl.String)
    if set(fields) & set("UWV") and "d" not in fields:
        if "V" in parts and "Y" in parts:
            parts["G"] = parts.pop("Y")
        if not set(fields) & set("uwa"):
            parts["w"] = pl.lit("0" if "U" in parts else "1")
    elif "j" not in parts:
        parts = {"d": pl.lit("1")} | ({} if "b" in parts else {"m": pl.lit("1")}) | parts
    text = pl.concat_str(list(parts.values()), separator=" ")
    return text.str.to_date(" ".join(f"%{code}" for code in parts), strict=False)
