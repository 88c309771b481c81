"""xlsx workbooks. A sheet's header and its rows of data are found by the same rules as a text's."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from xml.parsers.expat import ExpatError

import numpy as np
import polars as pl

from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.tables import extent, layout, xlsx_cells, xlsx_parts
from pente.tables.layout import Layout
from pente.tables.table import (
    Columns,
    Reading,
    Table,
    among_text,
    check_text,
    choose_columns,
    fold,
    side_by_side,
)
from pente.tables.xlsx_parts import Book, Sheet

_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ExpatError)
_MALFORMED = (LookupError, ValueError, pl.exceptions.PolarsError)
_BLOCK_CELLS = 2**14
_LINE_BREAK = "\x1f"  # stands for one inside a cell, so that each row takes one line


def read(body: bytes, reading: Reading, unreadable: dict[int, str] | None = None) -> Table:
    """The sheet that was asked for, or else the only visible one that has the columns.

    Given `unreadable`, a column that cannot be used is noted there, and not refused.
    """
    try:
        book = _open(body, reading)
        sheets = {
            sheet.name: xlsx_cells.read(book, sheet, reading.settings)
            for sheet in _wanted(book.sheets, reading.sheet)
        }
    except (*_BROKEN, *_MALFORMED) as error:
        raise Refusal(400, "The body is not a whole, valid xlsx workbook.") from error
    found, refusals = {}, []
    for name, cells in sorted(sheets.items(), key=lambda sheet: -sheet[1].height):
        try:
            grid = _Grid(cells.filter(pl.col("row") >= reading.skip_rows))
            shape = _find_layout(grid, reading)
            found[name] = grid, shape, choose_columns(shape.names, reading)
        except Refusal as refusal:
            refusals.append(refusal)
    if len(found) > 1:
        listing = ", ".join(map(quoted, found))
        held = "the columns" if reading.named else "a table"
        raise invalid("/sheet", f"These sheets all have {held}: {listing}. Set `sheet`.")
    if found:
        return _table(*found.popitem()[1], reading, unreadable)
    largest = refusals[0] if refusals else invalid("/sheet", "The workbook has no worksheet.")
    hidden = [quoted(sheet.name) for sheet in book.sheets if not sheet.is_visible]
    if hidden and reading.sheet is None:
        advice = f"A hidden sheet is read only if `sheet` names it: {', '.join(hidden[:40])}."
        raise invalid("/sheet", f"{largest.detail} {advice}")
    raise largest


def _open(body: bytes, reading: Reading) -> Book:
    def check(size: int) -> None:
        check_limit(reading.settings, "max_body_bytes", size, "bytes once the workbook is expanded")

    # Reading stops at the size declared, so a member that lies fails its checksum.
    archive = zipfile.ZipFile(io.BytesIO(body))
    check(sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        archive.open(member).close()  # which checks its header
    book = xlsx_parts.open_book(archive, reading.settings)
    if len({sheet.path for sheet in book.sheets}) < len(book.sheets):
        raise ValueError("two sheets share their cells")
    return book


def _wanted(sheets: list[Sheet], asked: str | None) -> list[Sheet]:
    if asked is None:
        return [sheet for sheet in sheets if sheet.is_visible]
    named = [sheet for sheet in sheets if fold(sheet.name) == fold(asked)]
    numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == asked]
    if not (named or numbered):
        listing = ", ".join(quoted(sheet.name) for sheet in sheets)
        raise invalid("/sheet", f"There is no sheet {quoted(asked)}. The sheets are: {listing}.")
    return (named or numbered)[:1]


class _Grid:
    """A sheet's cells, laid out over only those rows and columns that hold something."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self.cells = cells
        self.rows, self.columns = cells["row"].unique().sort(), cells["column"].unique().sort()
        # Which of the cells stands at each column and row. One past the last is an empty cell.
        self.index = np.full((len(self.columns), len(self.rows)), cells.height, np.uint32)
        down = self.rows.search_sorted(cells["row"]).to_numpy()
        across = self.columns.search_sorted(cells["column"]).to_numpy()
        self.index[across, down] = np.arange(cells.height)
        self.padded = pl.concat([cells, cells.clear(1)], rechunk=True)

    def column(self, place: int, field: str, rows: slice | np.ndarray = slice(None)) -> pl.Series:
        return self.padded[field].gather(self.index[place, rows]).alias(str(place))

    def top_rows(self, count: int) -> Iterator[list[str]]:
        width, index = len(self.columns), self.index.T[:count]
        for block in np.array_split(index, index.size // _BLOCK_CELLS + 1):
            texts = self.padded["text"].gather(block.ravel()).fill_null("").to_list()
            yield from (texts[row * width : (row + 1) * width] for row in range(len(block)))


def _find_layout(grid: _Grid, reading: Reading) -> Layout:
    """Its `lines_above` counts the grid's rows."""
    check_limit(reading.settings, "max_file_columns", len(grid.columns), "columns in the file")
    head = io.StringIO()
    writer = csv.writer(head, lineterminator="\n")
    for texts in grid.top_rows(layout.HEAD_LINES):
        writer.writerow(_LINE_BREAK.join(text.splitlines()) for text in texts)
        if head.tell() > layout.HEAD_BYTES:
            break
    found = layout.find(head.getvalue().encode(), replace(reading, delimiter=",", skip_rows=0))
    names = [name.replace(_LINE_BREAK, "\n") for name in found.names]
    if reading.header is False:
        names = [str(column + 1) for column in grid.columns.head(len(names))]
    return replace(found, names=(names + [""] * len(grid.columns))[: len(grid.columns)])


def _table(
    grid: _Grid,
    found: Layout,
    columns: Columns,
    reading: Reading,
    unreadable: dict[int, str] | None,
) -> Table:
    below = slice(found.lines_above, None)
    numbers = grid.rows[below]
    check_size(reading.settings, values=len(numbers) * len(columns.used))
    texts = pl.DataFrame([grid.column(place, "text", below) for place in range(len(found.names))])
    texts = texts.with_columns(row=numbers)
    check_text([texts[str(place)] for place in columns.used], reading.settings)

    def locate(row: int) -> str:
        return f"Row {row + 1}"

    typed = (_values(grid, place, below, reading) for place in set(columns.numeric))
    source = extent.Grid(found, texts.lazy, locate, extent.Signs())
    rows = extent.data_rows(pl.DataFrame([numbers, *typed]), source, columns, reading)["row"]
    kept = grid.rows.search_sorted(rows).to_numpy()
    for place in columns.used:
        if (stale := grid.column(place, "is_uncalculated", kept)).any():
            detail = (
                f"{locate(rows[stale.arg_true()[0]])}, column {quoted(columns.names[place])}: this "
                "formula was never calculated. Open and save the workbook in a spreadsheet "
                "program that recalculates it, then send it again."
            )
            if unreadable is None:
                raise invalid(f"/{columns.parameter(place)}", detail)
            unreadable[place] = detail
    values = side_by_side(_values(grid, place, kept, reading) for place in columns.numeric)
    keys = side_by_side(grid.column(place, "text", kept) for place in columns.text)
    places, clues = rows.to_numpy().astype(np.int64) + 1, tuple(chain(*found.sample))
    return Table(columns, values, keys, places.__getitem__, "Row", clues)


def _values(grid: _Grid, place: int, rows: slice | np.ndarray, reading: Reading) -> pl.Series:
    """A column as numbers if it holds nothing else. Otherwise as text, for the cell rules."""
    numbers, texts = grid.column(place, "number", rows), grid.column(place, "text", rows)
    if numbers.count() == texts.count():
        return numbers
    return among_text(numbers, texts, reading) if numbers.count() else texts
