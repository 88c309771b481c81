"""What callers may send."""

from typing import Any

from marshmallow import ValidationError, fields
from marshmallow.validate import Length, Range

from pente.model.jobs import STATUSES
from pente.options import FIXED_STEP_METHODS, MAX_COLUMNS, METHODS, Options
from service.schemas.base import (
    MAX_TEXT,
    Array,
    BoundedList,
    Flag,
    Number,
    Query,
    Strict,
    WholeNumber,
    about,
    choice,
    text,
)

_DEFAULT = Options()
_POSITIVE = Range(0, min_inclusive=False)
_CELL = {"type": ["number", "null"]}
_POINT = {"type": ["number", "string"]}
_CURSOR = "The `next_cursor` of the page before."


def _value_or_row(cell: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [cell, {"type": "array", "items": cell}]}


def _names(description: str, **named: Any) -> BoundedList:
    name = fields.String(validate=Length(1, MAX_TEXT))
    return BoundedList(name, metadata=about(description), **named)


class OptionFields(Strict):
    method = choice(
        METHODS, "By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`."
    )
    learning_rate = Number(
        validate=_POSITIVE,
        allow_none=True,
        metadata=about("For fixed-step methods. By default chosen from the Hessian's spectrum."),
    )
    momentum = Number(
        validate=Range(0, 1, max_inclusive=False),
        allow_none=True,
        metadata=about("For the `momentum` method. By default chosen from the spectrum."),
    )
    standardize = Flag(
        metadata=about("Descend on centred, scaled features. True unless `learning_rate` is given.")
    )
    max_iterations = WholeNumber(
        validate=Range(0, 10**12),
        metadata=about(f"The most steps to take; {_DEFAULT.max_iterations:,} by default."),
    )
    tolerance = Number(
        validate=Range(0),
        allow_none=True,
        metadata=about("Stop at this gradient norm. By default the rule is free of scale."),
    )
    time_limit = Number(
        validate=_POSITIVE,
        metadata=about(f"Seconds of descent for each dataset; {_DEFAULT.time_limit:g} by default."),
    )
    initial_coefficients = BoundedList(
        Number(), allow_none=True, metadata=about("Where to start, in your units; else zeros.")
    )
    initial_intercept = Number(metadata=about("Where to start, in your units; else zero."))
    fit_intercept = Flag(metadata=about("False holds the intercept at 0."))
    l2 = Number(validate=Range(0), metadata=about("The ridge penalty; 0 by default."))
    degree = WholeNumber(
        validate=Range(1, MAX_COLUMNS), metadata=about("Fit powers 1 to this of each feature.")
    )
    missing = choice(("drop", "reject"), "What to do with a row that lacks a value; else `drop`.")
    confidence = Number(
        validate=Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about(f"The level of intervals; {_DEFAULT.confidence} by default."),
    )
    webhook_url = text("Gets the ended job as a Standard Webhooks event.", allow_none=True)
    label = text("Your own text, echoed in the job.", allow_none=True)


def options_from(values: dict[str, Any], features: int) -> Options:
    """Fill in the defaults, and refuse options that contradict each other or the data."""
    given = {name: values[name] for name in Options.__slots__ if values.get(name) is not None}
    if "learning_rate" in given:
        given = {"method": "gradient_descent", "standardize": False, **given}
    options = Options(**given)
    columns = features * options.degree
    errors = {}
    if options.learning_rate is not None and options.method not in FIXED_STEP_METHODS:
        errors["learning_rate"] = f"The method {options.method} chooses its own steps."
    if options.momentum is not None and options.method != "momentum":
        errors["momentum"] = f"Only the method momentum uses it, not {options.method}."
    if options.initial_intercept and not options.fit_intercept:
        errors["initial_intercept"] = "Must be 0 when fit_intercept is false."
    if options.initial_coefficients is not None and len(options.initial_coefficients) != columns:
        errors["initial_coefficients"] = f"Must have one value for each of {columns} coefficients."
    if errors:
        raise ValidationError({name: [message] for name, message in errors.items()})
    return options


class RowFields(Strict):
    x = Array(_value_or_row(_CELL), "A number, or a row of features, for each y.", required=True)
    y = Array(_CELL, "What is to be predicted. null marks a missing value.", required=True)
    weights = Array(_CELL, "One for each y. A row of weight 0 is absent.", allow_none=True)


class NamedFeatures(OptionFields):
    feature_names = _names("By default `x`, or `x1`, `x2` and so on.", allow_none=True)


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


class FitFileQuery(Query, OptionFields):
    x = _names("Feature columns; `*` is every other column. Optional if there is just one.")
    y = text("The column to predict. Required with a file.")
    weights = text("A column of weights.")
    delimiter = text("The character between cells, or `tab` or `space`. By default detected.")
    decimal = choice((".", ","), "The decimal mark. By default detected.")
    thousands = choice((",", ".", " ", "'", ""), "The mark between thousands. By default detected.")
    date_format = text("A strftime pattern such as `%d/%m/%Y`. By default detected.")
    skip_rows = WholeNumber(
        validate=Range(0, 10**9), metadata=about("Lines to pass over at the top.")
    )
    max_rows = WholeNumber(
        validate=Range(1, 10**12), metadata=about("How many rows of data the table has.")
    )
    sheet = text("A workbook's sheet, by name or by number from 1.")
    missing_values = BoundedList(
        fields.String(), metadata=about("More spellings of a missing value, beside `NA` and such.")
    )
    header = Flag(metadata=about("False if no row names the columns, which are then 1, 2, …"))


class BatchFileQuery(FitFileQuery):
    group_by = _names("The columns whose cells tell datasets apart. Required with a file.")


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


class PlotQuery(Query):
    compare = BoundedList(
        fields.String(), validate=Length(max=8), metadata=about("Other fits' IDs, to overlay.")
    )
    key = fields.String(metadata=about("Which item of a batch to draw."))


_POINTS = "Raw features: a value, or a row of them, for each point. Dates are in ISO form."


class PredictItem(Strict):
    key = fields.String(required=True)
    x = Array(_value_or_row(_POINT), _POINTS, required=True)


class PredictRequest(Strict):
    x = Array(_value_or_row(_POINT), _POINTS)
    items = Array(
        {"$ref": "#/components/schemas/PredictItem"}, "For a batch: its own `x` for each key."
    )
    solution = choice(("exact", "descent"), "Which fit predicts.", load_default="exact")


def position(cursor: str | None) -> int | None:
    """The number that a cursor stands for."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 16):
        raise ValidationError({"cursor": ["Must be the next_cursor of an earlier page."]})
    return int(cursor) if cursor else None
