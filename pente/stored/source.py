"""Read a dataset's parts back as tables, a piece at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from pente.model.layout import Integers
from pente.model.refusals import invalid
from pente.model.stored import Extent, Part, Run, Segment
from pente.store.storage.files import Storage
from pente.store.storage.rows import Rows
from pente.stored import encoding
from pente.stored.writing import CELL_OPTIONS
from pente.tables.table import Columns, Reading, Table, as_text, choose_columns, side_by_side
from pente.tables.views import Habits

Way = tuple[str, str]  # how a column's cells are written in some rows: their type, and options


@dataclass(frozen=True, slots=True)
class Span:
    """A segment, or its first `rows`."""

    part: Part
    segment: Segment
    rows: int
    first_place: int  # as if each upload had gone on from the end of the last

    def run(self, places: list[int]) -> Run:
        """The numbers of these columns, which must have them."""
        starts = [self.segment.columns[place].numbers or 0 for place in places]
        return Run(self.part.file, self.rows, starts, self.first_place, self.segment.steps)


@dataclass(frozen=True)
class Source:
    """The rows that a dataset had at one moment."""

    storage: Storage
    names: list[str]
    parts: list[Part]

    @cached_property
    def spans(self) -> list[Span]:
        found: list[Span] = []
        following = self.parts[0].segments[0].first_place
        for part in self.parts:
            shift = following - part.segments[0].first_place
            found += (Span(part, s, s.rows, s.first_place + shift) for s in part.segments)
            following = part.segments[-1].last_place + shift + 1
        return found

    def options(self, asked: dict[str, Any]) -> dict[str, Any]:
        """A request's fields, with what the uploads said about all the rows."""
        merged = {name: value for name, value in asked.items() if value is not None}
        said = [part.options for part in self.parts]
        gaps = [gap for options in (*said, merged) for gap in options.get("missing_values", ())]
        if gaps:
            merged["missing_values"] = list(dict.fromkeys(gaps))
        formats = {options.get("date_format") for options in said}
        if len(formats) == 1 and None not in formats:
            merged.setdefault("date_format", formats.pop())
        if "max_rows" in said[-1]:  # which settled whether the last row is data
            merged.setdefault("max_rows", sum(span.rows for span in self.spans))
        return merged

    def open(self, reading: Reading) -> Selection:
        columns = choose_columns(self.names, reading)
        for part in self.parts:
            if places := part.unreadable.keys() & columns.used:
                raise invalid(f"/{columns.parameter(min(places))}", part.unreadable[min(places)])
        spans, above = [], 0
        for span in self.spans:
            left = span.rows if reading.max_rows is None else reading.max_rows - above
            if left > 0:
                spans.append(span if span.rows <= left else replace(span, rows=left))
            above += span.rows
        return Selection(self, reading, columns, spans)

    def pieces(self, reading: Reading) -> Iterator[Table]:
        """The columns that `reading` chooses."""
        return self.open(reading).pieces()


