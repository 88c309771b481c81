"""What Pente answers. These schemas only describe: `pente.results.documents` writes the replies."""

from typing import Any

from marshmallow import Schema, fields

from pente.model import figures
from pente.model.jobs import FINAL_STATUSES, STATUSES
from pente.model.records import STOP_REASONS
from pente.options import METHODS, PENALTY_UNITS, STANDARD_ERRORS, Options
from pente.results.advice import WARNING_CODES
from service.schemas.base import about, choice
from service.schemas.options import fields_of


def _field(kind: Any, *inner: Any, doc: str = "", null: bool = False) -> Any:
    return kind(*inner, required=True, allow_none=null, metadata=about(doc) if doc else {})


def _figure(doc: str = "") -> Any:
    """A number, or null where it is undefined or not finite."""
    return _field(fields.Float, doc=doc, null=True)


def _figures(doc: str = "", null: bool = False) -> Any:
    return _field(fields.List, fields.Float(allow_none=True), doc=doc, null=null)


def _list_of(schema: type[Schema]) -> Any:
    return _field(fields.List, fields.Nested(schema))


def _section(name: str) -> Any:
    """A base schema with a field for each figure that is declared to stand in this section."""
    kinds = {bool: fields.Boolean, int: fields.Integer, float: fields.Float}
    return Schema.from_dict(
        {
            shown_as: _field(
                kinds[figure.kind], doc=figure.shown.description, null=figure.kind is float
            )
            for shown_as, figure in figures.in_section(name).items()
        }
    )


class FieldError(Schema):
    pointer = _field(fields.String, doc="A JSON Pointer to the field, or to the parameter's name.")
    detail = _field(fields.String)


class Problem(Schema):
    type = _field(fields.String)
    title = _field(fields.String)
    status = _field(fields.Integer)
    detail = _field(fields.String)
    errors = fields.List(fields.Nested(FieldError), metadata=about("The first 20 bad fields."))


class Failure(Schema):
    code = _field(fields.String)
    detail = _field(fields.String)


class Descent(_section(figures.DESCENT)):  # type: ignore[misc]
    method = choice(METHODS, "The method that ran.", required=True)
    standardize = _field(fields.Boolean)


class Exact(_section(figures.EXACT)):  # type: ignore[misc]
    coefficients = _figures()
    intercept = _figure()
    undetermined = _field(
        fields.List,
        fields.String(),
        doc="The coefficients, and `intercept`, that differ between equally good solutions.",
        null=True,
    )


class Comparison(_section(figures.COMPARISON)):  # type: ignore[misc]
    pass


class Holdout(_section(figures.HOLDOUT)):  # type: ignore[misc]
    pass


class Penalty(_section(figures.PENALTY)):  # type: ignore[misc]
    units = choice(PENALTY_UNITS, "As `penalty_units` has them.", required=True)


class CoefficientTest(Schema):
    standard_error = _figure()
    t = _figure()
    p_value = _figure()
    lower = _figure()
    upper = _figure()
    vif = _figure("The variance inflation factor.")


class Statistics(_section(figures.STATISTICS)):  # type: ignore[misc]
    standard_errors = choice(STANDARD_ERRORS, "How they were estimated.", required=True)
    confidence = _field(fields.Float)
    coefficients = _list_of(CoefficientTest)
    intercept = _field(fields.Nested, CoefficientTest)


class FitWarning(Schema):
    code = choice(WARNING_CODES, "What happened.", required=True)
    message = _field(fields.String)


class Features(Schema):
    feature_names = _field(fields.List, fields.String(), doc="One for each coefficient.")
    units = _field(fields.Dict, fields.String(), fields.String(), doc="For columns of dates.")


class FitResult(Features, _section(figures.RESULT)):  # type: ignore[misc]
    baselines = _field(
        fields.Dict, fields.String(), fields.String(), doc="The level each category is against."
    )
    coefficients = _figures("Where the descent stopped; null if it diverged.", null=True)
    intercept = _figure()
    stop_reason = choice(STOP_REASONS, "Why the descent ended.", required=True)
    penalty = _field(fields.Nested, Penalty)
    at_bounds = _field(fields.List, fields.String(), doc="The coefficients that rest on a bound.")
    descent = _field(fields.Nested, Descent)
    exact = _field(fields.Nested, Exact)
    comparison = _field(fields.Nested, Comparison)
    statistics = _field(fields.Nested, Statistics, doc="These describe the exact solution.")
    holdout = _field(fields.Nested, Holdout, doc="null unless rows were held out.", null=True)
    warnings = _list_of(FitWarning)


