"""JSON bodies."""

import math
from typing import Any

import orjson

from pente.errors import PenteError


def encode(document: Any) -> bytes:
    """JSON from lists, arrays and data frames. NaN becomes null, which marks a missing value."""
    try:
        body = orjson.dumps(document, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise PenteError(f"This cannot be sent as JSON: {error}.") from error
    if b"null" in body and _has_infinity(document):
        raise PenteError("A value is infinite. Only finite numbers, or NaN for a gap, can be sent.")
    return body


def _plain(value: Any) -> Any:
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if not hasattr(value, "tolist"):
        return list(value)
    is_strided = hasattr(value, "flags") and not value.flags.c_contiguous
    return value.copy("C") if is_strided else value.tolist()


def _has_infinity(value: Any) -> bool:
    if isinstance(value, float):
        return math.isinf(value)
    if isinstance(value, dict | list | tuple):
        return any(map(_has_infinity, value.values() if isinstance(value, dict) else value))
    if hasattr(value, "dtype") and getattr(value.dtype, "kind", "") == "f":
        return bool((abs(value) == math.inf).any())
    return (hasattr(value, "to_numpy") or hasattr(value, "tolist")) and _has_infinity(_plain(value))
