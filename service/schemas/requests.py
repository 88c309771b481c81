"""What callers may send."""

from typing import Any

from marshmallow import ValidationError, fields
from marshmallow.validate import Length, Range

from pente.media import RESULT_TYPES
from pente.model.jobs import FINAL_STATUSES, STATUSES
from pente.options import ColumnOptions, JobOptions, Options, ReadingOptions
from service.schemas.base import (
    MAX_TEXT,
    Array,
    BoundedList,
    Flag,
    Query,
    Strict,
    WholeNumber,
    about,
    choice,
    text,
)
from service.schemas.options import fields_of

_CELL = {"type": ["number", "null"]}
_CURSOR = "The `next_cursor` of the page before."


def _value_or_row(cell: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [cell, {"type": "array", "items": cell}]}


class OptionFields(Strict):
    class Meta:
        include = fields_of(Options, JobOptions)


class RowFields(Strict):
    x = Array(_value_or_row(_CELL), "A number, or a row of features, for each y.", required=True)
    y = Array(_CELL, "What is to be predicted. null marks a missing value.", required=True)
    weights = Array(_CELL, "One for each y. A row of weight 0 is absent.", allow_none=True)


class NamedFeatures(OptionFields):
    feature_names = BoundedList(
        fields.String(validate=Length(1, MAX_TEXT)),
        allow_none=True,
        metadata=about("By default `x`, or `x1`, `x2` and so on."),
    )


class FitRequest(RowFields, NamedFeatures):
    pass


class Dataset(RowFields):
    key = fields.String(metadata=about("Unique in the batch. By default its position."))


class BatchRequest(NamedFeatures):
    datasets = Array(
        {"$ref": "#/components/schemas/Dataset"},
        "One dataset's trouble fails that item alone.",
        required=True,
    )


_FILE_FIELDS = fields_of(ColumnOptions, ReadingOptions, nullable=False)
_GROUP_BY = _FILE_FIELDS.pop("group_by")


class FitFileQuery(Query, OptionFields):
    class Meta:
        include = _FILE_FIELDS


class BatchFileQuery(FitFileQuery):
    group_by = _GROUP_BY


DATA = fields.Raw(
    metadata=about(
        "A table: an object of columns, or a list of records. A cell is a number, a boolean, "
        "text, an ISO date or null.",
        type=["object", "array"],
    )
)
# The reading options that concern cells, and so any table. The rest concern a file's layout.
CELL_FIELDS = {
    name: field
    for name, field in fields_of(ReadingOptions).items()
    if name in ("decimal", "thousands", "date_format", "missing_values", "max_rows")
}
_TABLE_FIELDS = fields_of(ColumnOptions) | CELL_FIELDS
_TABLE_GROUP_BY = _TABLE_FIELDS.pop("group_by")


class TableFitRequest(OptionFields):
    class Meta:
        include = _TABLE_FIELDS

    data = DATA
    dataset = text("The ID of a stored dataset, in place of `data`.")


class TableBatchRequest(TableFitRequest):
    group_by = _TABLE_GROUP_BY


class JobsQuery(Query):
    status = choice(STATUSES, "Only jobs in this state.")
    limit = WholeNumber(validate=Range(1, 1000), load_default=50)
    cursor = text(_CURSOR)


class ResultsQuery(Query):
    key = BoundedList(fields.String(), metadata=about("Only the items with these keys."))
    status = choice(FINAL_STATUSES, "Only items in this state.")
    usable = Flag(metadata=about("Only the items that are, or are not, usable."))
    cursor = text(_CURSOR)
    format = choice(tuple(RESULT_TYPES), "`json` is paged.", load_default="json")
    limit = WholeNumber(
        validate=Range(1, 10_000), metadata=about("Items a page; 1,000 by default.")
    )


def position(cursor: str | None) -> int | None:
    """The number that a cursor stands for."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 16):
        raise ValidationError({"cursor": ["Must be the next_cursor of an earlier page."]})
    return int(cursor) if cursor else None
