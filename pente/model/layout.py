"""Records of a fixed size, declared as annotated classes so that mypy knows their fields."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

Code = Annotated[int, np.dtype("u1")]  # one of a few named cases

_CACHE_LINE = 64


class Record:
    """Describes one element of an array of `dtype_of(cls)`. The class itself is never called.

    A field is a bool, an int, a float, another record, or annotated with its own dtype.
    """


def fields_of(record: type) -> Iterator[tuple[str, type, tuple[Any, ...]]]:
    """Each field's name, its type, and what it is annotated with."""
    for name, hint in get_type_hints(record, include_extras=True).items():
        kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        yield name, kind, tuple(notes)


def field_dtype(kind: type, notes: tuple[Any, ...]) -> np.dtype[Any]:
    for note in notes:
        if isinstance(note, np.dtype):
            return note
    return np.dtype(kind) if kind in (bool, int, float) else dtype_of(kind)


@cache
def dtype_of(record: type) -> np.dtype[Any]:
    """Long fields take whole cache lines, so that no vector instruction straddles two."""
    fields, end = {}, 0
    for name, kind, notes in fields_of(record):
        dtype = field_dtype(kind, notes)
        start = end + -end % _boundary(dtype.itemsize, dtype.alignment)
        fields[name], end = (dtype, start), start + dtype.itemsize
    return np.dtype(
        {
            "names": list(fields),
            "formats": [dtype for dtype, _ in fields.values()],
            "offsets": [start for _, start in fields.values()],
            "itemsize": end + -end % _boundary(end, 8),
        },
        align=True,
    )


def _boundary(size: int, least: int) -> int:
    return _CACHE_LINE if size >= _CACHE_LINE else least


def zeroed(record: type) -> Records:
    """An array of one record, which starts at a cache line."""
    dtype = dtype_of(record)
    room = np.zeros(dtype.itemsize + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][: dtype.itemsize].view(dtype)
