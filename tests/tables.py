"""Write one table in each format, and read a fit's slope from a reply."""

import csv
import io
import zipfile
from contextlib import contextmanager

import polars as pl
import pyarrow
import pyarrow.parquet
import xlsxwriter

from pente.media import XLSX


def workbook(**sheets):
    body = io.BytesIO()
    with xlsxwriter.Workbook(body, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return body.getvalue()


@contextmanager
def sheet_of(rows, **options):
    """A workbook's first sheet, to add to. Its bytes are `book.filename.getvalue()` afterwards."""
    with xlsxwriter.Workbook(io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        yield book, sheet


def with_sheet_xml(body, change):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(body)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            new.writestr(name, change(xml) if "worksheets/" in name else xml, zipfile.ZIP_DEFLATED)
    return changed.getvalue()


def parquet(**columns):
    body = io.BytesIO()
    pl.DataFrame(columns, strict=False).write_parquet(body)
    return body.getvalue()


def arrow_parquet(columns, **options):
    body = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), body, **options)
    return body.getvalue()


def as_text(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue(), "text/csv"


def as_workbook(rows):
    with sheet_of(rows) as (book, _):
        pass
    return book.filename.getvalue(), XLSX


def slope(reply):
    """The slope, and how many rows gave it."""
    assert reply.status == 201, reply.body
    result = reply.json["result"]
    return *result["exact"]["coefficients"], result["rows"]
