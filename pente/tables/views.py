"""A column that is read a piece at a time, yet by rules that the whole of it decides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

TELLING_CELLS = 25


@dataclass(frozen=True, slots=True)
class View:
    """The cells in hand. `whole` reads every piece of their column, unless they are all of it."""

    cells: pl.Series
    whole: Callable[[], Iterable[pl.Series]] | None = None
    decided: dict[str, Any] = field(default_factory=dict)  # shared by the column's pieces

    def map(self, change: Callable[[pl.Series], pl.Series]) -> View:
        """Change the cells in hand now, and the other pieces if a decision needs them."""
        if (whole := self.whole) is None:
            return View(change(self.cells))
        return View(change(self.cells), lambda: map(change, whole()), self.decided)

    def decide[Answer](
        self, question: str, judge: Callable[[Iterable[pl.Series]], Answer]
    ) -> Answer:
        """What `judge` makes of the whole column. It is asked once for each question."""
        if self.whole is None:
            return judge([self.cells])
        if question not in self.decided:
            self.decided[question] = judge(self.whole())
        answer: Answer = self.decided[question]
        return answer


@dataclass(frozen=True, slots=True)
class Habits:
    """What the pieces of one column share, as far as they were written in the same way."""

    pieces: Callable[[], Iterable[pl.Series]] | None  # None if there is just the one
    options: dict[str, Any]  # the reading options that they were uploaded with
    is_alone: bool  # whether no other piece of the column was written in another way
    kinds: set[str]  # what all its pieces have turned out to hold
    decided: dict[str, Any] = field(default_factory=dict)


def first_cells(pieces: Iterable[pl.Series]) -> pl.Series:
    """The first few that are not null, which tell what a column holds."""
    found = []
    for cells in pieces:
        head = cells.head(TELLING_CELLS)
        found.append(cells.drop_nulls().head(TELLING_CELLS) if head.has_nulls() else head)
        if sum(map(len, found)) >= TELLING_CELLS:
            break
    return found[0] if len(found) == 1 else pl.concat(found).head(TELLING_CELLS)
