"""Read what a job holds: rows, results, models and history."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import orjson

from pente.errors import PenteError
from pente.model import places
from pente.model.datasets import count_fitted, sample_offsets, sample_rows
from pente.model.jobs import Labels, Spec
from pente.model.layout import Floats, Integers, Records
from pente.model.records import history_width
from pente.model.stored import Run, Sample
from pente.store.connection import Connection, data_key
from pente.store.formats.records import read_models, read_results
from pente.store.storage.backends import NoSuchFile
from pente.store.storage.files import Storage
from pente.store.storage.rows import Rows

_RUNS = msgspec.json.Decoder(list[Run])


class Gone(PenteError):
    """The job was deleted, or expired or ended, while it was being read."""


def stored_rows(storage: Storage, job_id: str, *, keeps: bool = False) -> Rows:
    """The rows of a job that has them in storage, until only a sample is left."""
    [runs] = storage.connection.run(("HGET", data_key(job_id), "rows"))
    if runs is None:
        raise Gone(job_id)
    return Rows(storage, _RUNS.decode(runs), keeps=keeps)


@dataclass(frozen=True, slots=True)
class ChunkResults:
    """A chunk's outcome. There are fewer `results` than keys if it was canceled or abandoned."""

    labels: Labels
    results: Records
    abandoned: bool


@dataclass(frozen=True, slots=True)
class Contents:
    connection: Connection
    job_id: str
    spec: Spec
    storage: Storage | None = None

    def _get(self, required: str, *optional: str) -> list[Any]:
        [values] = self.connection.run(("HMGET", data_key(self.job_id), required, *optional))
        if values[0] is None:
            raise Gone(self.job_id)
        return [value or b"" for value in values]

    def _rows(self, stored: bytes) -> Floats:
        return np.frombuffer(stored).reshape(self.spec.inputs, -1)

    def starts(self) -> Integers:
        """The position of each chunk's first dataset, then the number of datasets."""
        return np.frombuffer(self._get("starts")[0], np.int64)

    def block(self, chunk: int, row: int) -> tuple[Floats, int]:
        """The block that holds a chunk's row, and the number of that block's first row."""
        place = row // self.spec.block_rows
        return self._rows(self._get(f"block:{chunk}:{place}")[0]), place * self.spec.block_rows

    def places(self, chunk: int, datasets: Integers, rows: Integers) -> Integers:
        """Where a row of each of these datasets stood in its source, while the chunk is open."""
        stored, packed = self._get(f"offsets:{chunk}", f"places:{chunk}")
        if not packed:
            return rows
        offsets = np.frombuffer(stored, np.int64)
        in_chunk = offsets[datasets] + rows
        return places.look_up(np.frombuffer(packed, np.int64), offsets[-1], in_chunk)

    def labels(self, chunk: int) -> Labels:
        return Labels(**orjson.loads(self._get(f"labels:{chunk}")[0]))

    def results(self, chunk: int) -> ChunkResults:
        names = (f"{name}:{chunk}" for name in ("labels", "results", "abandoned"))
        labels, results, abandoned = self._get(*names)
        records = read_results(results, self.spec)
        return ChunkResults(Labels(**orjson.loads(labels)), records, bool(abandoned))

    def models(self, chunk: int) -> Records:
        return read_models(self._get("starts", f"models:{chunk}")[1], self.spec)

    def history(self) -> Floats:
        stored = self._get("starts", "history")[1]
        return np.frombuffer(stored).reshape(-1, history_width(self.spec.columns))

    def extent(self, chunk: int) -> tuple[Integers, Integers, int | None]:
        """A chunk's offsets, its datasets' fitted rows, and its first row if it is in storage."""
        names = (f"{name}:{chunk}" for name in ("offsets", "held_out", "first_row"))
        stored, held_out, first_row = self._get(*names)
        offsets = np.frombuffer(stored, np.int64)
        fitted = count_fitted(offsets, np.frombuffer(held_out, np.int64) if held_out else None)
        return offsets, fitted, int(first_row) if first_row else None

    def sample(self, chunk: int, position: int) -> Floats:
        """The fitted rows that are kept of one dataset, an input column to a row."""
        (offsets, fitted, first_row), one = self.extent(chunk), slice(position, position + 1)
        start, end = sample_offsets(fitted)[position : position + 2]
        if first_row is None:
            if sample := self._get("starts", f"sample:{chunk}")[1]:
                return self._rows(sample)[:, start:end]
            return self.block(chunk, 0)[0][:, offsets[position] :][:, : fitted[position]]
        assert self.storage is not None
        picks = sample_rows(first_row + offsets[one], fitted[one])
        try:
            return stored_rows(self.storage, self.job_id).at(picks)
        except Gone, NoSuchFile:  # the rows have given way to their sample
            kept = msgspec.json.decode(self._get("sample")[0], type=Sample)
            first = kept.first_rows[chunk]
            return Rows(self.storage, kept.runs).between(first + start, first + end)
