"""Arrow columns whose types Polars lacks or refuses, as Polars columns that mean the same."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import polars as pl
import pyarrow
from pyarrow import types

from pente.model.refusals import Refusal, invalid, quoted

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NUMPY_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
_NUMPY_UNITS |= {"ms": "ms", "L": "ms", "us": "us", "U": "us", "ns": "ns", "N": "ns"}
_WIDEST_BINARY = 64


def extension_of(field: Any) -> tuple[str, bytes]:
    """An extension type's name and parameters, whether or not this process has registered it."""
    if isinstance(field.type, pyarrow.BaseExtensionType):
        serialize = getattr(field.type, "__arrow_ext_serialize__", bytes)
        return field.type.extension_name, serialize()
    notes = field.metadata or {}
    name = notes.get(b"ARROW:extension:name", b"").decode()
    return name, notes.get(b"ARROW:extension:metadata", b"")


def suits_polars(field: Any) -> bool:
    tests = (types.is_integer, types.is_floating, types.is_boolean, types.is_date, types.is_null)
    is_usual = any(test(field.type) for test in (*tests, types.is_timestamp, types.is_decimal128))
    is_text = str(field.type) in ("string", "large_string", "string_view")
    return (is_usual or is_text) and not extension_of(field)[0]


def check(field: Any, parameter: str) -> None:
    """Refuse a column that holds no single values, before it is decoded."""
    kind = getattr(field.type, "storage_type", field.type)
    if types.is_nested(kind):
        raise unreadable(field, parameter, "lists or records, not single values")
    if types.is_fixed_size_binary(kind) and kind.byte_width > _WIDEST_BINARY:
        raise unreadable(field, parameter, "bytes, not numbers, dates or text")


def unreadable(field: Any, parameter: str, holds: str) -> Refusal:
    detail = (
        f"Column {quoted(field.name)} has the type {quoted(str(field.type))}: it holds {holds}."
    )
    return invalid(f"/{parameter}", detail)


def to_polars(column: Any, field: Any, parameter: str) -> pl.Series:
    chunks = column.chunks or [column.combine_chunks()]
    try:
        return pl.concat([_converted(chunk, field) for chunk in chunks])
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise unreadable(field, parameter, "values that are not numbers, dates or text") from error


def usual(array: Any, field: Any) -> pl.Series:
    """A column that `suits_polars`, as Polars' own reader would give it."""
    return _converted(array, field) if types.is_dictionary(array.type) else pl.Series(array)


def _converted(array: Any, field: Any) -> pl.Series:
    array, extension = getattr(array, "storage", array), extension_of(field)[0]
    if types.is_dictionary(array.type):
        # Gathered text refers to the dictionary's, and is not copied for each row.
        return _converted(array.dictionary, field).gather(pl.Series(array.indices))
    if types.is_timestamp(array.type):
        return _moments(array)
    if types.is_decimal(array.type):
        return pl.Series(array.cast(pyarrow.string()))
    cells = pl.Series(array)
    if extension == "pandas.period":
        return _first_moments(cells, _frequency(field))
    if extension == "arrow.uuid":
        return cells.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    return cells.cast(pl.String) if cells.dtype == pl.Binary else cells


def _moments(array: Any) -> pl.Series:
    """In their own zone. Polars has none such as +05:30, so those are spelt with their offset."""
    zone = array.type.tz
    in_utc = pl.Series(array.cast(pyarrow.timestamp(array.type.unit, zone and "UTC")))
    with suppress(pl.exceptions.PolarsError):
        return in_utc.dt.convert_time_zone(zone) if zone else in_utc
    if offset := re.fullmatch(r"([-+])(\d\d):(\d\d)", zone):
        return in_utc.dt.offset_by("{}{}h{}m".format(*offset.groups()).lstrip("+")).dt.to_string(
            f"%F %T%.6f{zone}"
        )
    return in_utc


def _frequency(field: Any) -> tuple[str, str]:
    """A period's unit, and the month or weekday on which it ends."""
    notes = orjson.loads(extension_of(field)[1])
    found = re.fullmatch(
        r"\d*([A-Za-z]+)-?(\w*)", str(isinstance(notes, dict) and notes.get("freq"))
    )
    if found is None:
        raise ValueError("a period has no frequency")
    return found[1], found[2]


def _first_moments(ordinals: pl.Series, frequency: tuple[str, str]) -> pl.Series:
    """When each of pandas' periods starts. They are numbered from 1970."""
    (unit, ending), count = frequency, ordinals.cast(pl.Int64).fill_null(0).to_numpy()
    if unit in ("Y", "A", "Q", "M"):
        months = count * {"Q": 3, "M": 1}.get(unit, 12) + _MONTHS.index(ending or "DEC") - 11
        starts = months.astype("M8[M]").astype("M8[D]")
    elif unit == "W":
        starts = (7 * count + _WEEKDAYS.index(ending or "SUN") - 10).astype("M8[D]")
    elif unit == "B":
        starts = ((count + 3) // 5 * 7 + (count + 3) % 5 - 3).astype("M8[D]")
    elif unit in _NUMPY_UNITS:
        starts = count.astype(f"M8[{_NUMPY_UNITS[unit]}]")
    else:
        raise ValueError("a period's frequency is unknown")
    moments = pl.Series(starts if starts.dtype == np.dtype("M8[D]") else starts.astype("M8[us]"))
    return pl.select(pl.when(ordinals.is_not_null()).then(moments)).to_series()