class Counts(Schema):
    total = _field(fields.Integer)
    succeeded = _field(fields.Integer)
    failed = _field(fields.Integer)


class BatchResult(Counts, Features):
    usable = _field(fields.Integer)
    stop_reasons = _field(fields.Dict, fields.String(), fields.Integer())


class FitProgress(Schema):
    fraction = _field(fields.Float)
    iterations = _field(fields.Integer)
    loss = _figure()
    gradient_norm = _figure()


class BatchProgress(Counts):
    fraction = _field(fields.Float)


class OptionsInUse(Schema.from_dict(fields_of(Options))):  # type: ignore[misc]
    pass


class Webhook(Schema):
    status = _field(
        fields.String,
        doc="`pending`, `delivered` or `dropped`; null if the release that sent it kept no record.",
        null=True,
    )
    attempts = _field(fields.Integer)


class JobFields(Schema):
    id = _field(fields.String)
    status = choice(STATUSES, "The last three never change.", required=True)
    label = _field(fields.String, null=True)
    created_at = _field(fields.DateTime)
    started_at = _field(fields.DateTime, null=True)
    finished_at = _field(fields.DateTime, null=True)
    expires_at = _field(fields.DateTime, doc="Set when the job ends, unless `ttl` is 0.", null=True)
    ttl = _field(fields.Integer, doc="Seconds for which it is kept; 0 is until it is deleted.")
    dataset = _field(fields.String, doc="The stored dataset that it fits.", null=True)
    formula = _field(fields.String, doc="As it was sent.", null=True)
    options = _field(fields.Nested, OptionsInUse, doc="With the defaults filled in.")
    webhook = _field(fields.Nested, Webhook, doc="null without a `webhook_url`.", null=True)
    error = _field(fields.Nested, Failure, null=True)


class FitJob(JobFields):
    kind = choice(("fit",), "One dataset.", required=True)
    progress = _field(fields.Nested, FitProgress)
    result = _field(fields.Nested, FitResult, null=True)


class BatchJob(JobFields):
    kind = choice(("batch",), "Many datasets.", required=True)
    progress = _field(fields.Nested, BatchProgress)
    result = _field(fields.Nested, BatchResult, null=True)


class Page(Schema):
    next_cursor = _field(fields.String, doc="null on the last page.", null=True)


class JobPage(Page):
    items = _field(
        fields.List, fields.Raw(metadata={"allOf": [{"$ref": "#/components/schemas/Job"}]})
    )


class Item(Schema):
    key = _field(fields.String)
    status = choice(FINAL_STATUSES, "`canceled` if the batch was, before this item.", required=True)
    result = _field(fields.Nested, FitResult, null=True)
    error = _field(fields.Nested, Failure, null=True)


class ItemPage(Page):
    items = _list_of(Item)


class Iterate(Schema):
    iteration = _field(fields.Integer)
    loss = _figure()
    gradient_norm = _figure()
    coefficients = _figures()
    intercept = _figure()


class History(Schema):
    items = _list_of(Iterate)


class PathPoint(Schema):
    penalty = _figure()
    error = _figure("The mean over the folds of the held-out mean squared error.")
    error_se = _figure("That mean's standard error.")
    coefficients = _figures("Fitted to all the rows.")
    intercept = _figure()


class PenaltyPath(Schema):
    items = _list_of(PathPoint)


class Predictions(Schema):
    predictions = _figures(null=True)
    confidence_intervals = _field(fields.List, _figures(), doc="For the mean.", null=True)
    prediction_intervals = _field(fields.List, _figures(), doc="For one new y.", null=True)
    extrapolated = _field(
        fields.List, fields.Boolean(), doc="A feature is outside its fitted range.", null=True
    )
    errors = _field(
        fields.List,
        fields.String(allow_none=True),
        doc="For each point, null or why it has no prediction: `undetermined`.",
        null=True,
    )


class ItemPredictions(Predictions):
    key = _field(fields.String)
    error = _field(fields.Nested, Failure, null=True)


class BatchPredictions(Schema):
    items = _list_of(ItemPredictions)


class Health(Schema):
    status = _field(fields.String)
