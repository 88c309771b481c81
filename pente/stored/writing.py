"""Write an upload's tables as one part: a segment for each table, all in one file."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from pente.model.layout import Floats
from pente.model.refusals import check_limit, invalid
from pente.model.stored import Column, Extent, Part, Segment, Stretch
from pente.store.shelf import NewPart
from pente.store.storage import rows
from pente.store.storage.files import Draft
from pente.stored import columns, encoding
from pente.tables import cells, numbers, totals
from pente.tables.table import Reading, Table

CELL_OPTIONS = ("decimal", "thousands", "date_format", "missing_values")


def write(
    draft: Draft, tables: Iterable[Table], reading: Reading, unreadable: dict[int, str]
) -> NewPart:
    """A dataset's part, with what its columns are like."""
    described: list[Column] = []

    def describe(table: Table, segment: Segment) -> None:
        described[:] = columns.described(table, segment, reading, described)

    part = write_part(draft, tables, reading, unreadable, describe)
    draft.sync()
    return NewPart(part, described, draft.size)


def write_part(
    draft: Draft,
    tables: Iterable[Table],
    reading: Reading,
    unreadable: dict[int, str],
    on_segment: Callable[[Table, Segment], None] = lambda _table, _segment: None,
) -> Part:
    """The draft is ended, but not yet synced. `unreadable` fills as the tables are read."""
    segments: list[Segment] = []
    for table in tables:
        if table.values.is_empty():
            continue
        if not segments:
            places, place_name = table.columns.in_order, table.place_name
            assume_point = table.assume_point
            telling = numbers.telling(table.clues) if table.clues else []
        segments.append(_write_segment(draft, table))
        check_limit(reading.settings, "max_dataset_bytes", draft.size, "bytes in the dataset")
        draft.end_batch()
        on_segment(table, segments[-1])
    if not segments:
        raise invalid("/y", "The table has no rows below its header.")
    draft.end()
    faults = {places.index(place): detail for place, detail in unreadable.items()}
    return Part(draft.name, segments, place_name, _options(reading), telling, assume_point, faults)


def _options(reading: Reading) -> dict[str, Any]:
    given = {name: getattr(reading, name) for name in (*CELL_OPTIONS, "max_rows")}
    return {name: value for name, value in given.items() if value is not None}


def _write_segment(draft: Draft, table: Table) -> Segment:
    spelt, sent = dict(zip(table.columns.text, table.keys, strict=True)), table.by_place()
    # The numbers come first and together, so that a worker can read them in place.
    floats = {place: _as_floats(sent[place]) for place in table.columns.numeric}
    starts = {place: draft.add(*found)[0] for place, found in floats.items() if found}
    stretches = []
    for place in table.columns.in_order:
        values, text, summary = sent[place], spelt.get(place), _summary(floats.get(place))
        is_float = values.dtype == pl.Float64 and place in starts
        is_said = is_float and (bool(summary) or not values.is_nan().any())
        is_spelt = (
            text is None
            or place not in floats
            or (text.dtype == values.dtype and text.equals(values))
        )
        extents = _add(draft, None if is_said else values), _add(draft, None if is_spelt else text)
        stretches.append(Stretch(str(values.dtype), starts.get(place), *extents, *summary))
    height, steps = table.values.height, None
    first, last = table.places(np.array([0, height - 1])).tolist()
    if last - first != height - 1:
        steps = rows.add_places(draft, table.places(np.arange(height)))
    return Segment(height, stretches, first, last, steps)


def _add(draft: Draft, column: pl.Series | None) -> Extent | None:
    return None if column is None else draft.add(encoding.encode(column))


def _as_floats(values: pl.Series) -> list[Floats] | None:
    """In as many arrays as it came in, if it holds floats or could be fitted as it is."""
    if values.dtype == pl.Float64:
        return [chunk.to_numpy() for chunk in values.get_chunks() if len(chunk)]
    typed = None if values.has_nulls() else cells.typed(values)
    return None if typed is None else [typed.numbers]


def _summary(arrays: list[Floats] | None) -> tuple[float, ...]:
    """A stretch's `total` and `last`, or nothing unless all are finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(sum(np.einsum("i->", array) for array in arrays or ()))
    return (total, float(arrays[-1][-1])) if arrays and np.isfinite(total) else ()


def check_total(part: Part) -> None:
    """Refuse a part whose last row sums the others. After an append, no fit would notice."""
    last = part.segments[-1]
    amounts = ("Float", "Int", "UInt", "Decimal")
    places = [p for p, stretch in enumerate(last.columns) if stretch.dtype.startswith(amounts)]
    if "max_rows" not in part.options:
        check_last_row(part.segments, places, f"{part.place_name} {last.last_place}")


def check_last_row(segments: list[Segment], places: list[int], where: str) -> None:
    """`totals.check` on those of these columns that have no gap, from the segments' own totals."""
    found = []
    for place in places:
        sums = [segment.columns[place].total for segment in segments]
        last = segments[-1].columns[place].last
        if last is not None and None not in sums:
            found.append(np.array([sum(filter(None, sums)) - last, last]))
    if len(found) > 1:
        totals.check_condensed(found, sum(segment.rows for segment in segments), lambda _: where)
