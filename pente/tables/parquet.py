"""Parquet files, whose footer says how large they will be before anything is expanded."""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.refusals import Refusal, check_limit, check_size, invalid
from pente.tables.table import Columns, Reading, Table, choose_columns, split

_PIECE_VALUES = 2**21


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
        frame = _decode(body, columns, [group.num_rows for group in groups])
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
        raise Refusal(400, "The body is not a whole, valid Parquet file.") from error


def _decode(body: bytes, columns: Columns, sizes: list[int]) -> pl.DataFrame:
    """Decode a few row groups at a time, and copy their numbers straight to whole columns.

    Decoding all at once would hold every number twice, and new memory is slow to come by.
    """
    source = pl.scan_parquet(body).select(pl.nth(place).alias(str(place)) for place in columns.used)
    kinds, ends = source.collect_schema(), offsets_of(sizes)
    plain = (str(p) for p in columns.numeric if p not in columns.group_by)
    numbers = {name: np.empty(ends[-1]) for name in plain if kinds[name].is_numeric()}
    marks = np.arange(0, ends[-1], _PIECE_VALUES // len(columns.used))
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
    return pl.DataFrame({**pl.concat(others).to_dict(), **numbers})


def _check_expansion(groups: list[Any], used: set[str], reading: Reading) -> None:
    parts = [group.column(place) for group in groups for place in range(group.num_columns)]
    prefixes = tuple(f"{name}." for name in used)
    read = [p for p in parts if p.path_in_schema in used or p.path_in_schema.startswith(prefixes)]
    check_size(reading.settings, values=sum(part.num_values for part in read))
    size = sum(part.total_uncompressed_size for part in read)
    check_limit(reading.settings, "max_body_bytes", size, "bytes once the file is expanded")
