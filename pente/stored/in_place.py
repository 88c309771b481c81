"""Fit stored rows where they lie, if no cell needs converting, dropping or moving."""

from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from pente.intake import rows, survey
from pente.intake.screening import judge
from pente.model.datasets import Datasets
from pente.model.design import Input
from pente.model.jobs import Spec
from pente.model.layout import Integers
from pente.store.storage.rows import Rows
from pente.stored import encoding, writing
from pente.stored.source import Selection, Span
from pente.tables import groups
from pente.tables.cells import may_be_compact_dates
from pente.tables.groups import Groups
from pente.tables.table import Header, as_text, side_by_side
from pente.tables.views import TELLING_CELLS


def prepare(chosen: Selection, draft: Spec) -> tuple[Spec, Datasets] | None:
    places = _input_places(chosen, draft)
    if places is None or not all(_is_clean(chosen, span, places) for span in chosen.spans):
        return None
    kinds = _kinds_if_unchanged(chosen, places, draft)
    if kinds is None or (draft.weighted and not _are_positive(chosen, places[-1])):
        return None
    found = _groups(chosen) if draft.group_by else Groups(["0"], np.array([0, chosen.rows]), None)
    if found is None:
        return None
    place_name, last = chosen.source.parts[0].place_name, chosen.spans[-1]
    if chosen.reading.max_rows is None:
        where = last.first_place + last.segment.last_place - last.segment.first_place
        segments = [span.segment for span in chosen.spans]
        writing.check_last_row(segments, chosen.columns.numeric, f"{place_name} {where}")
    lengths, runs = np.diff(found.offsets), [span.run(places) for span in chosen.spans]
    if judge(lengths, lengths, None, {}, draft):
        return None
    spec = survey.settle(draft, survey.Survey(kinds), chosen.reading.settings)
    dropped = np.zeros_like(lengths)
    datasets = Datasets([], found.offsets, found.keys, dropped, runs=runs, is_borrowed=True)
    return replace(spec, place_name=place_name), datasets


def _input_places(chosen: Selection, spec: Spec) -> list[int] | None:
    """The column of each input, if every input is a column as it stands."""
    inputs, header = (*spec.design.inputs, spec.design.target), Header(chosen.columns.names)
    is_made = any(entry != Input(entry.column) for entry in inputs)
    if is_made or spec.cluster or isinstance(spec.options.holdout, str):
        return None
    names = [entry.column for entry in inputs] + ([spec.weights] if spec.weights else [])
    return None if chosen.reading.missing_values else [header.find("x", name) for name in names]


def _is_clean(chosen: Selection, span: Span, places: list[int]) -> bool:
    stretches, first = span.segment.columns, chosen.spans[0]
    above = first.segment.columns
    return (
        all(stretches[p].total is not None and stretches[p].dtype == above[p].dtype for p in places)
        and not any(stretches[p].text and chosen.is_reread(span, p) for p in places)
        and span.part.options.get("date_format") == first.part.options.get("date_format")
        and span.rows == span.segment.rows
    )


def _kinds_if_unchanged(chosen: Selection, places: list[int], draft: Spec) -> dict[str, str] | None:
    """The first rows show each column's kind, and whether its numbers stand for dates."""
    head = replace(chosen.spans[0], rows=min(chosen.spans[0].rows, TELLING_CELLS))
    stored = Rows(chosen.source.storage, [head.run(places)]).between(0, head.rows)
    are_floats = all(head.segment.columns[place].dtype == "Float64" for place in places)
    if are_floats and not may_be_compact_dates(stored):
        return {}
    values_only = replace(chosen, columns=replace(chosen.columns, text=[], group_by=[]))
    sent = rows.convert(values_only.table([head]), chosen.reading, draft)
    return dict(sent.kinds) if np.array_equal(sent.columns, stored) else None


def _are_positive(chosen: Selection, place: int) -> bool:
    each = (Rows(chosen.source.storage, [span.run([place])]) for span in chosen.spans)
    return all(weights.between(0, weights.runs[0].rows).min() > 0 for weights in each)


def _groups(chosen: Selection) -> Groups | None:
    """The groups, if each one's rows are together. They are found among runs, not among rows."""
    settings, above = chosen.reading.settings, 0
    keys: list[pl.DataFrame] = []
    starts: list[Integers] = []
    for span in chosen.spans:
        found = _key_runs(chosen, span)
        if found is None or (not keys and found[0].n_unique() < found[0].height):
            return None
        keys.append(found[0])
        starts.append(above + found[1])
        above += span.rows
        if sum(map(len, starts)) > settings.max_datasets + len(starts):
            return None
    among_runs = groups.find(pl.concat(keys), rows.LONGEST_KEY, settings)
    if among_runs.order is not None:
        return None
    return Groups(among_runs.keys, np.concatenate([*starts, [above]])[among_runs.offsets], None)


def _key_runs(chosen: Selection, span: Span) -> tuple[pl.DataFrame, Integers] | None:
    """The cells of each run of rows that have one key, and where each run starts."""
    stretches = [span.segment.columns[place] for place in chosen.columns.group_by]
    extents = [extent for stretch in stretches if (extent := stretch.text or stretch.cells)]
    if len(extents) < len(stretches):
        return None
    runs = list(map(encoding.decode_runs, chosen.source.storage.read(span.part.file, extents)))
    starts = reduce(np.union1d, (own for _, own in runs))
    cells = (
        as_text(cells if len(runs) == 1 else cells[own.searchsorted(starts, "right") - 1])
        for cells, own in runs
    )
    return side_by_side(cells), starts
