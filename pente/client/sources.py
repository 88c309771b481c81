"""A whole table as a request's body: a path, a stored dataset, a frame, or plain `data`."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pente.client import files, whole_frames
from pente.client.bodies import Body, Document, with_lists
from pente.client.encoding import decimal_mark, encode, table_cell
from pente.errors import PenteError
from pente.media import PARQUET

_DATASET_ID = re.compile(r"ds_[0-9a-f]{32}")


def dataset_id(table: Any) -> str | None:
    """The ID, if this is a stored dataset or its ID."""
    found = table.get("id") if isinstance(table, Mapping) else table
    return found if isinstance(found, str) and _DATASET_ID.fullmatch(found) else None


@contextmanager
def body_of(
    table: Any, options: Document, on_progress: files.OnProgress | None = None
) -> Iterator[Body]:
    """A file has the options in its query, and JSON beside the table."""
    if options.get("missing_values") == []:  # which keeps NA as a level. A query has no empty list.
        options = options | {"missing_values": [""]}
    options = {name: value for name, value in options.items() if not _is_unset(value)}
    charset = options.pop("charset", None)
    if stored := dataset_id(table):
        yield _json({"dataset": stored}, options)
    elif isinstance(table, str | os.PathLike):
        media_type, is_zipped = files.kind_of(Path(table), charset)
        with files.opened(Path(table), on_progress) as content:
            yield Body(content, media_type, options, is_zipped)
    elif (kind := whole_frames.kind_of(table)) is None:
        yield _json({"data": _plain(table)}, options)
    elif whole_frames.has_parquet(kind):
        file = whole_frames.to_parquet(table, decimal_mark(options))
        yield Body(files.FileContent(file, on_progress), PARQUET, options)
    else:
        yield _json({"data": _plain(whole_frames.columns(table))}, options)


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def _json(table: Document, options: Document) -> Body:
    return Body(encode(table | with_lists(options)))


def _plain(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {str(name): whole_frames.plain_cells(column) for name, column in data.items()}
    if isinstance(data, list) and all(isinstance(record, Mapping) for record in data):
        return [{str(name): table_cell(cell) for name, cell in row.items()} for row in data]
    raise PenteError(
        "A table is a frame of pandas, Polars or Arrow, a path, a stored dataset, a dict of "
        f"columns or a list of records, and not a {type(data).__name__}."
    )
