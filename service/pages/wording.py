"""What the pages say of a job, in words that need no docs."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

from pente.model.design import Input
from pente.model.jobs import Spec
from pente.model.refusals import quoted
from pente.options import Options
from pente.results.documents import Document
from pente.text import number, printable

# Quoted text is the caller's own, and is matched first so that it is passed over.
_CODE = re.compile(r'"(?:\\.|[^"\\])*"|`([^`]+)`|\b([a-z]+(?:_[a-z]+)+)\b')
_TROUBLES = {
    "not_converged": "the descent did not reach the exact fit",
    "unresolved": "rows differ too much in size",
    "outlier": "a row is wildly out of scale",
    "rank_deficient": "no single best fit",
    "no_degrees_of_freedom": "too few rows for standard errors",
    "zero_scale": "Huber's scale is 0",
    "ill_conditioned": "badly conditioned",
    "autocorrelated_residuals": "neighbouring residuals are alike",
}


def prose(message: str) -> Markup:
    """A message of the API's, with its names set as code."""
    message, pieces, end = printable(message), [], 0
    for found in _CODE.finditer(message):
        if code := found[1] or found[2]:
            pieces += [escape(message[end : found.start()]), Markup("<code>%s</code>") % code]
            end = found.end()
    return Markup("").join([*pieces, message[end:]])


def name(thing: Document) -> str:
    """A job's or a dataset's label, or else something to click on."""
    label = printable(thing["label"] or "").strip()
    return label or f"{thing.get('kind', 'dataset').capitalize()} {thing['id'][:8]}"


def moment(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")


def rough(value: float | None) -> str:
    """Four digits, with no exponent below ten million."""
    return number(value and float(f"{value:.4g}"), 7)


def badge(job: Document) -> tuple[str, str]:
    """A style and a word. A job that succeeded is green only if all of it is usable."""
    if job["status"] != "succeeded":
        return job["status"], job["status"]
    usable, total = job["result"]["usable"], job["result"].get("total", 1)
    if usable == total:
        return "usable", "usable"
    return "unusable", "partly usable" if usable else "not usable"


def troubles(result: Document) -> str:
    return "; ".join(_trouble(warning["code"], result) for warning in result["warnings"])


def _trouble(code: str, result: Document) -> str:
    if code == "not_converged" and result["comparison"]["agrees"]:
        return "the descent stopped early, but agrees with the exact fit"
    if code == "no_degrees_of_freedom" and result["statistics"]["degrees_of_freedom"]:
        return "one cluster, so no standard errors"
    return _TROUBLES.get(code) or code.replace("_", " ")


def coefficient_units(spec: Spec) -> dict[str, str]:
    """The unit of each coefficient that multiplies a date or a duration."""
    timed = {n for n, e in enumerate(spec.design.inputs) if e == Input(e.column)}
    timed = {source for source in timed if spec.design.inputs[source].column in spec.units}
    units = {}
    for column, parts in zip(spec.column_names, spec.terms.columns, strict=True):
        if power := sum(part.power for part in parts if part.source in timed):
            units[column] = "per day" if power == 1 else f"per day^{power}"
    return units


def notes(spec: Spec, result: Document | None = None) -> list[str]:
    """What one must know to read the figures. A batch's own page has no `result`."""
    options, said = spec.options, []
    if spec.weighted:
        by = f" by {quoted(spec.weights)}" if spec.weights else ""
        said.append(f"Rows are weighted{by}, so the fit keeps closer to the heavier ones.")
    said += _notes_of_objective(options, result)
    if not options.fit_intercept:
        said.append("The intercept is held at 0, and R² is measured about 0.")
    if spec.design.target.steps:
        said.append(
            f"Coefficients, R², residuals and plots are on the scale of {quoted(spec.target)}. "
            "Predictions and held-out errors are in the units of "
            f"{quoted(spec.design.target.column)}."
        )
    said += [f"{quoted(column)} counts {unit}." for column, unit in spec.units.items()]
    for category, level in (result["baselines"] if result else {}).items():
        said.append(
            f"Each level of {quoted(category)} is measured against the baseline {quoted(level)}."
        )
    if options.holdout is not None:
        said.append("Held-out rows are neither fitted nor plotted: they only test the fit.")
    if spec.is_robust and not (options.l1 or options.l2 or (result and result["at_bounds"])):
        said.append(f"Standard errors are {_kind_of_errors(spec)}.")
    return said


def _notes_of_objective(options: Options, result: Document | None) -> Iterator[str]:
    for option, kind, effect in (
        ("l1", "lasso", "and may set some to 0"),
        ("l2", "ridge", "so the fit is flatter than its points"),
    ):
        if (size := getattr(options, option)) == "auto":
            chosen = (
                f"= {number(result['penalty'][option])}, chosen" if result else "chosen for each"
            )
            size = f"{chosen} by {options.folds}-fold cross-validation"
        elif size:
            size = f"= {number(size)}"
        if size:
            yield f"A {kind} penalty (`{option}` {size}) pulls coefficients towards 0, {effect}."
    if options.l1 or options.l2:
        by_spread = " The penalty is on each coefficient times its feature's standard deviation."
        yield (
            "The loss includes the penalty, and there are no standard errors."
            + by_spread * (options.penalty_units == "sd")
        )
    if options.bounds:
        resting = " One that rests on its bound leaves the fit with no standard errors."
        yield (
            f"The coefficients are kept within bounds: {', '.join(map(quoted, options.bounds))}."
            + resting * (result is None or bool(result["at_bounds"]))
        )
    if options.objective == "huber":
        yield (
            f"Huber's objective lets rows more than {number(options.huber_threshold)} scales from "
            "the fit pull less, so the fit passes them by. The loss is Huber's, but R² is still of "
            "the squared errors."
        )


def _kind_of_errors(spec: Spec) -> str:
    kind = spec.options.standard_errors
    if kind == "cluster":
        return f"clustered by {quoted(spec.cluster)}"
    if kind == "hac":
        return "Newey-West's, which allow for neighbouring rows being alike"
    return f"robust to unequal variances ({kind.upper()})"
