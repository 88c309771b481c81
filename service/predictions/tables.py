"""Answer a table of points, from a file, from JSON or from a stored dataset."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import polars as pl
from flask import Response

from pente.client.prediction_options import LACKING_HEADER
from pente.media import RESULT_TYPES
from pente.model.jobs import Job
from pente.model.refusals import Refusal, check_limit, check_size
from pente.store.storage.backends import NoSuchFile
from pente.tables.table import Reading, Table
from service import context, downloads, items, table_files
from service.intake import bodies
from service.predictions.fitted_keys import FittedKeys
from service.predictions.points import DIVERGED
from service.predictions.stored_answers import StoredAnswer
from service.predictions.table_answers import Answerer
from service.predictions.table_rows import TableReader

_CHEAP_VALUES = 2**16  # a longer dataset takes as much memory as an upload, and so takes its slot


def answer_sent(job: Job, read: Callable[[Reading], Table], asked: dict[str, Any]) -> Response:
    reader = _reader(job, asked)
    answerer, table = _answerer(job, asked), read(reader.reading)
    rows = table.values.height
    check_limit(reader.settings, "max_predictions", rows, "rows (a stored dataset may have more)")
    check_size(reader.settings, values=rows * len(job.spec.features))
    answer = answerer.answer(reader.rows(table))
    response = _reply(lambda: iter([answer]), job, asked)
    response.headers[LACKING_HEADER] = answer["error"].count()
    return response


def answer_stored(job: Job, asked: dict[str, Any]) -> Response:
    source = context.source(context.own_dataset(asked["dataset"]))
    reader = _reader(job, source.options(asked))
    selection, answerer = source.open(reader.reading), _answerer(job, asked)
    with ExitStack() as stack:
        if selection.rows * len(selection.columns.used) > _CHEAP_VALUES:
            stack.enter_context(bodies.upload_slot())
        try:
            response = _reply(StoredAnswer.checked(selection, reader, answerer).pieces, job, asked)
        except NoSuchFile:
            context.own_dataset(asked["dataset"])  # which says so, if it was deleted meanwhile
            raise
        response.call_on_close(stack.pop_all().close)
    return response


def _reader(job: Job, asked: dict[str, Any]) -> TableReader:
    keys = FittedKeys(context.contents(job))
    return TableReader(job.spec, asked, context.shared().settings, keys)


def _answerer(job: Job, asked: dict[str, Any]) -> Answerer:
    contents, solution = context.contents(job), asked.get("solution") or "exact"
    if job.spec.kind == "fit" and not next(items.select(contents, {})).have(solution)[0]:
        raise Refusal(409, DIVERGED["detail"])
    return Answerer(contents, solution, bool(asked.get("influence")))


def _reply(
    make_pieces: Callable[[], Iterator[pl.DataFrame]], job: Job, asked: dict[str, Any]
) -> Response:
    form = asked.get("format", "json")

    def written() -> Iterator[bytes]:
        pieces = make_pieces()
        return table_files.WRITERS[form](pieces if form == "parquet" else map(_for_text, pieces))

    response = downloads.streamed(written, RESULT_TYPES[form])
    if form != "json":
        name = f"{job.id}-predictions.{form}"
        response.headers.add("Content-Disposition", "attachment", filename=name)
    return response


def _for_text(answer: pl.DataFrame) -> pl.DataFrame:
    """Spell the caller's columns as they would have: 7 and not 7.0, and times in ISO form."""

    def spelt(cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Float64 and ((cells == cells.floor()) & (cells.abs() < 2**53)).all():
            return cells.cast(pl.Int64)
        if cells.dtype == pl.Duration:
            return cells.dt.to_string("iso")
        return cells.dt.to_string("iso:strict") if cells.dtype == pl.Datetime else cells

    copied = answer.get_columns()[: answer.get_column_index("prediction")]
    return answer.with_columns(map(spelt, copied))
