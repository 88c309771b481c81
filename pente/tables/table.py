"""What every reader is asked for and gives back, and how names find their columns."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import polars as pl

from pente.model.layout import Integers
from pente.model.refusals import Refusal, check_limit, check_size, invalid, quoted
from pente.options import ColumnOptions, ReadingOptions
from pente.settings import Settings

# What pandas calls an index that has no name: in Parquet, and after a round trip through CSV.
_UNNAMED = re.compile(r"(__index_level_\d+__|Unnamed: \d+)?")
_SHORT_TEXT_BYTES = 64
_MUCH_TEXT_BYTES = 2**25


@dataclass(frozen=True, kw_only=True)
class Reading(ColumnOptions, ReadingOptions):
    """The columns wanted, and the options that settle what a file leaves ambiguous."""

    settings: Settings

    @classmethod
    def from_query(cls, values: dict[str, Any], settings: Settings) -> "Reading":
        return cls(
            settings=settings, **{f.name: values[f.name] for f in fields(cls) if f.name in values}
        )

    @property
    def date_pattern(self) -> str | None:
        """The strftime pattern, if `date_format` gives one."""
        return None if self.keeps_numbers else self.date_format

    @property
    def keeps_numbers(self) -> bool:
        """Whether a number such as 20210104 stays one."""
        return (self.date_format or "").lower() == "none"

    @property
    def named(self) -> list[str]:
        """Every column that the caller named."""
        features = [name for name in self.x or () if name != "*"]
        names = (self.y, *features, self.weights, *(self.group_by or ()))
        return [name for name in names if name is not None]


@dataclass(frozen=True, slots=True)
class Columns:
    """A file's column names, and the places of those in use.

    A reader needs only `names`, `numeric` (wanted as values), `text` (as text) and `used`.
    """

    names: list[str]
    x: list[int]
    y: int
    weights: int | None
    group_by: list[int]

    @property
    def numeric(self) -> list[int]:
        return [*self.x, self.y, *([] if self.weights is None else [self.weights])]

    @property
    def text(self) -> list[int]:
        return self.group_by

    @property
    def used(self) -> list[int]:
        return sorted({*self.numeric, *self.group_by})

    def parameter(self, place: int) -> str:
        """The parameter that put a column in use."""
        if place in self.x:
            return "x"
        return "y" if place == self.y else "weights" if place == self.weights else "group_by"


@dataclass(frozen=True, slots=True)
class Table:
    """The cells in use: `values` in the order of `columns.numeric`, and `keys` as text."""

    columns: Columns
    values: pl.DataFrame
    keys: pl.DataFrame
    places: Callable[[Integers], Integers]  # where these rows stand in the file, counting from 1
    place_name: str  # what those count: "Line" or "Row"
    # Cells from the top of every column, whose numbers may show which marks the file uses.
    clues: tuple[str, ...] = ()
    # Whether 1.234 is a fraction if nothing says otherwise. With semicolons it may well not be.
    assume_point: bool = True
    # For a piece of a longer table: what `cells` decided of each whole column, by its name.
    habits: Mapping[str, Any] = field(default_factory=dict)

    def locate(self, row: int) -> str:
        """Where a row stands in the file, in words."""
        return f"{self.place_name} {self.places(np.array([row]))[0]}"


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

    if reading.y is None:
        raise invalid("/y", "Name the column to predict, as `y`.")
    y = find("y", reading.y)
    weights = None if reading.weights is None else find("weights", reading.weights)
    group_by = list(dict.fromkeys(find("group_by", name) for name in reading.group_by or ()))
    listed = {name: find("x", name) for name in reading.x or () if name != "*"}
    taken = {y, weights, *group_by, *listed.values()}
    others = [p for p, name in enumerate(names) if p not in taken and not _UNNAMED.fullmatch(name)]
    if reading.x is None and len(others) > 1:
        listing = ", ".join(quoted(names[place]) for place in others[:40])
        raise invalid("/x", f"Name the features as `x`, or take all with `x=*`: {listing}.")
    x = [p for name in reading.x or ["*"] for p in (others if name == "*" else [listed[name]])]
    if not x:
        raise invalid("/x", "The table has no other column to use as x.")
    if y in x or len(set(x)) < len(x):
        raise invalid("/x", "A column can be a feature only once, and not if it is y.")
    check_size(reading.settings, columns=len(x))
    return Columns(names, x, y, weights, group_by)


def check_text(columns: list[pl.Series], settings: Settings) -> None:
    """Bound the long cells. A file can store one once, and refer to it from every row."""
    lengths = (cells.str.len_bytes() for cells in columns if cells.dtype == pl.String)
    long = (length.filter(length > _SHORT_TEXT_BYTES).cast(pl.Int64) for length in lengths)
    size = sum(int((length - _SHORT_TEXT_BYTES).sum()) for length in long)
    check_limit(settings, "max_body_bytes", size, "bytes of text once the file is expanded")


def is_bulky(texts: pl.Series) -> bool:
    """Whether to work on the distinct cells only. Rows may share a long one until it is changed."""
    return texts.str.len_bytes().cast(pl.Int64).sum() > max(_MUCH_TEXT_BYTES, 16 * len(texts))


def side_by_side(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """A table's `values` or `keys`. A column may come twice, so each is named by its position."""
    return pl.DataFrame([cells.alias(str(number)) for number, cells in enumerate(columns)])


def split(frame: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table's `values` and `keys`, from a frame whose columns are named by place."""
    values = side_by_side(frame[str(place)] for place in columns.numeric)
    return values, side_by_side(frame[str(place)] for place in columns.group_by)
