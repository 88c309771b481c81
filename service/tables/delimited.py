"""CSV, TSV and their kin.

A tidy file is parsed straight to numbers. Any other is read as text, which `cells` converts.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from service.intake.bodies import count_bytes
from service.intake.specs import check_size
from service.problems import Problem, invalid, quoted
from service.tables import layout, numbers
from service.tables.layout import Layout
from service.tables.table import Columns, Reading, Table, choose_columns, split

_TOTAL = re.compile(r"(grand )?(totals?|sum):?\s*", re.IGNORECASE)
_USUAL_GAPS = ("NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "nan")
_END = "\0end"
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
        check_size(reading.settings, values=used * (count_bytes(body, b"\n") - found.lines_above))
    clues = tuple(chain.from_iterable(found.sample))
    assume_point = found.delimiter != ";"
    if found.delimiter == " " or (b'"' in body and _has_loose_quotes(body, found)):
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
            with suppress(pl.exceptions.ComputeError):  # stray quotes in a column not in use
                breaks.append(_line_breaks(body, found))
        above = found.lines_above + rows[row] + (breaks[0][rows[row]] if breaks else 0)
        return f"{unit} {above + 1}"

    _check_shape(frame, found, locate)
    if frame.height > 1:
        _check_for_total(body, found, columns, locate)
    return Table(columns, *split(frame, columns), locate, clues, assume_point)


def _has_loose_quotes(body: bytes, found: Layout) -> bool:
    """Whether a quote follows padding, or lacks its pair. Polars could lose rows to either."""
    return f'{found.delimiter} "'.encode() in body[:65536] or count_bytes(body, b'"') % 2 == 1


def _parse(
    body: bytes, found: Layout, types: Mapping[int, type[pl.DataType]], **options: Any
) -> pl.DataFrame:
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
        **options,
    )
    return frame.with_row_index("row")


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
    used = (*columns.numeric, *columns.group_by)
    types = {place: pl.Float64 if place in plain else pl.String for place in used}
    # Polars takes one spelling of a gap for each column. Any other sends the file the slow way.
    seen = set(chain(*found.sample))
    gap = next((gap for gap in gaps if gap in seen), gaps[0])
    try:
        nulls = {str(place): gap for place in plain}
        frame = _parse(body, found, types, null_values=nulls, decimal_comma=mark == ",")
    except pl.exceptions.ComputeError:
        return None
    return _without_blank_rows(frame, body, found, columns, reading)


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

    numeric = frame.select(map(str, columns.numeric))
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in numeric):
        return frame
    empty = pl.all_horizontal(is_empty(place, frame) for place in columns.numeric)
    if not frame.select(empty.any()).item():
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
    cells: list[str] = next(
        layout.rows_of([tail.splitlines()[-1] if tail else ""], found.delimiter), []
    )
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
    # This last row is swallowed if a quote is never closed.
    reader = layout.rows_of(io.StringIO(f"{rest.decode()}\n{_END}"), found.delimiter)
    writer, line = csv.writer(tidy, lineterminator="\n"), 0
    with suppress(csv.Error):
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells == [_END]:
                    return tidy.getvalue().encode(), replace(found, delimiter=",")
                break
            writer.writerow(cells)
            line = reader.line_num
    where = found.lines_above + line + 1
    raise Problem(400, f"Line {where} opens a quote that is never closed, or has a stray CR.")