@dataclass(frozen=True)
class Selection:
    """Some of a source's columns. Its pieces may be read again and again."""

    source: Source
    reading: Reading
    columns: Columns
    spans: list[Span]
    _habits: dict[tuple[int, Way], Habits] = field(default_factory=dict)
    _kinds: dict[int, set[str]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(span.rows for span in self.spans)

    def pieces(self) -> Iterator[Table]:
        return map(self.table, self.batches(self.reading.settings.piece_values))

    def batches(self, most_values: int) -> Iterator[list[Span]]:
        """The spans of each piece. Short ones are joined, if their cells are written alike."""
        most = most_values // len(self.columns.used)
        for _, alike in groupby(self.spans, self._ways):
            batch: list[Span] = []
            rows = 0
            for span in alike:
                if batch and rows + span.rows > most:
                    yield batch
                    batch, rows = [], 0
                batch.append(span)
                rows += span.rows
            yield batch

    def table(self, spans: list[Span]) -> Table:
        chosen, parts = self.columns, self.source.parts
        values = side_by_side(self._joined(spans, chosen.numeric, as_spelt=False))
        keys = side_by_side(self._joined(spans, chosen.text, as_spelt=True))
        clues = tuple(dict.fromkeys(clue for part in parts for clue in part.clues))
        assume_point = all(span.part.assume_point for span in spans)
        places, habits = partial(self._places, spans), self._habits_at(spans)
        return Table(chosen, values, keys, places, parts[0].place_name, clues, assume_point, habits)

    def _ways(self, span: Span) -> list[Way]:
        return [self._way(span, place) for place in self.columns.numeric]

    def _way(self, span: Span, place: int) -> Way:
        dtype = "String" if self.is_reread(span, place) else span.segment.columns[place].dtype
        return dtype, repr(_cell_options(span.part))

    def is_reread(self, span: Span, place: int) -> bool:
        """Whether to go back from the numbers that were parsed at the upload to their text."""
        is_parsed = span.part.place_name == "Line" and span.segment.columns[place].text is not None
        return is_parsed and place in self._doubtful

    @cached_property
    def _doubtful(self) -> set[int]:
        """The columns that are not plain numbers throughout, or are now to be read another way."""
        reading, chosen = self.reading, self.columns.numeric
        if reading.decimal or reading.thousands is not None or reading.date_pattern:
            return set(chosen)
        segments = [span.segment for span in self.spans]
        texts = {p for p in chosen if any(s.columns[p].dtype == "String" for s in segments)}
        # Beside a column with decimal commas, 1.234 is no longer plainly a fraction.
        has_commas = any("," in clue for part in self.source.parts for clue in part.clues)
        return set(chosen) if texts and has_commas else texts

    @cached_property
    def _as_text(self) -> set[int]:
        """The columns that are keys, or whose type differs between uploads."""

        def is_mixed(place: int) -> bool:
            stretches = (span.segment.columns[place] for span in self.spans)
            return len({"String" if stretch.text else stretch.dtype for stretch in stretches}) > 1

        return {*self.columns.group_by, *filter(is_mixed, self.columns.text)}

    def _habits_at(self, spans: list[Span]) -> Mapping[str, Habits]:
        found = {}
        for place, way in zip(self.columns.numeric, self._ways(spans[0]), strict=True):
            if (place, way) not in self._habits:
                alike = [span for span in self.spans if self._way(span, place) == way]
                self._habits[place, way] = Habits(
                    None if alike == spans else partial(self._twin._column, alike, place),
                    _cell_options(spans[0].part),
                    is_alone=len(alike) == len(self.spans),
                    kinds=self._kinds.setdefault(place, set()),
                )
            found[self.columns.names[place]] = self._habits[place, way]
        return found

    @cached_property
    def _twin(self) -> Selection:
        """For habits to read through. A cycle would keep their cells until it was collected."""
        return Selection(self.source, self.reading, self.columns, self.spans)

    def _column(self, spans: list[Span], place: int) -> Iterator[pl.Series]:
        return (self._read(span, [place], as_spelt=False)[0] for span in spans)

    def _joined(self, spans: list[Span], places: list[int], *, as_spelt: bool) -> list[pl.Series]:
        read = (self._read(span, places, as_spelt=as_spelt) for span in spans if places)
        return [pl.concat(pieces, rechunk=False) for pieces in zip(*read, strict=True)]

    def _read(self, span: Span, places: list[int], *, as_spelt: bool) -> list[pl.Series]:
        stretches = [span.segment.columns[place] for place in places]
        encoded = [
            (stretch.text if as_spelt or self.is_reread(span, place) else None) or stretch.cells
            for place, stretch in zip(places, stretches, strict=True)
        ]
        extents: list[Extent] = [
            extent or (stretch.numbers or 0, 8 * span.rows)
            for extent, stretch in zip(encoded, stretches, strict=True)
        ]
        found = []
        for number, data in enumerate(self.source.storage.read(span.part.file, extents)):
            if encoded[number]:
                cells = encoding.decode(data).head(span.rows)
            else:
                cells = pl.Series(np.frombuffer(data), nan_to_null=stretches[number].total is None)
            found.append(as_text(cells) if as_spelt and places[number] in self._as_text else cells)
        return found

    def _places(self, spans: list[Span], rows: Integers) -> Integers:
        stored = Rows(self.source.storage, [span.run([]) for span in spans])
        if len(rows) == 1:
            return stored.places(rows)
        return stored.places(np.arange(sum(span.rows for span in spans)))[rows]


def _cell_options(part: Part) -> dict[str, Any]:
    return {name: part.options[name] for name in CELL_OPTIONS if name in part.options}
