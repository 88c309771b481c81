"""Read a file with the reader that its media type calls for."""

import io
from collections.abc import Iterator
from typing import IO

from pente.media import PARQUET, XLSX
from pente.model.refusals import check_limit, check_size
from pente.tables import delimited, long_text, parquet, workbook
from pente.tables.table import Reading, Table


def read(sent: bytes | IO[bytes], media_type: str, charset: str, reading: Reading) -> Table:
    file = io.BytesIO(sent) if isinstance(sent, bytes) else sent
    if media_type == PARQUET:
        return parquet.read(file, reading)
    file.seek(0)
    body = file.getvalue() if isinstance(file, io.BytesIO) else file.read()  # which copies
    if media_type == XLSX:
        return workbook.read(body, reading)
    return delimited.read(delimited.to_utf8(body, charset), reading)


def is_long(file: IO[bytes], media_type: str, reading: Reading) -> bool:
    """Whether the table is better read in `pieces`."""
    if media_type == PARQUET:
        return parquet.has_more_values(file, reading, reading.settings.memory_values)
    return is_long_text(file.seek(0, io.SEEK_END), media_type, reading)


def is_long_text(size: int, media_type: str, reading: Reading) -> bool:
    return media_type not in (PARQUET, XLSX) and size > 2 * reading.settings.piece_bytes


def pieces(
    file: IO[bytes],
    media_type: str,
    charset: str,
    reading: Reading,
    unreadable: dict[int, str] | None = None,
) -> Iterator[Table]:
    """The same table, in bounded memory.

    With `unreadable` it is read to be stored: it may have more values than a request, and a column
    that cannot be used is noted there, and not refused.
    """
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if media_type == PARQUET:
        tables = parquet.pieces(file, reading, unreadable)
    elif media_type == XLSX:  # which has a million rows at most
        check_limit(reading.settings, "max_body_bytes", size, "bytes in a workbook (send CSV)")
        tables = iter([workbook.read(file.read(), reading, unreadable)])
    else:
        tables = long_text.pieces(file.read, charset, reading)
    yield from within_limits(tables, reading) if unreadable is None else tables


def within_limits(tables: Iterator[Table], reading: Reading) -> Iterator[Table]:
    """The pieces, for as long as they have no more values than a request may."""
    values = 0
    for table in tables:
        values += table.values.height * len(table.columns.used)
        check_size(reading.settings, values=values)
        yield table
