"""Forms made from the one table of options: their fields, and what was typed in them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from werkzeug.datastructures import MultiDict

from pente.client.comparisons import VARIED
from pente.client.prediction_options import PredictionOptions
from pente.model.refusals import Refusal
from pente.options import ColumnOptions, JobOptions, Option, Options, ReadingOptions, declared
from service.schemas.requests import CELL_FIELDS

Typed = dict[str, list[str]]  # by option, a text for each of its values

# A choice that is left open. It is not blank, since that is one of the choices of `thousands`.
UNCHOSEN = "default"
# Stands for the empty text among `missing_values`, where a blank line counts for nothing.
EMPTY_TEXT = '""'
_TITLES = {
    "y": "Column to predict (y)",
    "x": "Features (x)",
    "group_by": "One fit for each (group by)",
    "l1": "Lasso (l1)",
    "l2": "Ridge (l2)",
    "hac_lags": "HAC lags",
    "ttl": "Keep for (ttl)",
    "webhook_url": "Webhook URL",
}
_HINTS = {
    "y": "",
    "x": "The columns to predict it from.",
    "group_by": "Optional. Rows that agree in these columns get a fit of their own.",
    "formula": "Optional, in place of y and the features: `log(units) ~ log(price) + C(store)`.",
    "learning_rate": "Optional. Give several, such as `0.01 0.05 0.2`, to compare them.",
    "method": "Optional. Tick several to compare them.",
    "label": "Optional. A name to find the job by.",
    "missing_values": "More spellings of a missing value. In a category they replace `NA`, so "
    f"give {EMPTY_TEXT} alone to make that a level.",
}
_CHARSET = Option(
    "charset",
    frozenset({str}),
    is_list=False,
    is_nullable=True,
    description="The text's encoding, if not UTF-8.",
)


def _for_a_fit(entry: Option) -> Option:
    hint = _HINTS.get(entry.name, entry.description)
    return replace(entry, description=hint, is_list=entry.is_list or entry.name in VARIED)


FIT_FIELDS = {
    entry.name: _for_a_fit(entry)
    for entry in declared(ColumnOptions, Options, JobOptions, ReadingOptions)
    if entry.name in CELL_FIELDS or entry not in declared(ReadingOptions)
}
FILE_FIELDS = [*declared(ReadingOptions), _CHARSET]
PREDICTION_FIELDS = [entry for entry in declared(PredictionOptions) if entry.name != "keep"]

_SECTIONS: dict[str, Iterable[str]] = {
    "": ("y", "x", "formula", "group_by", "learning_rate", "method", "label"),
    "The descent": (
        *("standardize", "momentum", "max_iterations", "tolerance", "time_limit"),
        *("initial_coefficients", "initial_intercept"),
    ),
    "Penalties, bounds and outliers": (
        *("l1", "l2", "folds", "penalty_units", "bounds", "objective", "huber_threshold"),
    ),
    "How cells are read": CELL_FIELDS,
    "Keeping and webhook": ("ttl", "webhook_url"),
}


def sections() -> dict[str, list[Option]]:
    """A fit's fields under their headings. An option with no place above goes with the model."""
    placed = {name for names in _SECTIONS.values() for name in names}
    rest = {"": (), "Model, weights and statistics": [n for n in FIT_FIELDS if n not in placed]}
    return {
        heading: [FIT_FIELDS[name] for name in names]
        for heading, names in (rest | _SECTIONS).items()
    }


def caption(entry: Option) -> str:
    return _TITLES.get(entry.name) or entry.name.replace("_", " ").capitalize()


def choices(entry: Option, columns: list[str] | None) -> dict[str, str] | None:
    """Each value to choose among, with its words. None if the value is typed."""
    if entry.kinds == {bool}:
        return {"true": "true", "false": "false"}
    if entry.kinds != {str}:
        return None
    if entry.is_column:
        return None if columns is None else {name: name for name in columns}
    words = {"": "none", " ": "space"}
    return {value: words.get(value, value.replace("_", " ")) for value in entry.choices} or None


def ticked_first(offered: dict[str, str], ticked: list[str]) -> dict[str, str]:
    """A browser sends boxes in the page's order, and the order of features and of keys matters."""
    return {value: offered[value] for value in ticked if value in offered} | offered


def read(form: MultiDict[str, str]) -> Typed:
    """The fields of a fit that were filled in."""
    typed = {}
    for name, entry in FIT_FIELDS.items():
        texts = form.getlist(name)
        if choices(entry, []) is not None:
            texts = [text for text in texts if text != ("" if entry.is_column else UNCHOSEN)]
        else:
            if entry.is_list:
                gap = r"[\s,;]+" if entry.kinds == {float} else r"[\r\n]+"
                texts = re.split(gap, "\n".join(texts))
            texts = [text.strip() for text in texts if text.strip()]
        if texts:
            typed[name] = texts
    return typed


def written(values: dict[str, Any]) -> Typed:
    """What one would type to give these values."""

    def spelt(value: Any) -> str:
        return value if isinstance(value, str) else str(value).lower().removesuffix(".0")

    typed = {
        name: list(map(spelt, value if isinstance(value, list | tuple) else [value]))
        for name, value in values.items()
        if value is not None
    }
    if "missing_values" in typed and not any(map(str.strip, typed["missing_values"])):
        typed["missing_values"] = [EMPTY_TEXT]
    return typed


def meant(typed: Typed) -> Typed:
    """What was typed, as a query would have it."""
    gaps = ["" if text == EMPTY_TEXT else text for text in typed.get("missing_values", ())]
    return typed | {"missing_values": gaps} if gaps else typed


def refusals(problem: Refusal) -> dict[str, str]:
    """What to say beside each field. What no field can mend is under the empty name."""
    found: dict[str, str] = {}
    for error in problem.errors or ():
        name = f"{error['pointer']}/".split("/")[1]
        found.setdefault(name if name in FIT_FIELDS else "", error["detail"])
    return found or {"": problem.detail}
