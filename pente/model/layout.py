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
    fields = [(name, field_dtype(kind, notes)) for name, kind, notes in fields_of(record)]
    return np.dtype(fields, align=True)
