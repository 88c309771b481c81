"""Results and models as they are stored: in runs that each begin with their own layout.

They are read by field name, so a figure that is newer than a run is null there. Format 1 had one
fixed layout and no header. A job that it left half done has runs of both kinds, the bare one first.

About half of a batch's figures are the same in every record, such as those of options that are not
in use. So a long run is packed: its first record whole, a flag for each 8-byte word that varies,
and then only those words of the other records.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from pente.model.jobs import Spec
from pente.model.layout import Records
from pente.store.formats import format_1_records

# A mark that no record of format 1 starts with, the layout's length, and the number of records,
# which is negative if they are packed.
_HEADER, _MARK = struct.Struct("<BIi"), 0xFF
_LEAST_PACKED = 16

Dtype = np.dtype[Any]


def encode(records: Records) -> bytes:
    if not len(records):
        return b""
    layout, count = _describe(records.dtype), len(records)
    if count < _LEAST_PACKED:
        return b"".join([_HEADER.pack(_MARK, len(layout), count), layout, records.tobytes()])
    words = records.view(np.uint64).reshape(count, -1)
    varies = np.bitwise_or.reduce(words) != np.bitwise_and.reduce(words)
    packed: list[Any] = [words[0], varies, words[1:].compress(varies, axis=1)]
    return b"".join([_HEADER.pack(_MARK, len(layout), -count), layout, *packed])


def read_results(stored: bytes, spec: Spec) -> Records:
    return _decode(stored, spec.result_dtype, spec, format_1_records.read_results)


def read_models(stored: bytes, spec: Spec) -> Records:
    return _decode(stored, spec.model_dtype, spec, format_1_records.read_models)


def _decode(
    stored: bytes,
    wanted: Dtype,
    spec: Spec,
    read_bare: Callable[[bytes, Spec, int], tuple[Records, int]],
) -> Records:
    runs, offset = [], 0
    if stored and stored[0] != _MARK:
        run, offset = read_bare(stored, spec, _MARK)
        runs.append(run)
    while offset < len(stored):
        run, offset = _read_run(stored, offset, wanted)
        runs.append(run)
    runs = [run if run.dtype is wanted else _converted(run, wanted) for run in runs]
    return runs[0] if len(runs) == 1 else np.frombuffer(b"".join(map(bytes, runs)), wanted)


def _read_run(stored: bytes, offset: int, wanted: Dtype) -> tuple[Records, int]:
    """Also returns where it ends."""
    _, length, count = _HEADER.unpack_from(stored, offset)
    offset += _HEADER.size + length
    layout = stored[offset - length : offset]
    dtype = wanted if layout == _describe(wanted) else _parse(layout)
    whole = np.frombuffer(stored, dtype, max(count, 1), offset)
    offset += whole.nbytes
    if count > 0:
        return whole, offset
    count = -count
    words = np.tile(whole.view(np.uint64), (count, 1))
    varying = np.flatnonzero(np.frombuffer(stored, bool, words.shape[1], offset))
    offset += words.shape[1]
    rest = np.frombuffer(stored, np.uint64, (count - 1) * len(varying), offset)
    words[1:, varying] = rest.reshape(count - 1, len(varying))
    return words.reshape(-1).view(whole.dtype), offset + rest.nbytes


def _converted(run: Records, wanted: Dtype) -> Records:
    def copy(target: Records, source: Records | None) -> None:
        for name in target.dtype.names or ():
            held = (
                source[name] if source is not None and name in (source.dtype.names or ()) else None
            )
            if target.dtype[name].names:
                copy(target[name], held)
            elif held is not None:
                target[name] = held
            elif target[name].dtype.kind == "f":
                target[name] = np.nan

    records = np.zeros(len(run), wanted)
    copy(records, run)
    return records


@lru_cache(maxsize=256)
def _describe(dtype: Dtype) -> bytes:
    return orjson.dumps(np.lib.format.dtype_to_descr(dtype))


@lru_cache(maxsize=256)
def _parse(layout: bytes) -> Dtype:
    return np.lib.format.descr_to_dtype(orjson.loads(layout))
