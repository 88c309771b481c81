"""Parquet files, whose footer says how large they will be before anything is expanded.

Polars decodes the usual types, as it is the faster. Arrow decodes the rest.
"""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.refusals import Refusal, check_limit, check_size
from pente.tables.table import (
    Columns,
    Reading,
    Table,
    as_text,
    check_text,
    choose_columns,
    side_by_side,
)

_PIECE_VALUES = 2**21
_PIECE_BYTES = 2**26
_LEAST_PIECE_ROWS = 64
_ZONE = re.compile(r"timestamp\[\w+, tz=([^\]]*)\]")


def read(body: bytes, reading: Reading) -> Table:
    # Polars does not show the footer's sizes. This is slow to import, and needed only here.
    import pyarrow
    import pyarrow.parquet

    try:
        return _table(body, pyarrow.parquet.ParquetFile(pyarrow.BufferReader(body)), reading)
    except (
        pyarrow.ArrowException,
        OSError,
        UnicodeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise Refusal(400, "The body is not a whole, valid Parquet file.") from error


def _table(body: bytes, file: Any, reading: Reading) -> Table:
    from pente.tables import arrow_types

    footer, schema = file.metadata, file.schema_arrow
    columns = choose_columns(schema.names, reading)
    fields = {place: schema.field(place) for place in columns.used}
    for place, field in fields.items():
        arrow_types.check(field, columns.parameter(place))
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    if reading.max_rows is not None:
        starts = offsets_of([group.num_rows for group in groups])
        groups = groups[: starts.searchsorted(reading.max_rows)]
    check_size(reading.settings, values=sum(group.num_rows for group in groups) * len(fields))
    _check_expansion(file, groups, {field.name for field in fields.values()}, reading)

    opens = _polars_knows({zone for kind in schema.types for zone in _ZONE.findall(str(kind))})
    usual = [place for place, field in fields.items() if opens and arrow_types.suits_polars(field)]
    cells = _decode(body, usual, columns, [group.num_rows for group in groups]) if usual else {}
    for place in fields.keys() - set(usual):
        column = _decode_with_arrow(body, footer, fields[place].name, len(groups))
        cells[str(place)] = arrow_types.to_polars(column, fields[place], columns.parameter(place))
    frame = pl.DataFrame(cells).slice(0, reading.max_rows)
    check_text(frame.get_columns(), reading.settings)
    values = side_by_side(frame[str(place)] for place in columns.numeric)
    keys = side_by_side(
        as_text(frame[str(place)]) if place in columns.group_by else frame[str(place)]
        for place in columns.text
    )
    return Table(columns, values, keys, lambda rows: rows + 1, "Row")


def _polars_knows(zones: set[str]) -> bool:
    """Polars cannot open a file with a zone such as +05:30, even in a column that is not read."""
    try:
        for zone in zones:
            pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def _decode(body: bytes, places: list[int], columns: Columns, sizes: list[int]) -> dict[str, Any]:
    """Decode a few row groups at a time, and copy their numbers straight to whole columns.

    Decoding all at once would hold every number twice, and new memory is slow to come by.
    """
    source = pl.scan_parquet(body).select(pl.nth(place).alias(str(place)) for place in places)
    kinds, ends = source.collect_schema(), offsets_of(sizes)
    plain = (str(place) for place in places if place not in columns.text)
    numbers = {name: np.empty(ends[-1]) for name in plain if kinds[name].is_numeric()}
    marks = np.arange(0, ends[-1], _PIECE_VALUES // len(places))
    edges = sorted({*ends[ends.searchsorted(marks)].tolist(), int(ends[-1])})
    others = [pl.DataFrame(schema=kinds).drop(numbers)]
    for start, end in pairwise(edges):
        piece = source.slice(start, end - start).collect()
        for name, whole in numbers.items():
            at = start
            for part in piece[name].cast(pl.Float64).get_chunks():
                whole[at : at + len(part)] = part.to_numpy()
                at += len(part)
            if at != end:
                raise pl.exceptions.ShapeError("a row group is not as long as the footer says")
        others.append(piece.drop(numbers))
    return {**pl.concat(others).to_dict(), **numbers}


def _decode_with_arrow(body: bytes, footer: Any, name: str, groups: int) -> Any:
    """One column. Text that is stored as a dictionary stays one, so that it is not expanded."""
    import pyarrow.parquet

    parts = [part for n in range(groups) for part in _parts(footer.row_group(n), {name})]
    coded = [name] if any(part.has_dictionary_page for part in parts) else None
    source = pyarrow.BufferReader(body)
    file = pyarrow.parquet.ParquetFile(source, metadata=footer, read_dictionary=coded)
    return file.read_row_groups(range(groups), [name]).column(0)


def _parts(group: Any, names: set[str]) -> list[Any]:
    parts = (group.column(place) for place in range(group.num_columns))
    return [part for part in parts if part.path_in_schema in names]


def _check_expansion(file: Any, groups: list[Any], used: set[str], reading: Reading) -> None:
    parts = [(number, part) for number, group in enumerate(groups) for part in _parts(group, used)]
    check_size(reading.settings, values=sum(part.num_values for _, part in parts))
    size = sum(part.total_uncompressed_size for _, part in parts)
    check_limit(reading.settings, "max_body_bytes", size, "bytes once the file is expanded")
    # In this encoding each text borrows the start of the last, so only decoding shows its size.
    for number, part in parts:
        if "DELTA_BYTE_ARRAY" in part.encodings:
            rows = max(_PIECE_BYTES // max(part.total_uncompressed_size, 1), _LEAST_PIECE_ROWS)
            for piece in file.iter_batches(rows, [number], [part.path_in_schema]):
                size += piece.nbytes
                check_limit(
                    reading.settings, "max_body_bytes", size, "bytes once the file is expanded"
                )
