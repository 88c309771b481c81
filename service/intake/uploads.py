"""A request's table as a new stored dataset, or as one more part of one."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from flask import request

from pente.media import PARQUET
from pente.model.stored import Dataset
from pente.store.shelf import Write
from pente.stored import columns, writing
from pente.tables import files, json_table
from pente.tables.table import Reading, Table
from service import context
from service.intake import bodies, retries
from service.schemas.datasets import AppendRequest, UploadRequest

_UPLOAD, _APPEND = UploadRequest(), AppendRequest()

# Is given how to read, and where to note the columns that cannot be used.
_Tables = Callable[[Reading, dict[int, str]], Iterable[Table]]


def store(query: dict[str, Any], target: Dataset | None) -> Dataset:
    """Append to the `target`, if there is one."""
    bodies.check_kind(query)
    key, target_id = retries.idempotency_key(), target.id if target else None
    if bodies.is_json():
        with bodies.received() as body:
            values = (_APPEND if target else _UPLOAD).check(bodies.parse_json(body))
            data = values.pop("data")
            write = Write(target_id, key, retries.digest(values, retries.checksum(body)))
            return _store(lambda how, _: [json_table.read(data, how)], values, write, target)
    with bodies.spooled("max_dataset_bytes", with_checksum=key is not None) as sent:
        tables = partial(files.pieces, sent.whole(), request.mimetype, bodies.charset())
        write = Write(target_id, key, retries.digest(query, sent.checksum))
        return _store(tables, query, write, target)


def _store(
    tables: _Tables, values: dict[str, Any], write: Write, target: Dataset | None
) -> Dataset:
    shelf, names = context.shelf(), target.names if target else None
    if repeated := shelf.earlier(write):
        return repeated
    if target:
        values = columns.as_before(shelf.parts(target, 1)[0]) | values
    choose = partial(columns.choose_all, names, is_typed=request.mimetype == PARQUET)
    reading = Reading.from_query(values, shelf.settings, list(filter(None, names or ())), choose)
    unreadable: dict[int, str] = {}
    with context.storage().draft() as draft:
        new = writing.write(draft, tables(reading, unreadable), reading, unreadable)
        if not target:
            return shelf.create(write, new, values.get("label"), values.get("ttl"))
        writing.check_total(new.part)
        return shelf.append(write, new)
