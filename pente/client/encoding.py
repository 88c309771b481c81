"""Python's values as JSON, and as the cells of a table."""

import math
import re
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import orjson

from pente.errors import PenteError

Cell = float | str | timedelta | None

INFINITE = "A value is infinite. Only finite numbers, or NaN for a gap, can be sent."
_PANDAS_GAPS = ("NAType", "NaTType")


def encode(document: Any) -> bytes:
    """JSON from lists and arrays. NaN becomes null, which marks a missing value."""
    converted: list[Any] = []  # kept for the search below, as an iterator can be read only once

    def convert(value: Any) -> Any:
        converted.append(_plain(value))
        return converted[-1]

    try:
        body = orjson.dumps(document, default=convert, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise PenteError(f"This cannot be sent as JSON: {error}.") from error
    if b"null" in body and _has_infinity([document, converted]):
        raise PenteError(INFINITE)
    return body


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal) or type(value).__name__ in _PANDAS_GAPS:
        return cell(value)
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
    return False


def cell(value: Any) -> Cell:
    """Any value in one of the few forms that can be written. The server judges what text means."""
    if type(value) is float and math.isfinite(value):
        return value
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value = python_values(value)
    if value is None or type(value).__name__ in _PANDAS_GAPS:
        return None
    if isinstance(value, float | Real | Decimal):
        if math.isinf(value):
            raise PenteError(INFINITE)
        return None if math.isnan(value) else float(value)
    if type(value).__name__ == "Period":
        value = value.start_time
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, timedelta) else str(value)


def table_cell(value: Any) -> float | str | None:
    """A cell of a whole table, for JSON. It may be a key or a level, so 7 must not become 7.0."""
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value = python_values(value)
    if isinstance(value, Decimal) and cell(value) is not None and value == int(value):
        value = int(value)
    if type(value) is int and value.bit_length() > 63:
        return str(value)
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, float) and math.isinf(value):
        return str(value)  # a bad cell, but only in a column that is used
    plain = cell(value)
    return iso_duration(plain) if isinstance(plain, timedelta) else plain


def decimal_mark(options: dict[str, Any]) -> str:
    """The mark that these reading options make the server expect in text."""
    return options.get("decimal") or ("," if options.get("thousands") == "." else ".")


def number_as_text(number: float, decimal: str) -> str:
    """For a column that also has text. With a zero after it, 1.234 cannot pass for 1234."""
    return re.sub(r"(\.\d{3})($|e)", r"\g<1>0\2", repr(number)).replace(".", decimal)


def iso_duration(length: timedelta) -> str:
    seconds, microseconds = divmod(abs(length) // timedelta(microseconds=1), 10**6)
    return f"{'-' * (length < timedelta())}PT{seconds}.{microseconds:06}S"


def python_values(array: Any) -> Any:
    """A NumPy array's `tolist`, which left alone gives times in nanoseconds as integers."""
    if array.dtype.kind in "mM":
        array = array.astype(f"{array.dtype.kind}8[us]")
    return array.tolist()
