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
from worker.descent.request import CONJUGATE_GRADIENT, HUBER
from worker.descent.state import (
    DESCEND,
    GRAM,
    HUBER_DESCENT,
    HUBER_EXACT,
    HUBER_FINAL,
    RANGES,
    REANCHOR,
    REFINE,
    REPORT,
    SCORES,
    SEARCH,
    START,
    TRIANGLE,
    VERIFY,
)

_TAG = b"pente" + DIGEST
_SUMS: dict[int, tuple[str, ...]] = {
    RANGES: ("ranges",),
    REFINE: ("residuals", "diagnostics"),
    VERIFY: ("misfits",),
    REANCHOR: ("residuals",),
    HUBER_EXACT: ("residuals", "clipped", "reduction"),
    HUBER_DESCENT: ("residuals", "clipped", "reduction"),
    HUBER_FINAL: ("residuals", "clipped", "reduction", "diagnostics"),
    SCORES: ("scores",),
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


def _names_of_sums(memory: Records) -> list[str]:
    """The parts of `Sums` that the current stage adds to."""
    stage, request = memory["progress"]["stage"][0], memory["request"][0]
    names = list(_SUMS.get(stage, ()))
    if stage in (GRAM, TRIANGLE):
        names += ["folds" if request["folds"] else "reduction"]
        names += ["spreads"] * bool(stage == GRAM and request["needs_spreads"])
    return names + ["crowds"] * bool(stage == REFINE and memory["exact"]["passes"][0] == 0)


def _sums_of_pass(memory: Records, side: int, which: str) -> Iterator[Records]:
    for name in _names_of_sums(memory):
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
    progress, request = memory["progress"][0], memory["request"][0]
    stage, is_huber = progress["stage"], request["objective"] == HUBER
    bulky = {"reduction", "folds", "scores"}
    if stage == SEARCH or progress["cursor"] > 0 and stage not in (DESCEND, REPORT):
        bulky -= {"reduction", "folds"} if stage == SEARCH else set(_names_of_sums(memory))
    yield from _fields(memory["total"], side, bulky)
    if stage == RANGES:
        return
    yield from _fields(memory["scaling"], side)
    if stage in (GRAM, TRIANGLE):
        return
    names = ["penalty", "probe", "factor", "yardsticks", "exact", "outlier", "intervals"]
    names += ["search"] * bool(request["folds"])
    names += ["active"] * bool(request["l1"] != 0 or request["has_bounds"])
    for name in names:
        yield from _fields(memory[name], side)
    if is_huber:
        yield from _fields(memory["newton"], side, ["factor"])
    if memory["has_sandwich"][0]:
        yield from _fields(memory["sandwich"], side, ["root" if stage == SCORES else "meat"])
    if stage >= DESCEND:
        factor, is_over = memory["factor"][0], is_huber or stage > REANCHOR
        unused = ["basis"] * bool(is_over)
        unused += ["span"] * bool(is_over or factor["rank"] == factor["parameters"])
        unused += ["conjugate"] * bool(is_over or request["method"] != CONJUGATE_GRADIENT)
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
        elif name == "stack":
            yield field[:, : record["stack_rows"][0], :side]
        else:
            yield field[tuple(slice(side if size == SIDE else None) for size in field.shape)]
