"""CSV, TSV and their kin.

A tidy file is parsed straight to numbers. Any other is read as text, which `cells` converts.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import polars as pl

from pente.model.layout import Integers
from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.tables import extent, layout, numbers, scanning
from pente.tables.counting import count_bytes, has_pair, most_cells
from pente.tables.layout import Layout
from pente.tables.table import Columns, Reading, Table, choose_columns, split

_HASH_ROW = re.compile(rb'\n[ \t"]*#')
_COMMENT_LINE = re.compile(rb"\n[ \t]*#")
_CLOSING_WORD = re.compile(rb"\b(totals?|sum|sources?|notes?)\b", re.IGNORECASE)
_USUAL_GAPS = ("NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "nan")
_MALFORMED = (pl.exceptions.ComputeError, pl.exceptions.PanicException)  # as by stray quotes
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


@contextmanager
def decoding(charset: str) -> Iterator[str]:
    """The codec's usual name, and refusals for what goes wrong with it."""
    try:
        codec = codecs.lookup(charset).name
        if codec in _NOT_CHARSETS:
            raise LookupError
        b" ".decode(codec, "ignore")  # which refuses a codec that does not make text
        yield codec
    except UnicodeError as error:
        raise invalid(
            "/charset",
            f"The file is not {charset} text. Name its encoding in the Content-Type, as "
            "`charset=latin-1`, or `charset=utf-16` for a spreadsheet's Unicode text.",
        ) from error
    except (LookupError, ValueError) as error:
        raise Refusal(415, f"The charset {quoted(charset)} is not known.") from error


def to_utf8(body: bytes, charset: str) -> bytes:
    with decoding(charset) as codec:
        if codec == "utf-8" and body.isascii():
            return body
        return body.decode(codec).removeprefix("\ufeff").encode()


def has_bare_returns(head: bytes) -> bool:
    return b"\r" in head[:65536].replace(b"\r\n", b"")[:-1]


def with_line_feeds(body: bytes) -> bytes:
    return body.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def find_layout(head: bytes, reading: Reading) -> Layout:
    if b"\0" in head[:4096]:
        raise invalid("/charset", "The file holds NUL bytes. Check its format and its `charset`.")
    return layout.find(head, reading)


def read(body: bytes, reading: Reading) -> Table:
    """Read UTF-8 text."""
    if has_bare_returns(body):
        body = with_line_feeds(body)
    found = find_layout(body, reading)
    return read_rows(body, found, choose_columns(found.names, reading), reading, extent.Piece())


def read_rows(
    body: bytes, found: Layout, columns: Columns, reading: Reading, piece: extent.Piece
) -> Table:
    if len(body) * len(columns.used) > reading.settings.max_values:  # a row takes a byte at least
        rows = count_bytes(body, b"\n") - found.lines_above
        check_size(reading.settings, values=rows * len(columns.used))
    has_hashes = b"#" in body and _HASH_ROW.search(body) is not None
    signs = extent.Signs(
        at_end=piece.is_last and _CLOSING_WORD.search(body[-4096:]) is not None,
        anywhere=has_hashes,
        comments_out=has_hashes and _COMMENT_LINE.search(body) is not None,
    )
    if found.delimiter != " " and not scanning.has_loose_quotes(body, found):
        with suppress(*_MALFORMED):
            return _table(body, found, found, signs, columns, reading, piece)
    return _table(*scanning.rewritten(body, found), found, signs, columns, reading, piece)


def _table(
    body: bytes,
    found: Layout,
    original: Layout,
    signs: extent.Signs,
    columns: Columns,
    reading: Reading,
    piece: extent.Piece,
) -> Table:
    """`original` is the layout as it was sent, before any rewriting."""
    frame = _read_numbers(body, found, columns, reading)
    if frame is None:
        frame = scanning.columns(body, found, dict.fromkeys(columns.used, pl.String))
    if (beyond := frame.get_column(str(len(found.names)), default=None)) is not None:
        # A cell too many stands just past the last column, or after an empty one that does.
        has_more, mark = beyond.null_count() < len(beyond), found.delimiter.encode()
        if has_more or has_pair(body, mark):
            widest = most_cells(body, mark)
            check_limit(reading.settings, "max_file_columns", widest - 1, "columns in the file")
            if has_more or widest > found.width:
                found = replace(found, width=max(widest, found.width))
                signs = replace(signs, anywhere=True)

    def every_cell() -> pl.LazyFrame:
        return scanning.every_cell(body, found, reading.settings)

    parsed_rows = frame.height

    @cache
    def breaks_above() -> Integers | None:
        """For each row, how many line breaks stand inside the cells above it."""
        if b'"' in body and _count_lines(body) > found.lines_above + parsed_rows:
            breaks = pl.sum_horizontal(pl.exclude("row").str.count_matches("\n", literal=True))
            with suppress(*_MALFORMED):  # in a column that is not in use
                inside = every_cell().select(breaks).collect(engine="streaming").to_series()
                return (inside.cum_sum() - inside).to_numpy()
        return None

    def lines(rows: Integers) -> Integers:
        breaks, first = breaks_above(), np.int64(found.lines_before + found.lines_above + 1)
        return first + rows if breaks is None else first + rows + breaks[rows]

    def locate(row: int) -> str:
        return f"Line {lines(np.array([row]))[0]}"

    grid = extent.Grid(original, every_cell, locate, signs, piece)
    frame = extent.data_rows(frame, grid, columns, reading)
    rows, clues = frame["row"].to_numpy(), tuple(chain(*found.sample))
    values, keys = split(frame, columns)
    assume_point = original.delimiter != ";"
    return Table(columns, values, keys, lambda n: lines(rows[n]), "Line", clues, assume_point)


def _count_lines(body: bytes) -> int:
    return count_bytes(body, b"\n") + (not body.endswith(b"\n"))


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
    plain = [place for place in plain if place not in columns.text]
    if not plain:
        return None
    types = {place: pl.Float64 if place in plain else pl.String for place in columns.used}
    # Polars takes one spelling of a gap for each column. Any other sends the file the slow way.
    seen = set(chain(*found.sample))
    gap = next((gap for gap in gaps if gap in seen), gaps[0])
    nulls, comma = {str(place): gap for place in plain}, mark == ","
    # Not looking for gaps, or for cells past the last, saves a quarter of the time.
    if len(types) == len(found.names) and all(len(row) == len(types) for row in found.sample):
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            known = nulls if gap in seen else None
            return scanning.tidy_columns(body, found, types, null_values=known, decimal_comma=comma)
    try:
        return scanning.columns(body, found, types, null_values=nulls, decimal_comma=comma)
    except pl.exceptions.ComputeError:
        return None
