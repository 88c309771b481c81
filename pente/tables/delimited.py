"""CSV, TSV and their kin.

A tidy file is parsed straight to numbers. Any other is read as text, which `cells` converts.
"""

import codecs
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import polars as pl

from pente.model.refusals import Refusal, check_size, invalid, quoted
from pente.tables import layout, numbers, scanning
from pente.tables.counting import count_bytes
from pente.tables.layout import Layout
from pente.tables.table import Columns, Reading, Table, choose_columns, split

_TOTAL = re.compile(r"(grand )?(totals?|sum):?\s*", re.IGNORECASE)
_USUAL_GAPS = ("NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "nan")
_MALFORMED = (pl.exceptions.ComputeError, pl.exceptions.PanicException)  # as by stray quotes
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def to_utf8(body: bytes, charset: str) -> bytes:
    try:
        codec = codecs.lookup(charset).name
        if codec in _NOT_CHARSETS:
            raise LookupError
        if codec == "utf-8" and body.isascii():
            return body
        return body.decode(charset).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise invalid(
            "/charset",
            f"The file is not {charset} text. Name its charset in the Content-Type, as in "
            "`text/csv; charset=latin-1`, or utf-16 for a spreadsheet's Unicode text.",
        ) from error
    except (LookupError, ValueError) as error:
        raise Refusal(415, f"The charset {quoted(charset)} is not known.") from error


def read(body: bytes, reading: Reading, *, unit: str = "Line") -> Table:
    """Read UTF-8 text. `unit` is what a refusal calls a row."""
    if b"\0" in body[:4096]:
        raise invalid("/charset", "The file holds NUL bytes. Check its Content-Type and charset.")
    if b"\r" in body[:65536].replace(b"\r\n", b"")[:-1]:
        body = body.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    found = layout.find(body, reading)
    columns = choose_columns(found.names, reading)
    rows = count_bytes(body, b"\n") - found.lines_above
    check_size(reading.settings, values=rows * len(columns.used))
    clues, assume_point = tuple(chain(*found.sample)), found.delimiter != ";"
    if found.delimiter == " " or scanning.has_loose_quotes(body, found):
        body, found = scanning.rewritten(body, found)
    try:
        frame = _read_numbers(body, found, columns, reading)
        frame = _read_text(body, found, columns, reading) if frame is None else frame
    except _MALFORMED:
        body, found = scanning.rewritten(body, found)
        frame = _read_text(body, found, columns, reading)

    @cache
    def breaks_above() -> pl.Series | None:
        """For each row, how many line breaks stand inside the cells above it."""
        if unit == "Line" and b'"' in body:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            with suppress(*_MALFORMED):  # in a column that is not in use
                inside = scanning.by_row(body, found, breaks, reading.settings)
                return inside.cum_sum() - inside
        return None

    def locate(place: int) -> str:
        row, breaks = frame["row"][place], breaks_above()
        return f"{unit} {found.lines_above + row + (0 if breaks is None else breaks[row]) + 1}"

    _check_shape(frame, found, locate)
    if frame.height > 1:
        _check_for_total(body, found, columns, locate)
    return Table(columns, *split(frame, columns), locate, clues, assume_point)


def _read_numbers(
    body: bytes, found: Layout, columns: Columns, reading: Reading
) -> pl.DataFrame | None:
    """The table with its plain columns parsed as numbers, unless any might be misread so."""
    gaps = [*(reading.missing_values or ()), *_USUAL_GAPS]
    samples = {
        place: [row[place] for row in found.sample if place < len(row) and row[place] not in gaps]
        for place in columns.numeric
    }
    mark = numbers.evident_mark(list(chain(*samples.values())), found.delimiter, body, reading)
    plain = [p for p, cells in samples.items() if mark and numbers.are_plain(cells, mark)]
    plain = [place for place in plain if place not in columns.group_by]
    if not plain:
        return None
    types = {place: pl.Float64 if place in plain else pl.String for place in columns.used}
    # Polars takes one spelling of a gap for each column. Any other sends the file the slow way.
    seen = set(chain(*found.sample))
    gap = next((gap for gap in gaps if gap in seen), gaps[0])
    try:
        nulls = {str(place): gap for place in plain}
        frame = scanning.columns(body, found, types, null_values=nulls, decimal_comma=mark == ",")
    except pl.exceptions.ComputeError:
        return None
    return _without_blank_rows(frame, body, found, columns, reading)


def _read_text(body: bytes, found: Layout, columns: Columns, reading: Reading) -> pl.DataFrame:
    frame = scanning.columns(body, found, dict.fromkeys(columns.used, pl.String))
    names = {str(place): columns.names[place] for place in columns.numeric}
    if not any(map(layout.is_number, names.values())):
        # Files that were joined end to end repeat their header.
        repeats = (pl.col(place).str.strip_chars().eq_missing(n) for place, n in names.items())
        frame = frame.filter(~pl.all_horizontal(repeats))
    return _without_blank_rows(frame, body, found, columns, reading)


def _is_blank(types: Mapping[str, Any]) -> pl.Expr:
    """Whether a row has nothing in these columns but, perhaps, a comment in the first of all."""

    def is_empty(place: str) -> pl.Expr:
        if types[place] != pl.String:
            return pl.col(place).is_null()
        cell = pl.col(place).fill_null("").str.strip_chars(" \t\x1a")
        return (cell == "") | (cell.str.starts_with("#") & (place == "0"))

    return pl.all_horizontal(map(is_empty, types))


def _without_blank_rows(
    frame: pl.DataFrame, body: bytes, found: Layout, columns: Columns, reading: Reading
) -> pl.DataFrame:
    """Pass over blank rows and comments. A row that only lacks the values in use stays."""
    numeric = frame.select(map(str, set(columns.numeric)))
    is_full = any(cells.dtype != pl.String and not cells.has_nulls() for cells in numeric)
    if is_full or not numeric.select(_is_blank(numeric.schema).any()).item():
        return frame
    every = {str(place): pl.String for place in range(len(found.names) + 1)}
    blank = scanning.by_row(body, found, _is_blank(every), reading.settings)
    return frame.filter(~blank.gather(frame["row"]))


def _check_shape(frame: pl.DataFrame, found: Layout, locate: Callable[[int], str]) -> None:
    """Refuse a row whose cells have slipped out of their columns."""
    beyond = frame[str(len(found.names))]
    if beyond.null_count() < len(beyond):
        stray = (beyond.str.strip_chars() != "").arg_true()
        if len(stray):
            raise invalid(
                "/delimiter",
                f"{locate(stray[0])} has more cells than the header's {len(found.names)}. Put "
                "quotes round a cell that holds the delimiter, or set delimiter.",
            )


def _check_for_total(
    body: bytes, found: Layout, columns: Columns, locate: Callable[[int], str]
) -> None:
    """Refuse a last row of totals, which would pass for data if its label is in no column used."""
    tail = body[-4096:].decode(errors="ignore").rstrip(f' \t\r\n"{found.delimiter}')
    cells: list[str] = next(
        layout.rows_of([tail.splitlines()[-1] if tail else ""], found.delimiter), []
    )
    for place, cell in enumerate(cells):
        if _TOTAL.fullmatch(cell) and place not in columns.group_by:
            labels = scanning.columns(body, found, {min(place, len(found.names)): pl.String})[:, 1]
            if (labels == cell).sum() <= 1:
                raise invalid("/y", f"{locate(-1)} is a {quoted(cell)} row, not data. Remove it.")
