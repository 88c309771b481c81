"""Round a tile's rows up to whole groups, so that its loops are vector instructions alone.

What follows a vector loop to finish the odd rows costs more than the loop does on a short dataset,
since the processor cannot predict how many there are. Rows that pad a tile are zero, with weight 0.
"""

from llvmlite import binding

from pente.model.layout import Floats
from worker.descent.jit import inlined
from worker.descent.linalg.instructions import prefetch

# Rows that one turn of this processor's vector loop takes. It divides `TILE`.
_GROUP = 32 if binding.get_host_cpu_features().get("avx512f") else 16


@inlined
def padded(count: int) -> int:
    return (count + _GROUP - 1) & -_GROUP


@inlined
def fill_rows(target: Floats, value: float, count: int) -> None:
    for i in range(padded(count)):
        target[i] = value if i < count else 0.0


@inlined
def clear_padding(target: Floats, count: int) -> None:
    """Call it before the rows are written, as it clears some of those too."""
    last = target[padded(count) - _GROUP :]
    for i in range(_GROUP):
        last[i] = 0.0


@inlined
def reach(values: Floats, count: int) -> int:
    """How far to read a block's column: on into other rows, to be masked, if it has enough."""
    return padded(count) if padded(count) <= len(values) else count


@inlined
def prefetch_next(values: Floats, count: int) -> None:
    """With a tile of an input in hand, send for the next. A processor follows few streams."""
    for i in range(0, padded(count), 8):
        prefetch(values, count + i)
