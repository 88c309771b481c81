"""Write a table that comes in pieces, without holding it whole. There is always a first piece."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

# Text that a spreadsheet would run. A plain number, though it has a sign, is only a number.
_FORMULA, _NUMBER = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])", r"^[-+]?[0-9]*\.?[0-9]+$"
_SLICE_CELLS = 2**20

Pieces = Iterable[pl.DataFrame]


def distinct_names(names: list[str], taken: list[str]) -> list[str]:
    """The names, each with underscores added until no other column has it.

    One that needs none keeps its name: of `error` and `error_`, only the first is changed.
    """
    given, used, distinct = set(names), set(taken), []
    for name in names:
        if name in used:
            while name in used or name in given:
                name += "_"
        used.add(name)
        distinct.append(name)
    return distinct


def to_csv(pieces: Pieces) -> Iterator[bytes]:
    for number, table in enumerate(_slices(pieces)):
        names = distinct_names(_as_text(pl.Series(table.columns)).to_list(), [])
        buffer = io.BytesIO()
        pl.DataFrame(
            (_as_text(column) if column.dtype == pl.String else column).alias(name)
            for name, column in zip(names, table, strict=True)
        ).write_csv(buffer, include_header=number == 0)
        yield buffer.getvalue()


def to_lines(pieces: Pieces) -> Iterator[bytes]:
    for table in _slices(pieces):
        buffer = io.BytesIO()
        table.write_ndjson(buffer)
        yield buffer.getvalue()


def to_json(pieces: Pieces) -> Iterator[bytes]:
    """As `{"items": [...]}`."""
    opening, comma = b'{"items":[', b""
    for table in filter(len, _slices(pieces)):
        buffer = io.BytesIO()
        table.write_json(buffer)
        yield b"".join([opening, comma, buffer.getbuffer()[1:-1]])
        opening, comma = b"", b","
    yield opening + b"]}"


def to_parquet(pieces: Pieces) -> Iterator[bytes]:
    pieces, buffer = iter(pieces), io.BytesIO()
    ahead = list(islice(pieces, 2))
    if len(ahead) == 1:  # Polars is the faster, but writes only a whole file
        ahead.pop().write_parquet(buffer, compression="lz4", statistics=False)
    else:
        from pyarrow.parquet import ParquetWriter

        layout = {"compression": "lz4", "write_statistics": False, "use_dictionary": False}
        with ParquetWriter(buffer, ahead[0].head(0).to_arrow().schema, **layout) as writer:
            for table in _slices(chain((ahead.pop(0) for _ in range(2)), pieces)):
                writer.write_table(table.to_arrow())
                yield buffer.getvalue()
                buffer.seek(0)
                buffer.truncate()
    yield buffer.getvalue()


WRITERS = {"json": to_json, "jsonl": to_lines, "csv": to_csv, "parquet": to_parquet}


def _slices(pieces: Pieces) -> Iterator[pl.DataFrame]:
    for table in pieces:
        rows = max(_SLICE_CELLS // table.width, 1)
        yield from table.iter_slices(rows) if table.height else [table]


def _as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before a formula, which tells a spreadsheet that it is text."""
    is_formula = cells.str.contains(_FORMULA)
    if not is_formula.any():
        return cells
    is_formula &= ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells)
