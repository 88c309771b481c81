"""What callers may send."""

from typing import Any

from marshmallow import ValidationError, fields
from marshmallow.validate import Length, Range

from pente.model.jobs import STATUSES
from pente.options import FIXED_STEP_METHODS, ColumnOptions, JobOptions, Options, ReadingOptions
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


def options_from(values: dict[str, Any]) -> Options:
    """Fill in the defaults, and refuse options that contradict each other."""
    given = {name: values[name] for name in Options.__slots__ if values.get(name) is not None}
    if "learning_rate" in given:
        given = {"method": "gradient_descent", "standardize": False, **given}
    if values.get("cluster") is not None:
        given.setdefault("standard_errors", "cluster")
    options = Options(**given)
    errors = {}
    if options.learning_rate is not None and options.method not in FIXED_STEP_METHODS:
        errors["learning_rate"] = f"The method {options.method} chooses its own steps."
    if options.momentum is not None and options.method != "momentum":
        errors["momentum"] = f"Only the method momentum uses it, not {options.method}."
    if options.initial_intercept and not options.fit_intercept:
        errors["initial_intercept"] = "Must be 0 when fit_intercept is false."
    if options.standard_errors == "cluster" and values.get("cluster") is None:
        errors["standard_errors"] = "Name the column of clusters, as `cluster`."
    if options.standard_errors != "cluster" and values.get("cluster") is not None:
        errors["cluster"] = "Only `standard_errors=cluster` uses it."
    if options.hac_lags is not None and options.standard_errors != "hac":
        errors["hac_lags"] = "Only `standard_errors=hac` uses it."
    if errors:
        raise ValidationError({name: [message] for name, message in errors.items()})
    return options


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


class PageQuery(Query):
    key = fields.String()
    cursor = fields.String()


class ResultsQuery(Query):
    key = BoundedList(fields.String(), metadata=about("Only the items with these keys."))
    status = choice(STATUSES[2:], "Only items in this state.")
    usable = Flag(metadata=about("Only the items that are, or are not, usable."))
    cursor = text(_CURSOR)
    format = choice(("json", "jsonl", "csv", "parquet"), "`json` is paged.", load_default="json")
    limit = WholeNumber(
        validate=Range(1, 10_000), metadata=about("Items a page; 1,000 by default.")
    )


def position(cursor: str | None) -> int | None:
    """The number that a cursor stands for."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 16):
        raise ValidationError({"cursor": ["Must be the next_cursor of an earlier page."]})
    return int(cursor) if cursor else None
