"""Tiny files that stand for gigabytes are read cheaply or refused, under the default limits."""

import numpy as np
import psutil
import pyarrow
import pytest

from pente.media import PARQUET, XLSX
from tests.servers import Server
from tests.tables import arrow_parquet, sheet_of, slope, with_sheet_xml

ROWS = [("x", "y"), (1, 2), (3, 6)]


@pytest.fixture(scope="module")
def server():
    """Its API may take only 700 MB more than it has after its first files."""
    with Server(api_processes=1, worker_concurrency=1) as server:
        assert server.upload(repeated(2, x=["1", "2"]), PARQUET, y="y").status == 201
        if hasattr(psutil, "RLIMIT_DATA"):
            process = server.part("api")[1]
            cap = process.memory_info().data + 700 * 2**20
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield server


def repeated(rows, store_schema=True, **texts):
    """Columns that alternate between two texts, with y alternating between 0 and 1."""
    turns = (np.arange(rows) % 2).astype(np.int8)
    coded = {name: pyarrow.DictionaryArray.from_arrays(turns, two) for name, two in texts.items()}
    return arrow_parquet({"x": turns, "y": turns, **coded}, store_schema=store_schema)


@pytest.mark.parametrize("store_schema", [True, False])
def test_dictionaries_of_long_text(server, store_schema):
    keys, numbers = ["a" * 1000, "b" * 1000], ["0" * 1000, "0" * 999 + "1"]
    for rows, status in ((3_000_000, 413), (250_000, 201)):
        body = repeated(rows, store_schema, g=keys, h=keys)
        assert server.upload(body, PARQUET, y="y", group_by=["g", "h"]).status == status
    reply = server.upload(repeated(3_000_000, store_schema, x=numbers), PARQUET, y="y")
    assert reply.status == 413 and "PENTE_MAX_BODY_BYTES" in reply.detail
    reply = server.upload(repeated(500_000, store_schema, x=numbers), PARQUET, y="y")
    assert slope(reply) == (1, 500_000)


def test_text_that_borrows_from_the_row_above(server):
    x = pyarrow.chunked_array([pyarrow.array(["1" * 100_000] * 100)] * 100)
    encoding = {"use_dictionary": False, "column_encoding": {"x": "DELTA_BYTE_ARRAY"}}
    body = arrow_parquet({"x": x, "y": np.ones(len(x))}, write_statistics=False, **encoding)
    assert server.upload(body, PARQUET, y="y").status == 413


def test_a_long_shared_string_in_every_row(server):
    with sheet_of([("x", "y", "note" * 8000)]) as (book, _):
        pass
    cells = '<c r="A{0}"><v>{0}</v></c><c r="B{0}"><v>{0}</v></c><c r="C{0}" t="s"><v>2</v></c>'
    rows = "".join(f"<row>{cells.format(number)}</row>" for number in range(2, 100_002))
    body = with_sheet_xml(
        book.filename.getvalue(), lambda xml: xml.replace("</row>", "</row>" + rows)
    )
    assert slope(server.upload(body, XLSX, x="x", y="y")) == (1, 100_000)


def test_a_flood_of_empty_cells(server):
    with sheet_of(ROWS) as (book, _):
        pass
    flood = '<row r="9">' + '<c r="C9"/>' * 3 * 10**6 + "</row></sheetData>"
    body = with_sheet_xml(book.filename.getvalue(), lambda xml: xml.replace("</sheetData>", flood))
    assert slope(server.upload(body, XLSX, y="y")) == (2, 2)


def test_a_far_value_and_a_vast_merge(server):
    with sheet_of(ROWS) as (book, sheet):
        sheet.write("AC1000000", 1)
    merge = '</sheetData><mergeCells><mergeCell ref="AC1000000:XFD1048576"/></mergeCells>'
    body = with_sheet_xml(book.filename.getvalue(), lambda xml: xml.replace("</sheetData>", merge))
    reply = server.upload(body, XLSX, y="y")
    assert slope(reply) == (2, 2) and reply.json["result"]["rows_dropped"] == 0
