"""What every reader is asked for and gives back, and how names find their columns."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from pente.model.layout import Integers
from pente.model.refusals import Refusal, check_limit, invalid, quoted
from pente.options import ReadingOptions
from pente.settings import Settings

# What pandas calls an index that has no name: in Parquet, and after a round trip through CSV.
_UNNAMED = re.compile(r"(__index_level_\d+__|Unnamed: \d+)?")
_SHORT_TEXT_BYTES = 64
_MUCH_TEXT_BYTES = 2**25


@dataclass(frozen=True, kw_only=True)
class Reading(ReadingOptions):
    """The columns wanted, and the options that settle what a file leaves ambiguous."""

    settings: Settings
    named: Sequence[str]  # the header is the first row that has all of these
    choose: Callable[[Header], Columns]

    @classmethod
    def from_query(
        cls,
        values: dict[str, Any],
        settings: Settings,
        named: Sequence[str],
        choose: Callable[[Header], Columns],
    ) -> Reading:
        given = (entry.name for entry in fields(ReadingOptions))
        options = {name: values[name] for name in given if values.get(name) is not None}
        return cls(settings=settings, named=named, choose=choose, **options)

    @property
    def date_pattern(self) -> str | None:
        """The strftime pattern, if `date_format` gives one."""
        return None if self.keeps_numbers else self.date_format

    @property
    def keeps_numbers(self) -> bool:
        """Whether a number such as 20210104 stays one."""
        return (self.date_format or "").lower() == "none"


@dataclass(frozen=True, slots=True)
class Columns:
    """A table's column names, and the places of those in use. One may be wanted in both ways."""

    names: list[str]
    numeric: list[int]  # wanted as values
    text: list[int]  # wanted as they are spelt
    parameters: dict[int, str]  # the parameter that put each in use
    group_by: list[int] = field(default_factory=list)  # those of `text` that are a batch's keys

    @property
    def used(self) -> list[int]:
        return sorted({*self.numeric, *self.text})

    @property
    def in_order(self) -> list[int]:
        """Those in use, as they are stored."""
        return list(dict.fromkeys((*self.numeric, *self.text)))

    def parameter(self, place: int) -> str:
        return self.parameters[place]


@dataclass(frozen=True, slots=True)
class Table:
    """The cells in use: `values` in the order of `columns.numeric`, and `keys` of `columns.text`.

    A column of `keys` that is not in `group_by` may still have its own type, for `as_text`.
    """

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

    def by_place(self) -> dict[int, pl.Series]:
        """Each column in use: its values, or its text if only that is wanted."""
        spelt = dict(zip(self.columns.text, self.keys, strict=True))
        return spelt | dict(zip(self.columns.numeric, self.values, strict=True))

    def values_at(self, place: int) -> pl.Series:
        return self.values.to_series(self.columns.numeric.index(place))

    def text_at(self, place: int) -> pl.Series:
        return self.keys.to_series(self.columns.text.index(place))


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


class Header:
    """Matches a caller's names to a table's: exactly, or else loosely."""

    def __init__(self, names: list[str]) -> None:
        self.names = [name.strip() for name in names]
        self._exact: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            if name:
                self._exact.setdefault(name, []).append(place)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for name, places in self._exact.items():
            found.setdefault(fold(name), []).extend(places)
        return found

    def _matches(self, name: str) -> list[int]:
        return self._exact.get(name.strip()) or self._loose.get(fold(name), [])

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def find(self, parameter: str, name: str) -> int:
        matches = self._matches(name)
        if not matches:
            raise NoSuchColumn(parameter, name, self.names)
        if len(matches) > 1:
            raise invalid(f"/{parameter}", f"{len(matches)} columns are called {quoted(name)}.")
        return matches[0]

    def others(self, taken: Collection[int]) -> list[int]:
        """The rest. Columns with no name are in use only when asked for."""
        named = (place for place, name in enumerate(self.names) if not _UNNAMED.fullmatch(name))
        return [place for place in named if place not in taken]


def choose_columns(names: list[str], reading: Reading) -> Columns:
    check_limit(reading.settings, "max_file_columns", len(names), "columns in the file")
    return reading.choose(Header(names))


def as_text(cells: pl.Series) -> pl.Series:
    """A column as keys or levels. A duration is spelt as ISO 8601 has it."""
    return cells.dt.to_string("iso") if cells.dtype == pl.Duration else cells.cast(pl.String)


def among_text(numbers: pl.Series, texts: pl.Series, reading: Reading) -> pl.Series:
    """A column of both as text. A stored 1.234 must not pass for 1234, whatever the marks."""
    spelt = numbers.cast(pl.String).str.strip_suffix(".0").str.replace(r"(\.\d{3})($|e)", "${1}0$2")
    if reading.decimal == "," or reading.thousands == ".":
        spelt = spelt.str.replace(".", ",", literal=True)
    return spelt.fill_null(texts)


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
    return values, side_by_side(frame[str(place)] for place in columns.text)
