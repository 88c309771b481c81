"""Results and models as they are stored: in runs that each begin with their own layout.

They are read by field name, so a figure that is newer than a run is null there. Format 1 had one
fixed layout and no header. A job that it left half done has runs of both kinds, the bare one first.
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

# A mark that no record of format 1 starts with, the layout's length, and the number of records.
_HEADER, _MARK = struct.Struct("<BII"), 0xFF

Dtype = np.dtype[Any]


def encode(records: Records) -> bytes:
    if not len(records):
        return b""
    layout = _describe(records.dtype)
    return b"".join([_HEADER.pack(_MARK, len(layout), len(records)), layout, records.tobytes()])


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
        _, length, count = _HEADER.unpack_from(stored, offset)
        start = offset + _HEADER.size + length
        runs.append(np.frombuffer(stored, _parse(stored[start - length : start]), count, start))
        offset = start + runs[-1].nbytes
    runs = [run if run.dtype == wanted else _converted(run, wanted) for run in runs]
    return runs[0] if len(runs) == 1 else np.frombuffer(b"".join(map(bytes, runs)), wanted)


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
