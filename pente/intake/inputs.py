"""A design's inputs from a table's cells, for fitting and for predicting alike."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pente.intake import levels, transforms
from pente.model.design import CALENDAR_STEPS, USUAL_GAPS, Input
from pente.model.layout import Flags, Floats
from pente.model.refusals import invalid, quoted
from pente.tables import cells, dates
from pente.tables.table import Header, Reading, Table


@dataclass(frozen=True, slots=True)
class Column:
    """NaN where a value is missing or undefined, and an infinity for a bad cell or a new level."""

    values: Floats
    levels: pl.Series | None = None  # what a category's codes stand for
    undefined: Flags | None = None  # where a transform is, if anywhere


def places(header: Header, inputs: Iterable[Input], parameter: str) -> tuple[list[int], list[int]]:
    """The places of the columns that these inputs want as values, and of those wanted as text."""
    found = [(header.find(parameter, entry.column), entry.is_text) for entry in inputs]
    distinct = dict.fromkeys(found)
    return [p for p, is_text in distinct if not is_text], [p for p, is_text in distinct if is_text]


class InputReader:
    """Reads each column of a table once, however many inputs are made from it.

    The columns in `numbers` are never taken for dates, as 20210104 would otherwise be.
    """

    def __init__(
        self,
        table: Table,
        reading: Reading,
        gaps: Sequence[str] = USUAL_GAPS,
        numbers: Collection[str] = (),
    ) -> None:
        self.table, self.header = table, Header(table.columns.names)
        self.kinds: dict[str, cells.Kind] = {}  # of the columns read as values so far
        self.plain: dict[str, Floats] = {}  # and their values, before any transform
        self._reading, self._gaps, self._numbers = reading, gaps, numbers

    def read(self, entry: Input, parameter: str) -> Column:
        """`parameter` is the input's part in the fit: x, y, weights, cluster or holdout."""
        if entry.is_text:
            texts = self.table.text_at(self.header.find(parameter, entry.column))
            return Column(*levels.encode(texts, self._gaps, entry.levels or ()))
        values, undefined = self._values(entry.column, parameter), None
        if entry.steps and entry.steps[0] in CALENDAR_STEPS:
            sent = self.table.values_at(self.header.find(parameter, entry.column))
            values = dates.on_own_clock(values, sent)
        for step in entry.steps:
            self._check_kind(entry, step, values)
            values, lost = transforms.apply(step, values)
            if lost is not None:
                undefined = lost if undefined is None else undefined | lost
        if entry.wave is not None:
            values = transforms.wave_of(entry.wave, values)
        if entry.levels is None:
            return Column(values, None, undefined)
        if (is_bad := np.isinf(values)).any():
            codes, found = levels.encode(
                pl.Series(np.where(is_bad, np.nan, values)), (), entry.levels
            )
            return Column(np.where(is_bad, np.inf, codes), found, undefined)
        return Column(*levels.encode(pl.Series(values), (), entry.levels), undefined)

    def cell(self, entry: Input, row: int) -> str | None:
        """The cell from which a row's input was made, as it was sent."""
        place = self.header.find("x", entry.column)
        cell = (self.table.text_at if entry.is_text else self.table.values_at)(place)[row]
        return None if cell is None else str(cell).strip()

    def _values(self, name: str, parameter: str) -> Floats:
        if name not in self.plain:
            place, reading = self.header.find(parameter, name), self._reading
            if name in self._numbers:
                reading = replace(reading, date_format="none")
            sent, spelt = self.table.values_at(place), self.header.names[place]
            found = cells.to_values(sent, spelt, parameter, self.table, reading)
            self.plain[name], self.kinds[name] = found.numbers, found.kind
        return self.plain[name]

    def _check_kind(self, entry: Input, step: str, values: Floats) -> None:
        kind = self.kinds[entry.column]
        if step in CALENDAR_STEPS and kind != "date" and np.isfinite(values).any():
            raise invalid(
                "/formula",
                f"{step} needs dates, and column {quoted(entry.column)} holds {kind}s. If they are "
                "dates, set `date_format`.",
            )
