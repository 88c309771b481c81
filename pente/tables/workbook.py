"""xlsx workbooks. A sheet is written out as CSV, so that one set of rules reads both."""

import csv
import io
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from pente.model.refusals import Refusal, check_limit, invalid, quoted
from pente.tables import delimited
from pente.tables.table import Reading, Table, fold

_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]*[0-9]+["']"""


def read(body: bytes, reading: Reading) -> Table:
    """The sheet that was asked for, or else the only one that has the columns."""
    try:
        _check_expansion(body, reading)
        book = CalamineWorkbook.from_filelike(io.BytesIO(body))
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        texts = {name: _as_csv(book, name, reading) for name in _wanted(names, reading.sheet)}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refusal(400, "The body is not a whole, valid xlsx workbook.") from error
    tables, refusals = {}, []
    for name, text in sorted(texts.items(), key=lambda sheet: -len(sheet[1])):
        try:
            tables[name] = delimited.read(text, replace(reading, delimiter=","), unit="Row")
        except Refusal as refusal:
            refusals.append(refusal)
    if len(tables) > 1:
        listing = ", ".join(map(quoted, tables))
        raise invalid("/sheet", f"These sheets all have the columns: {listing}. Set sheet.")
    if not tables:
        raise refusals[0] if refusals else invalid("/sheet", "The workbook has no worksheet.")
    return next(iter(tables.values()))


def _wanted(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return names
    named = [name for name in names if fold(name) == fold(sheet)]
    numbered = [name for number, name in enumerate(names, 1) if str(number) == sheet]
    if not (named or numbered):
        listing = ", ".join(map(quoted, names))
        raise invalid("/sheet", f"There is no sheet {quoted(sheet)}. The sheets are: {listing}.")
    return (named or numbered)[:1]


def _check_expansion(body: bytes, reading: Reading) -> None:
    """Bound the XML, and the grids: one cell far down and to the right makes a grid that large."""
    settings, grids = reading.settings, 0
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(settings, "max_body_bytes", size, "bytes once the workbook is expanded")
        for member in archive.infolist():
            rows = columns = 0
            # Reading stops at the size declared, so a member that lies fails its checksum.
            with archive.open(member) as stream:
                tail = b""
                while piece := stream.read(2**20):
                    last_row, last_column = _farthest((tail + piece).decode(errors="ignore"))
                    rows, columns = max(rows, last_row), max(columns, last_column)
                    tail = piece[-64:]
            grids += rows * columns
            check_limit(settings, "max_json_values", grids, "cells in the workbook (send CSV)")


def _farthest(xml: str) -> tuple[int, int]:
    """The last row and the last column that any cell reference names."""
    references = pl.Series([xml]).str.extract_all(_REFERENCE).explode().drop_nulls()
    row = references.str.extract("([0-9]+)").cast(pl.Float64).clip(0, 1e18).max()
    names = references.str.extract("([A-Za-z]+)[0-9]").drop_nulls().unique()
    numbers = (
        sum((ord(letter) - 64) * 26**place for place, letter in enumerate(name.upper()[:9][::-1]))
        for name in names
    )
    return int(row) if isinstance(row, float) else 0, max(numbers, default=0)


def _as_csv(book: CalamineWorkbook, name: str, reading: Reading) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
        writer.writerow(map(_as_written, row))
        check_limit(reading.settings, "max_body_bytes", text.tell(), "bytes of cells")
    return text.getvalue().encode()


def _as_written(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
