"""CSV, TSV and their kin.

A tidy file is parsed straight to numbers. Any other is read as text, which `cells` converts.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from service.intake.specs import check_size
from service.problems import Problem, invalid, quoted
from service.tables import layout, numbers
from service.tables.layout import Layout
from service.tables.table import Columns, Reading, Table, choose_columns, split

_TOTAL = re.compile(r"(grand )?(totals?|sum):?\s*", re.IGNORECASE)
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
        raise Problem(415, f"The charset {quoted(charset)} is not known.") from error


def read(body: bytes, reading: Reading, *, tabs: bool = False, unit: str = "Line") -> Table:
    if b"\0" in body[:4096]:
        raise invalid("/charset", "The file holds NUL bytes. Check its Content-Type and charset.")
    if b"\r" in body[:65536].replace(b"\r\n", b"")[:-1]:
        body = body.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    found = layout.find(body, reading, tabs)
    columns = choose_columns(found.names, reading)
    if (used := len(columns.numeric) + len(columns.group_by)) * len(
        body
    ) > reading.settings.max_values:
        check_size(reading.settings, values=used * (_count_lines(body) - found.lines_above))
    clues = tuple(chain.from_iterable(found.sample))
    assume_point = found.delimiter != ";"
    if found.delimiter == " " or f'{found.delimiter} "'.encode() in body[:65536]:
        body, found = _rewritten(body, found)
    try:
        frame = _read_numbers(body, found, columns, reading)
        frame = _read_text(body, found, columns, reading) if frame is None else frame
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException):  # stray quotes
        body, found = _rewritten(body, found)
        frame = _read_text(body, found, columns, reading)
    rows = frame["row"]
    breaks: list[pl.Series] = []

    def locate(row: int) -> str:
        if not breaks and unit == "Line":
            breaks.append(_line_breaks(body, found))
        above = found.lines_above + rows[row] + (breaks[0][rows[row]] if breaks else 0)
        return f"{unit} {above + 1}"

    _check_shape(frame, found, locate)
    if frame.height > 1:
        _check_for_total(body, found, columns, locate)
    return Table(columns, *split(frame, columns), locate, clues, assume_point)


def _count_lines(body: bytes) -> int:
    octets = np.frombuffer(body, np.uint8)
    return sum(int(np.count_nonzero(part == 10)) for part in np.array_split(octets, 512))


def _parse(body: bytes, found: Layout, types: dict[int, type[pl.DataType]]) -> pl.DataFrame:
    """Read these columns, and one past the last, where nothing should be. `row` numbers them."""
    width = len(found.names)
    # Polars would take a text that starts like `x^2` for zlib data.
    guard = b"\n" * (body[:1] == b"x" and body[1:2] in b"^\x01\xda")
    frame = pl.read_csv(
        guard + body if guard else body,
        has_header=False,
        separator=found.delimiter,
        skip_lines=found.lines_above + len(guard),
        schema={str(place): types.get(place, pl.String) for place in range(width + 1)},
        columns=sorted({*types, width}),
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
    )
    return frame.with_row_index("row")


def _read_numbers(
    body: bytes, found: Layout, columns: Columns, reading: Reading
) -> pl.DataFrame | None:
    """The table, if its numbers need no interpreting and none of its rows may be blank."""
    sample = [row[place] for row in found.sample for place in columns.numeric if place < len(row)]
    if set(columns.numeric) & set(columns.group_by) or not numbers.are_plain(sample, reading):
        return None
    if found.delimiter != "," and not numbers.show_decimal_point(sample) and b"." in body:
        return None
    types = {
        **dict.fromkeys(columns.group_by, pl.String),
        **dict.fromkeys(columns.numeric, pl.Float64),
    }
    try:
        frame = _parse(body, found, types)
    except pl.exceptions.ComputeError:
        return None
    empty = pl.all_horizontal(pl.col(map(str, columns.numeric)).is_null())
    if frame[str(columns.y)].has_nulls() and frame.select(empty.any()).item():
        return _without_blank_rows(frame, body, found, columns, reading)
    return frame


def _read_text(body: bytes, found: Layout, columns: Columns, reading: Reading) -> pl.DataFrame:
    frame = _parse(body, found, dict.fromkeys([*columns.numeric, *columns.group_by], pl.String))
    # Files that were joined end to end repeat their header.
    repeats = (
        pl.col(str(p)).str.strip_chars().eq_missing(columns.names[p]) for p in columns.numeric
    )
    if not any(map(layout.is_number, (columns.names[p] for p in columns.numeric))):
        frame = frame.filter(~pl.all_horizontal(repeats))
    return _without_blank_rows(frame, body, found, columns, reading)


def _without_blank_rows(
    frame: pl.DataFrame, body: bytes, found: Layout, columns: Columns, reading: Reading
) -> pl.DataFrame:
    """Pass over blank rows and comments. A row that only lacks the values in use stays."""

    def is_empty(place: int, source: pl.DataFrame) -> pl.Expr:
        cell = pl.col(str(place))
        if source.schema[str(place)] != pl.String:
            return cell.is_null()
        cell = cell.fill_null("").str.strip_chars(" \t\x1a")
        return (cell == "") | (cell.str.starts_with("#") & (place == 0))

    if not frame.select(
        pl.all_horizontal(is_empty(p, frame) for p in columns.numeric).any()
    ).item():
        return frame
    width = len(found.names)
    check_size(reading.settings, values=frame.height * width)
    whole = _parse(body, found, dict.fromkeys(range(width), pl.String))
    blank = pl.all_horizontal(is_empty(place, whole) for place in range(width + 1))
    return frame.filter(whole.select(~blank).to_series().gather(frame["row"]))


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
    cells = next(layout.rows_of([tail.splitlines()[-1] if tail else ""], found.delimiter), [])
    for place, cell in enumerate(cells):
        if _TOTAL.fullmatch(cell) and place not in columns.group_by:
            labels = _parse(body, found, {min(place, len(found.names)): pl.String})[:, 1]
            if (labels == cell).sum() <= 1:
                raise invalid("/y", f"{locate(-1)} is a {quoted(cell)} row, not data. Remove it.")


def _line_breaks(body: bytes, found: Layout) -> pl.Series:
    """For each row, how many line breaks stand inside the cells above it."""
    places = range(len(found.names) if b'"' in body else 1)
    whole = _parse(body, found, dict.fromkeys(places, pl.String))
    inside = pl.sum_horizontal(pl.exclude("row").str.count_matches("\n", literal=True))
    return whole.select(inside.cum_sum() - inside).to_series()


def _rewritten(body: bytes, found: Layout) -> tuple[bytes, Layout]:
    """The same rows on the same lines, quoted as Polars needs them."""
    *_, rest = body.split(b"\n", found.lines_above)
    tidy = io.StringIO()
    tidy.write("\n" * found.lines_above)
    reader = layout.rows_of(io.StringIO(rest.decode()), found.delimiter)
    try:
        csv.writer(tidy, lineterminator="\n").writerows(reader)
    except csv.Error as error:
        line = found.lines_above + reader.line_num
        raise Problem(400, f"The file cannot be parsed at line {line}: {error}.") from error
    return tidy.getvalue().encode(), replace(found, delimiter=",")
