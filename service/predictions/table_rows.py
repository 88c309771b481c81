"""Read a table to predict from: find the job's columns in it, and read them as they were fitted."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from pente.intake import inputs
from pente.intake.inputs import InputReader
from pente.model.design import USUAL_GAPS, Input
from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats
from pente.model.refusals import Refusal, invalid, quoted
from pente.settings import Settings
from pente.tables import cells, fitted_times, groups
from pente.tables.table import Columns, Header, Reading, Table, as_text
from service.predictions.fitted_keys import FittedKeys
from service.predictions.row_errors import BAD_VALUE, FINE, MISSING_VALUE, UNKNOWN_LEVEL, Codes

# A table's `place_name` also tells what it came from: JSON, or delimited text.
FROM_JSON, FROM_TEXT = "Index", "Line"
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Null)


@dataclass(frozen=True, slots=True)
class Rows:
    """A table, or a piece of one, as the model needs it."""

    copied: list[pl.Series]  # the columns that the answer repeats
    groups: groups.Groups | None  # None for a single fit, or if there are no rows
    x: Floats  # by input, then row. It is 0 in a row that has an error
    errors: Codes
    y: Floats | None  # on the scale that was fitted
    weights: Floats | float  # NaN where there is none to go by
    is_fittable: Flags  # whether a fit would have taken the row


@dataclass(frozen=True, slots=True)
class TableReader:
    """`asked` holds the request's options."""

    spec: Spec
    asked: dict[str, Any]
    settings: Settings
    keys: FittedKeys | None = None  # a batch's

    @property
    def reading(self) -> Reading:
        named = [*self.spec.design.sources, *self._key_names]
        asked, gaps = self.asked, self.spec.design.gaps
        if not asked.get("missing_values") and gaps != USUAL_GAPS:
            asked = asked | {"missing_values": list(gaps)}
        return Reading.from_query(asked, self.settings, named=named, choose=self._choose)

    @property
    def _key_names(self) -> list[str]:
        return self.spec.group_by or ["key"] * (self.spec.kind == "batch")

    def _other_names(self, header: Header) -> dict[str, str]:
        """The columns that a prediction can do without, by their parts, if the table has them."""
        spec, holdout = self.spec, self.spec.options.holdout
        names = {
            "y": spec.design.target.column,
            "weights": spec.weights or ("weights" if spec.weighted else None),
            "holdout": holdout if self.asked.get("influence") else None,
        }
        found = {part: n for part, n in names.items() if isinstance(n, str) and header.has(n)}
        if self.asked.get("weights") is not None:
            found["weights"] = self.asked["weights"]
        if self.asked.get("influence"):
            for part in ("y", "weights"):
                if names[part] and part not in found:
                    detail = f"`influence` needs the fit's column {quoted(names[part])}."
                    raise invalid("/influence", detail)
        return found

    def _choose(self, header: Header) -> Columns:
        values, texts = inputs.places(header, self.spec.design.inputs, "x")
        keys = [header.find("group_by", name) for name in self._key_names]
        others = {header.find(part, name): part for part, name in self._other_names(header).items()}
        kept = [header.find("keep", name) for name in self.asked.get("keep") or () if name != "*"]
        if "*" in (self.asked.get("keep") or ()):
            kept += [place for place, name in enumerate(header.names) if name]
        if not (values or texts or keys or others or kept):  # as for y ~ 1, whose rows still count
            kept = [0]
        # A column that is read both ways keeps its type, and as text keeps its spelling.
        verbatim = [*keys, *texts, *(place for place in kept if place not in values)]
        parameters = dict.fromkeys(kept, "keep") | dict.fromkeys(keys, "group_by") | others
        return Columns(
            header.names,
            numeric=list(dict.fromkeys([*values, *others, *verbatim])),
            text=list(dict.fromkeys(verbatim)),
            parameters=parameters | dict.fromkeys([*values, *texts], "x"),
            group_by=keys,
        )

    def rows(self, table: Table, untyped: Collection[int] = ()) -> Rows:
        """The columns at the `untyped` places are copied as if they had come as text."""
        design, count = self.spec.design, table.values.height
        others = self._other_names(Header(table.columns.names))
        gaps = self.asked.get("missing_values") or design.gaps
        reader = InputReader(table, self.reading, gaps, numbers=list(others.values()))
        x, errors = self._inputs(reader)

        def optional(part: str, entry: Input) -> Floats:
            with suppress(Refusal):  # such as a y that is all "unknown" so far
                values = reader.read(entry, part).values
                return np.where(np.isinf(values), np.nan, values)
            return np.full(count, np.nan)

        y = optional("y", design.target) if "y" in others else None
        weights: Floats | float = np.nan if self.spec.weighted else 1.0
        if "weights" in others:
            weights = reader.read(Input(others["weights"]), "weights").values
            weights = np.where((weights > 0) & (weights < np.inf), weights, np.nan)
        is_fittable = (errors == FINE) & np.isfinite(np.nan if y is None else y + weights)
        if "holdout" in others:
            is_fittable &= optional("holdout", Input(others["holdout"])) == 0
        copied = [_copy(place, reader, place in untyped) for place in table.columns.used]
        return Rows(copied, self._groups(table), x, errors, y, weights, is_fittable)

    def _inputs(self, reader: InputReader) -> tuple[Floats, Codes]:
        entries, count = self.spec.design.inputs, reader.table.values.height
        for name in dict.fromkeys(entry.column for entry in entries if not entry.is_text):
            self._read_as_fitted(reader, name)
        x, errors = np.empty((len(entries), count)), np.zeros(count, np.uint8)
        for values, entry in zip(x, entries, strict=True):
            _read_input(values, errors, reader, entry)
        x[:, np.flatnonzero(errors)] = 0
        return x, errors

    def _groups(self, table: Table) -> groups.Groups | None:
        if not (self.keys and table.columns.group_by) or table.values.is_empty():
            return None
        keys = [table.text_at(place).alias(str(place)) for place in table.columns.group_by]
        return self.keys.group(pl.DataFrame(keys), self.settings)

    def _read_as_fitted(self, reader: InputReader, name: str) -> None:
        """Give the reader a column's values. What kind they are is not for this table to decide."""
        spec, table = self.spec, reader.table
        kind: cells.Kind = "number"
        if name in spec.dates or name in spec.durations:
            kind = "date" if name in spec.dates else "duration"
        pattern = self.reading.date_pattern or spec.date_format if kind != "number" else None
        sent = table.values_at(reader.header.find("x", name))
        reading = replace(self.reading, date_format=pattern or "none")
        found = cells.to_values(sent, name, "x", table, reading)
        values = found.numbers
        if found.kind == "number" and kind != "number":
            values = fitted_times.from_numbers(values, kind == "date", pattern)
        elif kind != ("number" if found.kind == "boolean" else found.kind):
            detail = f"Column {quoted(name)} was fitted as {kind}s, and here holds {found.kind}s."
            raise invalid("/x", detail)
        reader.plain[name] = values
        reader.kinds[name] = found.kind if kind == "number" else kind


