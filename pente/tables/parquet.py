"""Parquet files, whose footer says how large they will be before anything is expanded.

Polars decodes the usual types, as it is the faster. Arrow decodes the rest.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import IO, Any

import numpy as np
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.refusals import Refusal, check_limit, check_size
from pente.tables.table import Reading, Table, as_text, check_text, choose_columns, side_by_side

_PIECE_BYTES = 2**26
_LEAST_PIECE_ROWS = 64
_LEAST_ROWS = 256  # in a table's piece
_MOST_VALUES_A_BYTE = 100  # in a file that is stored, once it has more than a request may
_TOO_SHORT = partial(pl.exceptions.ShapeError, "a row group is shorter than the footer says")
_ZONE = re.compile(r"timestamp\[\w+, tz=([^\]]*)\]")


def read(body: IO[bytes], reading: Reading) -> Table:
    with _explained():
        file = _File(body, reading, None)
        frame = file.whole()
        check_text(frame.get_columns(), reading.settings)
        return file.table(frame, 0)


def has_more_values(body: IO[bytes], reading: Reading, most: int) -> bool:
    import pyarrow.parquet

    with _explained():
        footer = pyarrow.parquet.read_metadata(body)
        if footer.num_rows * footer.num_columns <= most:
            return False
        file = _File(body, reading, None)
        return file.rows * len(file.columns.used) > most


def pieces(body: IO[bytes], reading: Reading, unreadable: dict[int, str] | None) -> Iterator[Table]:
    with _explained():
        file, above = _File(body, reading, unreadable), 0
        for frame in file.frames():
            check_text(frame.get_columns(), reading.settings)
            yield file.table(frame, above)
            above += frame.height


@contextmanager
def _explained() -> Iterator[None]:
    import pyarrow  # which is slow to import, and needed only here

    try:
        yield
    except (
        pyarrow.ArrowException,
        OSError,
        UnicodeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise Refusal(400, "The body is not a whole, valid Parquet file.") from error


class _File:
    """With `unreadable`, it is read to be stored: the limits are a dataset's, and a column that
    cannot be used is noted there and left empty."""

    def __init__(self, body: IO[bytes], reading: Reading, unreadable: dict[int, str] | None):
        import pyarrow.parquet  # Polars does not show the footer's sizes

        from pente.tables import arrow_types

        self._body, self._reading, self._unreadable = body, reading, unreadable
        self._file = pyarrow.parquet.ParquetFile(body)
        footer, schema = self._file.metadata, self._file.schema_arrow
        self.columns = choose_columns(schema.names, reading)
        self._fields = {place: schema.field(place) for place in self.columns.used}
        for place, field in list(self._fields.items()):
            with self._setting_aside(place):
                arrow_types.check(field, self.columns.parameter(place))
        opens = _polars_knows({zone for kind in schema.types for zone in _ZONE.findall(str(kind))})
        self._usual = [p for p, f in self._fields.items() if opens and arrow_types.suits_polars(f)]
        self._ends = offsets_of(
            [footer.row_group(n).num_rows for n in range(footer.num_row_groups)]
        )
        if reading.max_rows is not None:
            self._ends = self._ends[: self._ends.searchsorted(reading.max_rows) + 1]
        self.rows = min(int(self._ends[-1]), reading.max_rows or int(self._ends[-1]))
        values = int(self._ends[-1]) * len(self.columns.used)
        if unreadable is None or values > _MOST_VALUES_A_BYTE * body.seek(0, io.SEEK_END):
            check_size(reading.settings, values=values)
            self._check_expansion(range(len(self._ends) - 1))
        else:
            check_limit(reading.settings, "max_dataset_bytes", 8 * values, "bytes in the dataset")

    @contextmanager
    def _setting_aside(self, place: int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if self._unreadable is None or refusal.status != 422:
                raise
            self._unreadable[place] = refusal.detail
            del self._fields[place]

    def table(self, frame: pl.DataFrame, rows_above: int) -> Table:
        chosen = self.columns
        values = side_by_side(frame[str(place)] for place in chosen.numeric)
        spelt = ((frame[str(place)], place in chosen.group_by) for place in chosen.text)
        keys = side_by_side(as_text(cells) if is_key else cells for cells, is_key in spelt)
        return Table(chosen, values, keys, partial(np.add, rows_above + 1), "Row")

    def whole(self) -> pl.DataFrame:
        """Columns are named by place."""
        groups = range(len(self._ends) - 1)
        return self._frame(self._decode_usual(groups) | self._decode_unusual(groups), self.rows)

    def frames(self) -> Iterator[pl.DataFrame]:
        """A few row groups at a time, or a part of a long one."""
        ends, settings, width = self._ends, self._reading.settings, len(self.columns.used)
        rows = max(2 * settings.piece_values // width, _LEAST_ROWS)
        edges = {0, *ends.searchsorted(np.arange(0, ends[-1], rows)).tolist(), len(ends) - 1}
        for first, last in pairwise(sorted(edges)):
            groups, height = range(first, last), int(min(ends[last], self.rows) - ends[first])
            if self._unreadable is not None:
                self._check_expansion(groups, only_unusual=True)
            others, done = self._decode_unusual(groups), 0
            # Polars decodes a whole row group for any slice of it.
            if self._usual and (ends[last] - ends[first]) * width > settings.memory_values:
                batches = self._stream_usual(groups, rows)
            else:
                batches = iter([self._decode_usual(groups)])
            for usual in batches:
                length = min([height - done, *map(len, usual.values())])
                cells = usual | {name: column.slice(done) for name, column in others.items()}
                cuts = max(length // rows, 1)
                yield from self._frame(cells, length).iter_slices(max(-(-length // cuts), 1))
                if (done := done + length) == height:
                    break
            if done != height:
                raise _TOO_SHORT()

    def _frame(self, cells: dict[str, pl.Series], height: int) -> pl.DataFrame:
        if any(len(column) < height for column in cells.values()):
            raise _TOO_SHORT()
        empty = pl.Series(dtype=pl.Null).extend_constant(None, height)
        return pl.DataFrame({str(p): cells.get(str(p), empty)[:height] for p in self.columns.used})

    def _decode_usual(self, groups: range) -> dict[str, pl.Series]:
        if not self._usual:
            return {}
        self._body.seek(0)
        self._body.flush()  # Polars maps a file from where the system says that it stands
        body = self._body.getvalue() if isinstance(self._body, io.BytesIO) else self._body
        scan = pl.scan_parquet(body).select(pl.nth(p).alias(str(p)) for p in self._usual)
        start, end = self._ends[[groups.start, groups.stop]].tolist()
        return scan.slice(start, min(end, self.rows) - start).collect().to_dict()

    def _stream_usual(self, groups: range, rows: int) -> Iterator[dict[str, pl.Series]]:
        from pente.tables import arrow_types

        fields = {str(place): self._fields[place] for place in self._usual}
        names = [field.name for field in fields.values()]
        for batch in self._reader(groups, names).iter_batches(rows, groups, names):
            yield {p: arrow_types.usual(batch[field.name], field) for p, field in fields.items()}

    def _reader(self, groups: range, names: list[str]) -> Any:
        """Text that is stored as a dictionary stays one, so that it is not expanded."""
        import pyarrow.parquet

        footer = self._file.metadata
        parts = (part for n in groups for part in _parts(footer.row_group(n), set(names)))
        coded = list({part.path_in_schema for part in parts if part.has_dictionary_page})
        return pyarrow.parquet.ParquetFile(
            self._body, metadata=footer, read_dictionary=coded, buffer_size=2**18, pre_buffer=False
        )

    def _decode_unusual(self, groups: range) -> dict[str, pl.Series]:
        from pente.tables import arrow_types

        found = {}
        for place in sorted(self._fields.keys() - set(self._usual)):
            field = self._fields[place]
            file = self._reader(groups, [field.name])
            column = file.read_row_groups(groups, [field.name]).column(0)
            with self._setting_aside(place):
                found[str(place)] = arrow_types.to_polars(
                    column, field, self.columns.parameter(place)
                )
        return found

    def _check_expansion(self, groups: range, *, only_unusual: bool = False) -> None:
        """Bound what these row groups come to. Plain numbers are read a piece at a time."""
        settings, footer = self._reading.settings, self._file.metadata
        used = {
            field.name
            for place, field in self._fields.items()
            if not only_unusual or place not in self._usual or "string" in str(field.type)
        }
        parts = [(n, part) for n in groups if used for part in _parts(footer.row_group(n), used)]
        check_size(settings, values=sum(part.num_values for _, part in parts))
        size = sum(part.total_uncompressed_size for _, part in parts)
        check_limit(settings, "max_body_bytes", size, "bytes once the file is expanded")
        # In this encoding each text borrows the start of the last, so only decoding shows its size.
        for number, part in parts:
            if "DELTA_BYTE_ARRAY" in part.encodings:
                rows = max(_PIECE_BYTES // max(part.total_uncompressed_size, 1), _LEAST_PIECE_ROWS)
                for piece in self._file.iter_batches(rows, [number], [part.path_in_schema]):
                    size += piece.nbytes
                    check_limit(settings, "max_body_bytes", size, "bytes once the file is expanded")


def _polars_knows(zones: set[str]) -> bool:
    """Polars cannot open a file with a zone such as +05:30, even in a column that is not read."""
    try:
        for zone in zones:
            pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def _parts(group: Any, names: set[str]) -> list[Any]:
    parts = (group.column(place) for place in range(group.num_columns))
    return [part for part in parts if part.path_in_schema in names]
