"""Which of a table's columns a fit uses, and for what: by its formula, or by `x` and `y`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from pente.formulas import coding, expansion, grammar, syntax
from pente.formulas.syntax import Formula
from pente.intake import levels
from pente.model.design import Design, Input, polynomial
from pente.model.jobs import Spec
from pente.model.refusals import check_size, invalid, quoted
from pente.settings import Settings
from pente.tables.table import Columns, Header, Reading

_ROLES = ("weights", "cluster", "holdout")


@dataclass(frozen=True, slots=True, kw_only=True)
class FitColumns(Columns):
    """Names are spelt as the table has them."""

    draft: Design  # with no levels yet
    roles: dict[str, str]  # the column for each of weights, cluster and holdout that has one


def reading_for_fit(values: dict[str, Any], settings: Settings) -> Reading:
    """`values` are a request's checked fields."""
    values = {name: value for name, value in values.items() if value is not None}
    if "formula" in values:
        named = list(syntax.parse(values["formula"]).columns)
    elif "y" in values:
        named = [values["y"], *(name for name in values.get("x", ()) if name != "*")]
    else:
        raise invalid("/y", "Name the column to predict, as `y`, or give a `formula`.")
    named += [*_named_roles(values).values(), *values.get("group_by", ())]
    return Reading.from_query(values, settings, named, partial(_choose, values, settings))


def has_intercept(values: dict[str, Any]) -> bool:
    """As the formula says, or else as `fit_intercept` does."""
    asked, formula = values.get("fit_intercept"), values.get("formula")
    written = None if formula is None else syntax.parse(formula).intercept
    if None not in (asked, written) and asked != written:
        raise invalid("/fit_intercept", "The formula says otherwise. Leave `fit_intercept` out.")
    return False not in (asked, written)


def columns_of(spec: Spec, header: Header) -> Columns:
    """The columns of a job that has chosen them already."""
    return _columns(header, spec.design, roles_of(spec), spec.group_by, spec.formula is not None)


def roles_of(spec: Spec) -> dict[str, str]:
    holdout = spec.options.holdout
    return _named_roles({"weights": spec.weights, "cluster": spec.cluster, "holdout": holdout})


def row_inputs(design: Design, roles: dict[str, str]) -> list[tuple[Input, str]]:
    """What a row holds until it is screened, each with its part in the fit."""
    more = [(Input(n, levels=() if role == "cluster" else None), role) for role, n in roles.items()]
    return [*((entry, "x") for entry in design.inputs), (design.target, "y"), *more]


def _named_roles(values: dict[str, Any]) -> dict[str, str]:
    return {role: values[role] for role in _ROLES if isinstance(values.get(role), str)}


def _choose(values: dict[str, Any], settings: Settings, header: Header) -> FitColumns:
    def spelling(parameter: str, name: str) -> str:
        return header.names[header.find(parameter, name)]

    formula = syntax.parse(values["formula"]) if "formula" in values else None
    target = spelling("formula", formula.target.column) if formula else spelling("y", values["y"])
    roles = {role: spelling(role, name) for role, name in _named_roles(values).items()}
    group_by = [spelling("group_by", name) for name in values.get("group_by", ())]

    def others(in_use: Iterable[str]) -> list[str]:
        taken = {header.find("x", name) for name in (target, *roles.values(), *group_by, *in_use)}
        return [header.names[place] for place in header.others(taken)]

    if formula:
        spell = partial(spelling, "formula")
        rest = others(map(spell, expansion.columns_in_use(formula.terms)))
        design = _by_formula(formula, spell, rest, has_intercept(values), settings)
    else:
        features = _features(values.get("x"), target, partial(spelling, "x"), others)
        check_size(settings, columns=len(features) * values.get("degree", 1))
        design = polynomial(tuple(features), target, values.get("degree", 1))
    if "missing_values" in values:
        design = replace(design, gaps=tuple(values["missing_values"]))
    return _columns(header, design, roles, group_by, formula is not None)


def _features(
    asked: list[str] | None,
    target: str,
    spelling: Callable[[str], str],
    others: Callable[[Iterable[str]], list[str]],
) -> list[str]:
    listed = {name: spelling(name) for name in asked or () if name != "*"}
    rest = others(listed.values())
    if asked is None and len(rest) > 1:
        listing = ", ".join(map(quoted, rest[:40]))
        raise invalid("/x", f"Name the features as `x`, or take all with `x=*`: {listing}.")
    features = [n for name in asked or ["*"] for n in (rest if name == "*" else [listed[name]])]
    if not features:
        raise invalid("/x", "The table has no other column to use as x.")
    if target in features or len(set(map(spelling, features))) < len(features):
        raise invalid("/x", "A column can be a feature only once, and not if it is y.")
    return features


def _by_formula(
    formula: Formula,
    spelling: Callable[[str], str],
    others: list[str],
    intercept: bool,
    settings: Settings,
) -> Design:
    target = Input(spelling(formula.target.column), formula.target.steps)
    terms = expansion.expand(formula, spelling, others, settings.max_columns)
    for variable in (variable for term in terms for variable in term):
        if variable.column == target.column:
            raise grammar.mistake(formula.text, variable.where, "a column cannot predict itself.")
    if not terms and not (intercept and formula.intercept):
        complaint = "this leaves no terms. To fit the mean alone, write `~ 1`."
        raise grammar.mistake(formula.text, formula.terms.where, complaint)
    design = coding.draft(formula, terms, target, intercept, settings.max_columns)
    return replace(design, inputs=tuple(map(_with_baseline_spelt, design.inputs)))


def _with_baseline_spelt(entry: Input) -> Input:
    if entry.baseline is None:
        return entry
    return replace(entry, baseline=levels.spelt(pl.Series([entry.baseline]))[0])


def _columns(
    header: Header, design: Design, roles: dict[str, str], group_by: list[str], has_formula: bool
) -> FitColumns:
    keys = list(dict.fromkeys(header.find("group_by", name) for name in group_by))
    numeric: dict[int, str] = {}
    text = dict.fromkeys(keys, "group_by")
    for entry, role in row_inputs(design, roles):
        parameter = parameter_for(role, has_formula)
        wanted = text if entry.is_text else numeric
        wanted.setdefault(header.find(parameter, entry.column), parameter)
    return FitColumns(
        header.names, list(numeric), list(text), text | numeric, keys, draft=design, roles=roles
    )


def parameter_for(role: str, has_formula: bool) -> str:
    """The parameter that a refusal points to."""
    return "formula" if has_formula and role in ("x", "y") else role
