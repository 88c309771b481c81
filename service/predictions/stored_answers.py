"""The answer to a stored dataset, which may be of any length, and so is made a piece at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from pente.stored.source import Selection, Span
from service.predictions.table_answers import Answerer
from service.predictions.table_rows import FROM_JSON, FROM_TEXT, Rows, TableReader

# A row's answer, and the work on it, take about as much memory as this many of its values.
_ANSWER_VALUES = 16


@dataclass(frozen=True, slots=True)
class StoredAnswer:
    selection: Selection
    reader: TableReader
    answerer: Answerer
    untyped: set[int]  # the places of the columns that are copied as if they had come as text
    as_text: set[int]  # and, among those copied, the positions of any that then still differ

    @classmethod
    def checked(cls, selection: Selection, reader: TableReader, answerer: Answerer) -> StoredAnswer:
        """Read a little of each kind of upload now: once a reply has begun, it cannot refuse."""
        untyped = {place for place in selection.columns.used if _lacks_type(selection, place)}
        answer = cls(selection, reader, answerer, untyped, set())
        kinds = {_kind(span, selection): span for span in reversed(selection.spans)}
        if len(kinds) == 1:
            return answer
        types = ([cells.dtype for cells in answer._rows([span]).copied] for span in kinds.values())
        by_column = enumerate(zip(*types, strict=True))
        return replace(answer, as_text={n for n, found in by_column if len(set(found)) > 1})

    def pieces(self) -> Iterator[pl.DataFrame]:
        answerer = replace(self.answerer, complete_rows=Counter())
        read = len(self.selection.columns.used)
        held = read + len(self.reader.spec.features) + _ANSWER_VALUES
        for spans in self.selection.batches(self.reader.settings.piece_values * read // held):
            yield answerer.answer(self._rows(spans))

    def _rows(self, spans: list[Span]) -> Rows:
        rows = self.reader.rows(self.selection.table(spans), self.untyped)
        for position in self.as_text:
            rows.copied[position] = rows.copied[position].cast(pl.String)
        return rows


def _kind(span: Span, selection: Selection) -> tuple[str, ...]:
    types = (span.segment.columns[place].dtype for place in selection.columns.used)
    return repr(span.part.options), *types


def _lacks_type(selection: Selection, place: int) -> bool:
    """Whether a column's own type may differ between pieces. The answer must give it just one."""
    spans = selection.spans
    types = {span.segment.columns[place].dtype for span in spans}
    sources = {span.part.place_name for span in spans}
    # JSON's numbers are floats, unless a piece holds an ID that is too long for one.
    may_hold_ids = FROM_JSON in sources and types == {"Float64"} and place in selection.columns.text
    return len(types) > 1 or FROM_TEXT in sources or (may_hold_ids and len(spans) > 1)
