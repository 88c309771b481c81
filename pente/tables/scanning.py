"""Parse the rows of a text table whose layout is known. Columns are named by their place."""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from pente.model.refusals import Refusal, check_size
from pente.settings import Settings
from pente.tables.counting import count_bytes
from pente.tables.layout import Layout, is_number, rows_of

Types = Mapping[int, type[pl.DataType]]

_END = "\0end"


def _scan(body: bytes, found: Layout, types: Types, **options: Any) -> pl.LazyFrame:
    """Every column, and those past the last, where nothing should be. By default as text."""
    lenient = {
        "truncate_ragged_lines": True,
        "extra_columns": "ignore",
        "missing_columns": "insert",
    }
    return _scan_exactly(body, found, types, found.width, **lenient, **options)


def _scan_exactly(
    body: bytes, found: Layout, types: Types, width: int, **options: Any
) -> pl.LazyFrame:
    # Polars would take a text that starts like `x^2` for zlib data.
    guard = b"\n" * (body[:1] == b"x" and body[1:2] in b"^\x01\xda")
    return pl.scan_csv(
        guard + body if guard else body,
        has_header=False,
        separator=found.delimiter,
        skip_lines=found.lines_above + len(guard),
        schema={str(place): types.get(place, pl.String) for place in range(width)},
        raise_if_empty=False,
        **options,
    )


def columns(body: bytes, found: Layout, types: Types, **options: Any) -> pl.DataFrame:
    """These columns, the one past the last, and each row's number as `row`."""
    wanted = map(str, sorted({*types, len(found.names)}))
    return _scan(body, found, types, **options).select(wanted).collect().with_row_index("row")


def tidy_columns(body: bytes, found: Layout, types: Types, **options: Any) -> pl.DataFrame:
    """All the named columns, and `row`. Polars raises an error if a row has a cell too many."""
    whole = _scan_exactly(body, found, types, len(found.names), **options).collect()
    return whole.with_row_index("row")


def every_cell(body: bytes, found: Layout, settings: Settings) -> pl.LazyFrame:
    """All the columns as text, and `row`. Stream it, so that they are never all in memory."""
    cells = (count_bytes(body, b"\n") - found.lines_above) * (found.width - 1)
    # A cell that is there takes a byte at least. Short rows under a wide header cost time for free.
    check_size(settings, values=cells - len(body))
    return _scan(body, found, {}).with_row_index("row")


def has_loose_quotes(body: bytes, found: Layout) -> bool:
    """Whether a quote follows padding, or lacks its pair. Polars could lose rows to either."""
    is_padded = f'{found.delimiter} "'.encode() in body[:65536]
    return b'"' in body and (is_padded or count_bytes(body, b'"') % 2 == 1)


def rewritten(body: bytes, found: Layout) -> tuple[bytes, Layout]:
    """The same rows on the same lines, with commas, and quoted as Polars needs them."""
    *_, rest = body.split(b"\n", found.lines_above)
    tidy = io.StringIO()
    tidy.write("\n" * found.lines_above)
    # This last row is swallowed if a quote is never closed.
    reader = rows_of(io.StringIO(f"{rest.decode()}\n{_END}"), found.delimiter)
    writer, line = csv.writer(tidy, lineterminator="\n"), 0
    with suppress(csv.Error):
        for cells in reader:
            if cells == [_END]:
                return tidy.getvalue().encode(), replace(found, delimiter=",")
            if cells and cells[-1].endswith(_END):
                break
            writer.writerow(_spaced(cells, len(found.names)) if found.delimiter == " " else cells)
            line = reader.line_num
    where = found.lines_before + found.lines_above + line + 1
    raise Refusal(400, f"Line {where} opens a quote that is never closed, or has a stray CR.")


def _spaced(cells: list[str], width: int) -> list[str]:
    """A row that was split at spaces, which cannot show where a cell is missing.

    A comment or a sentence becomes one cell. A short row is made too long, so as to be refused.
    """
    if cells[:1] == ["#"] or (len(cells) != width and not any(map(is_number, cells))):
        return [" ".join(cells)]
    return cells if len(cells) >= width else [*cells, *[""] * (width - len(cells)), "?"]
