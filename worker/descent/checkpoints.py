"""Save and restore the part of the kernels' state that a dataset in some stage still needs.

A checkpoint is only a cache. It is tagged with the kernels' code, and one from other code is not
read: the dataset in hand starts again from its rows. So none of this is part of the stored format.
"""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from pente.model.layout import Records
from worker.descent.fields import SIDE
from worker.descent.jit import DIGEST
from worker.descent.request import CONJUGATE_GRADIENT
from worker.descent.state import (
    DESCEND,
    GRAM,
    RANGES,
    REANCHOR,
    REFINE,
    SCORES,
    START,
    TRIANGLE,
    VERIFY,
)

_TAG = b"pente" + DIGEST
_SUMS: dict[int, tuple[str, ...]] = {
    RANGES: ("ranges",),
    GRAM: ("reduction",),
    TRIANGLE: ("reduction",),
    REFINE: ("residuals", "diagnostics"),
    VERIFY: ("misfits",),
    SCORES: ("scores",),
    REANCHOR: ("residuals",),
}


def save(memory: Records, side: int) -> bytes:
    """`side` is how much of each vector and matrix the job uses."""
    return _pack(_lasting_parts(memory, side))


def restore(memory: Records, side: int, checkpoint: bytes) -> bool:
    """Fill the state, unless the checkpoint is from other code. The request must be in place."""
    return _unpack(_lasting_parts(memory, side), checkpoint)


def save_segment(memory: Records, side: int, is_first: bool) -> bytes:
    """What the current pass has found in one segment."""
    return _pack(_sums_of_pass(memory, side, "total" if is_first else "segment"))


def restore_segment(memory: Records, side: int, sums: bytes) -> bool:
    """Put in place the sums of the segment that starts at the cursor."""
    is_first = memory["progress"]["cursor"][0] == 0
    return _unpack(_sums_of_pass(memory, side, "total" if is_first else "segment"), sums)


def _pack(parts: Iterator[Records]) -> bytes:
    return b"".join([_TAG, *(part.tobytes() for part in parts)])


def _unpack(parts: Iterator[Records], packed: bytes) -> bool:
    if not packed.startswith(_TAG):
        return False
    offset = len(_TAG)
    for part in parts:
        part[...] = np.frombuffer(packed, part.dtype, part.size, offset).reshape(part.shape)
        offset += part.nbytes
    return True


def _sums_of_pass(memory: Records, side: int, which: str) -> Iterator[Records]:
    stage = memory["progress"]["stage"][0]
    is_first_refinement = stage == REFINE and memory["exact"]["passes"][0] == 0
    for name in _SUMS.get(stage, ()) + ("crowds",) * bool(is_first_refinement):
        yield from _fields(memory[which][name], side)


def _lasting_parts(memory: Records, side: int) -> Iterator[Records]:
    """Views of the fields. Which come later depends on those before, once they are restored."""
    yield from _fields(memory["progress"], side)
    yield memory["has_sandwich"]
    progress = memory["progress"][0]
    if progress["stage"] != START:
        yield from _findings(memory, side)
        if progress["cursor"] > progress["segment_rows"]:
            yield from _sums_of_pass(memory, side, "segment")


def _findings(memory: Records, side: int) -> Iterator[Records]:
    progress = memory["progress"][0]
    stage = progress["stage"]
    in_use = _SUMS.get(stage, ()) if progress["cursor"] > 0 else ()
    yield from _fields(memory["total"], side, {"reduction", "scores"}.difference(in_use))
    if stage == RANGES:
        return
    for name in ("scaling", "penalty"):
        yield from _fields(memory[name], side)
    if stage in (GRAM, TRIANGLE):
        return
    for name in ("probe", "factor", "yardsticks", "exact", "intervals"):
        yield from _fields(memory[name], side)
    if memory["has_sandwich"][0]:
        yield from _fields(memory["sandwich"], side, ["root" if stage == SCORES else "meat"])
    if stage in (REANCHOR, DESCEND):
        factor = memory["factor"][0]
        unused = ["span"] * bool(factor["rank"] == factor["parameters"])
        unused += ["conjugate"] * bool(memory["request"]["method"][0] != CONJUGATE_GRADIENT)
        yield from _fields(memory["descent"], side, unused)


def _fields(record: Records, side: int, skipped: Container[str] = ()) -> Iterator[Any]:
    for name in record.dtype.names or ():
        if name in skipped:
            continue
        field = record[name]
        if field.dtype.names:
            yield from _fields(field, side, skipped)
        elif name == "table":
            yield field[:, : record["table_size"][0]]
        else:
            yield field[tuple(slice(side if size == SIDE else None) for size in field.shape)]
