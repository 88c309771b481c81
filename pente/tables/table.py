"""What every reader is asked for and gives back, and how names find their columns."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.settings import Settings


@dataclass(frozen=True, slots=True)
class Reading:
    """The columns wanted, and the options that settle what a file leaves ambiguous."""

    settings: Settings
    y: str
    x: list[str] | None = None
    weights: str | None = None
    group_by: list[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    skip_rows: int = 0
    sheet: str | None = None
    missing_values: list[str] | None = None
    header: bool | None = None

    @classmethod
    def from_query(cls, values: dict[str, Any], settings: Settings) -> "Reading":
        return cls(settings, **{f.name: values[f.name] for f in fields(cls) if f.name in values})

    @property
    def named(self) -> list[str]:
        """Every column that the caller named."""
        features = [name for name in self.x or () if name != "*"]
        weights = [] if self.weights is None else [self.weights]
        return [self.y, *features, *weights, *(self.group_by or ())]


@dataclass(frozen=True, slots=True)
class Columns:
    """A file's column names, and the places of those in use."""

    names: list[str]
    x: list[int]
    y: int
    weights: int | None
    group_by: list[int]

    @property
    def numeric(self) -> list[int]:
        return [*self.x, self.y, *([] if self.weights is None else [self.weights])]

    @property
    def used(self) -> list[int]:
        return sorted({*self.numeric, *self.group_by})


@dataclass(frozen=True, slots=True)
class Table:
    """The cells in use: `values` in the order of `columns.numeric`, and `keys` as text."""

    columns: Columns
    values: pl.DataFrame
    keys: pl.DataFrame
    locate: Callable[[int], str]  # where a row stands in the file, in words
    # Cells from the top of every column, whose numbers may show which marks the file uses.
    clues: tuple[str, ...] = ()
    # Whether 1.234 is a fraction if nothing says otherwise. With semicolons it may well not be.
    assume_point: bool = True


class NoSuchColumn(Refusal):
    def __init__(self, parameter: str, name: str, names: list[str]) -> None:
        shown = [quoted(known) for known in names if known]
        listing = ", ".join(shown[:40]) + (f" and {len(shown) - 40} more" * (len(shown) > 40))
        detail = f"There is no column {quoted(name)}. The columns are: {listing or 'none'}."
        super().__init__(422, detail, [{"pointer": f"/{parameter}", "detail": detail}])


def fold(name: str) -> str:
    """A name without its case, spaces, underscores and hyphens."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(plain.replace("_", "").replace("-", "").split()) or plain.strip()


def choose_columns(names: list[str], reading: Reading) -> Columns:
    """Match the caller's names. Columns with no name are in use only when asked for."""
    check_limit(reading.settings, "max_file_columns", len(names), "columns in the file")
    names = [name.strip() for name in names]
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name:
            places.setdefault(fold(name), []).append(place)

    def find(parameter: str, name: str) -> int:
        close = places.get(fold(name), [])
        matches = [place for place in close if names[place] == name.strip()] or close
        if not matches:
            raise NoSuchColumn(parameter, name, names)
        if len(matches) > 1:
            raise invalid(f"/{parameter}", f"{len(matches)} columns are called {quoted(name)}.")
        return matches[0]

    y = find("y", reading.y)
    weights = None if reading.weights is None else find("weights", reading.weights)
    group_by = list(dict.fromkeys(find("group_by", name) for name in reading.group_by or ()))
    listed = {name: find("x", name) for name in reading.x or () if name != "*"}
    taken = {y, weights, *group_by, *listed.values()}
    others = [place for place, name in enumerate(names) if name and place not in taken]
    if reading.x is None and len(others) > 1:
        listing = ", ".join(quoted(names[place]) for place in others[:40])
        raise invalid("/x", f"Name the features as x, or take all with x=*. There are: {listing}.")
    x = [p for name in reading.x or ["*"] for p in (others if name == "*" else [listed[name]])]
    if not x:
        raise invalid("/x", "The table has no other column to use as x.")
    if y in x or len(set(x)) < len(x):
        raise invalid("/x", "A column can be a feature only once, and not if it is y.")
    check_size(reading.settings, columns=len(x))
    return Columns(names, x, y, weights, group_by)


def split(frame: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table's `values` and `keys`, from a frame whose columns are named by place."""
    values = [frame[str(place)].alias(str(n)) for n, place in enumerate(columns.numeric)]
    keys = [frame[str(place)].cast(pl.String) for place in columns.group_by]
    return pl.DataFrame(values), pl.DataFrame(keys)
