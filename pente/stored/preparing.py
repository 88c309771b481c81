"""Make a job's datasets from stored rows, by the cheapest way that gives the same."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from pente.intake import choosing, rows, survey
from pente.intake.screening import Unscreened, sift
from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.model.layout import Floats, Integers
from pente.model.stored import Run
from pente.model.terms import MAX_LEVELS
from pente.store.storage import rows as stored_rows
from pente.store.storage.files import Draft
from pente.stored.regrouping import Sorter
from pente.stored.source import Selection, Source
from pente.stored.tally import Tally
from pente.tables import groups, totals
from pente.tables.table import Reading, Table, side_by_side

Prepared = tuple[Spec, Datasets]


def select(source: Source, draft: Spec) -> Selection:
    """The columns of a job's draft."""
    choose = partial(choosing.columns_of, draft)
    return source.open(Reading.from_query(draft.reading, source.storage.settings, (), choose))


def is_long(chosen: Selection, draft: Spec) -> bool:
    """Whether there are too many values to convert in memory."""
    width = max(len(chosen.columns.used), draft.inputs)
    return chosen.rows * width > chosen.reading.settings.memory_values


def converted(chosen: Selection, draft: Spec) -> AbstractContextManager[Prepared]:
    """In memory if the rows are few and written alike, and otherwise `in_pieces`."""
    spans, *others = chosen.batches(chosen.reading.settings.memory_values)
    if others or is_long(chosen, draft):
        return in_pieces(chosen, draft)
    return nullcontext(rows.prepare(chosen.table(spans), chosen.reading, draft))


@contextmanager
def in_pieces(
    chosen: Selection, draft: Spec, pause: Callable[[], None] = lambda: None
) -> Iterator[Prepared]:
    """The rows go to a new file, which a job must come to hold within the block.

    `pause` is called between steps, each of which takes a moment.
    """
    storage, settings = chosen.source.storage, chosen.reading.settings
    found = _survey_levels(chosen, draft, pause)
    spec = survey.settle(draft, found, settings)
    tally, runs = Tally(spec, settings), list[Run]()
    is_in_order = spec.kind == "fit" and not isinstance(spec.options.holdout, str)
    with storage.draft() as file:
        with storage.scratch_file() as waiting, storage.scratch_file() as ordered:
            sorter = Sorter(storage, waiting, ordered)
            for sent in _converted(chosen, spec):
                found |= survey.Survey(dict(sent.kinds))
                slots, columns = _screened(sent, spec, tally)
                if tally.has_fault and spec.kind == "fit":
                    break
                if is_in_order:
                    runs += _write(file, columns, pause)
                else:
                    sorter.add(slots, columns)
                pause()
            datasets = tally.datasets()
            if not is_in_order:
                is_kept = np.repeat(np.diff(datasets.offsets) > 0, 2)
                runs = _write(file, list(sorter.sorted(tally.slots, is_kept, pause)), pause)
        file.sync()
        spec = survey.settle(draft, found, settings)
        place_name = chosen.source.parts[0].place_name
        yield replace(spec, place_name=place_name), replace(datasets, runs=runs)


def _survey_levels(chosen: Selection, draft: Spec, pause: Callable[[], None]) -> survey.Survey:
    found = survey.Survey()
    for table in chosen.pieces() if any(e.is_category for e in draft.design.inputs) else ():
        found |= survey.take(rows.convert(table, chosen.reading, draft), draft)
        if sum(map(len, found.levels.values())) > MAX_LEVELS:
            break  # to be refused
        pause()
    return found


def _converted(chosen: Selection, spec: Spec) -> Iterator[Unscreened]:
    """Each piece, with its rows in the order of its own groups."""
    reading, rows_so_far = chosen.reading, 0
    above: list[Floats] = []
    for table in chosen.pieces():
        sent = rows.convert(table, reading, spec, _groups(table, reading))
        rows_so_far += table.values.height
        if reading.max_rows is None and rows_so_far == chosen.rows:
            totals.check(sent.amounts, table, above, rows_so_far)
        above = totals.condensed(above, sent.amounts)
        yield sent


def _groups(table: Table, reading: Reading) -> groups.Groups | None:
    if not table.columns.group_by:
        return None
    keys = side_by_side(map(table.text_at, table.columns.group_by))
    return groups.find(keys, rows.LONGEST_KEY, reading.settings)


def _screened(sent: Unscreened, spec: Spec, tally: Tally) -> tuple[Integers, list[Floats]]:
    """The slots of a piece's rows that are kept, and their inputs followed by their places."""
    assert sent.places is not None
    sifted = sift(sent, spec)
    keep = slice(None) if sifted.keep is None else np.flatnonzero(sifted.keep)
    numbers = tally.add(sent.keys, sent.offsets, sifted)[keep]
    columns = [column[keep] for column in sent.columns]
    is_held_out = columns.pop() if isinstance(spec.options.holdout, str) else None
    if sent.clusters is not None and len(numbers):
        columns[-1] = tally.cluster_codes(numbers, columns[-1], sent.clusters)
    return tally.keep(numbers, is_held_out), [*columns, sent.places[keep].astype(float)]


def _write(file: Draft, columns: list[Floats], pause: Callable[[], None]) -> list[Run]:
    runs = []
    for run in stored_rows.write(file, columns[:-1], columns[-1]):
        runs.append(run)
        pause()
    return runs