def _read_input(values: Floats, errors: Codes, reader: InputReader, entry: Input) -> None:
    """Fill in one input's values, and raise each row's code to what is wrong with it there."""
    column = reader.read(entry, "x")
    values[:] = column.values
    rows = np.flatnonzero(~np.isfinite(values))
    codes = np.where(np.isnan(values[rows]), MISSING_VALUE, BAD_VALUE)
    if entry.is_category:
        is_sound = entry.is_text or np.isfinite(reader.plain[entry.column][rows])
        codes[(codes == BAD_VALUE) & is_sound] = UNKNOWN_LEVEL
    if column.undefined is not None:
        codes[column.undefined[rows]] = BAD_VALUE
    errors[rows] = np.maximum(errors[rows], codes)


def _copy(place: int, reader: InputReader, is_untyped: bool) -> pl.Series:
    """A column as it was sent, except that text which was read as numbers becomes those."""
    table = reader.table
    name, sent = table.columns.names[place], table.values_at(place)
    is_text = is_untyped or sent.dtype in _TEXT_TYPES
    if place in table.columns.text:
        if is_text:
            return as_text(table.text_at(place)).alias(name)
        is_json = table.place_name == FROM_JSON  # whose whole numbers, even long IDs, become floats
        if is_json and sent.dtype == pl.Float64 and (sent.abs() >= 2**53).any():
            text = as_text(table.text_at(place))
            whole = text.cast(pl.Int64, strict=False)
            return (whole if whole.count() == text.count() else text).alias(name)
    if not is_text:
        return sent.alias(name)
    for read, values in reader.plain.items():
        if reader.kinds[read] == "number" and reader.header.find("x", read) == place:
            return pl.Series(name, np.where(np.isinf(values), np.nan, values), nan_to_null=True)
    return as_text(sent).alias(name)
