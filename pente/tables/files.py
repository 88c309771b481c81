"""Read a file with the reader that its media type calls for."""

from pente.media import PARQUET, XLSX
from pente.tables import delimited, parquet, workbook
from pente.tables.table import Reading, Table


def read(body: bytes, media_type: str, charset: str, reading: Reading) -> Table:
    if media_type == PARQUET:
        return parquet.read(body, reading)
    if media_type == XLSX:
        return workbook.read(body, reading)
    return delimited.read(delimited.to_utf8(body, charset), reading)
