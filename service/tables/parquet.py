"""Parquet files, whose footer says how large they will be before anything is expanded."""

import io
from typing import Any

import polars as pl

from service.intake.specs import check_size
from service.problems import Problem, check_limit, invalid
from service.tables.table import Reading, Table, choose_columns, split


def read(body: bytes, reading: Reading) -> Table:
    # Polars does not show the footer's sizes. This is slow to import, and needed only here.
    import pyarrow
    import pyarrow.parquet

    try:
        footer = pyarrow.parquet.read_metadata(pyarrow.BufferReader(body))
        names = footer.schema.to_arrow_schema().names
        columns = choose_columns(names, reading)
        places = columns.used
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        check_size(reading.settings, values=sum(group.num_rows for group in groups) * len(places))
        _check_expansion(groups, {names[place] for place in places}, reading)
        frame = pl.read_parquet(io.BytesIO(body), columns=places)
        frame.columns = [str(place) for place in places]
        if any(kind.is_nested() for kind in frame.dtypes):
            raise invalid("/x", "A column in use holds lists or records, not single values.")
        return Table(columns, *split(frame, columns), lambda row: f"Row {row + 1}")
    except (
        pyarrow.ArrowException,
        OSError,
        UnicodeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise Problem(400, "The body is not a whole, valid Parquet file.") from error


def _check_expansion(groups: list[Any], used: set[str], reading: Reading) -> None:
    parts = [group.column(place) for group in groups for place in range(group.num_columns)]
    prefixes = tuple(f"{name}." for name in used)
    read = [p for p in parts if p.path_in_schema in used or p.path_in_schema.startswith(prefixes)]
    check_size(reading.settings, values=sum(part.num_values for part in read))
    size = sum(part.total_uncompressed_size for part in read)
    check_limit(reading.settings, "max_body_bytes", size, "bytes once the file is expanded")
