"""What Redis knows of rows that are in storage. These records are part of the stored format."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

Extent = tuple[int, int]  # where some bytes start in a file, and how many there are


class Stretch(Struct, frozen=True, array_like=True, gc=False):
    """One column of one segment."""

    dtype: str  # of its values as a reader gave them, in Polars' words
    numbers: int | None  # where those start as float64, with NaN for a null
    cells: Extent | None  # those in Arrow's IPC format, unless `numbers` says all
    text: Extent | None  # how the cells were spelt, unless the values show it
    # Of the numbers, if all are finite.
    total: float | None = None
    last: float | None = None


class Segment(Struct, frozen=True, array_like=True):
    """As many rows as are read at once. Their `numbers` lie one column after another."""

    rows: int
    columns: list[Stretch]
    first_place: int
    last_place: int
    steps: int | None  # where each row's place less the first is, as int64, unless they count up


class Part(Struct, frozen=True):
    """What one upload added: one file, which never changes. Columns are in the dataset's order."""

    file: str
    segments: list[Segment]
    place_name: str
    options: dict[str, Any]  # the reading options that it came with, and that concern cells
    clues: list[str]
    assume_point: bool
    unreadable: dict[int, str]  # why a column cannot be used, by its place


class Column(Struct, frozen=True):
    name: str
    type: str | None  # number, boolean, date or text. None while every cell is missing
    missing: int


@dataclass(frozen=True, slots=True)
class Dataset:
    """A stored dataset as it stood when read. Times are in milliseconds since 1970."""

    id: str
    label: str | None
    rows: int
    columns: list[Column]
    bytes: int
    parts: int
    created_at: int
    expires_at: int | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


class Run(Struct, frozen=True, array_like=True):
    """Some of a job's rows."""

    file: str
    rows: int
    starts: list[int]  # where each input's values are, as float64
    first_place: int | None = None  # None if a row's place is just its position in its dataset
    steps: int | None = None  # as a segment's


class Sample(Struct, frozen=True):
    """What is left of an ended job's rows: those that are kept for plots."""

    runs: list[Run]
    first_rows: list[int]  # of each chunk


class Order(Struct, frozen=True):
    """What a worker needs to prepare a job's rows, even if their dataset has been deleted."""

    names: list[str]
    parts: list[Part]
