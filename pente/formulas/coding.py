"""From terms to a design: which inputs they need, and which categories lose their baseline."""

import math
from dataclasses import replace
from itertools import product

from pente.formulas.expansion import Term, span_of, too_wide
from pente.formulas.syntax import Formula, Variable
from pente.model.design import Design, Factor, Input, Product, Wave


def draft(
    formula: Formula, terms: list[Term], target: Input, has_intercept: bool, limit: int
) -> Design:
    """The design, with no levels yet."""
    _check_width(formula, terms, limit)
    contrasts = _contrasts(terms, has_intercept)
    places: dict[Input, int] = {}

    def factors(variable: Variable, term: Term) -> list[Factor]:
        is_contrast = (term, variable) in contrasts
        return [
            Factor(places.setdefault(entry, len(places)), variable.power, is_contrast)
            for entry in _inputs(variable)
        ]

    products: list[Product] = []
    for term in terms:
        products += product(*(factors(variable, term) for variable in term))
        if len(places) > limit:
            raise too_wide(formula, span_of(term), limit)
    return Design(tuple(places), target, tuple(products))


def _check_width(formula: Formula, terms: list[Term], limit: int) -> None:
    """Until its levels are known, a category counts as one column."""
    columns = 0
    for term in terms:
        columns += math.prod(2 * variable.season[1] for variable in term if variable.season)
        if columns > limit:
            raise too_wide(formula, span_of(term), limit)


def _inputs(variable: Variable) -> list[Input]:
    plain = Input(variable.column, variable.steps)
    if variable.is_category:
        return [replace(plain, levels=(), baseline=variable.baseline)]
    if variable.season is None:
        return [plain]
    period, harmonics = variable.season
    waves = (Wave(name, period, n) for n in range(1, harmonics + 1) for name in ("sin", "cos"))
    return [replace(plain, wave=wave) for wave in waves]


def _contrasts(terms: list[Term], has_intercept: bool) -> set[tuple[Term, Variable]]:
    """Where a category leaves its baseline out, by R's rule.

    With shorter terms first, it does if the rest of its term is nothing, or lies within an earlier
    term. With no intercept, the first category of all keeps every level.
    """
    found, may_leave_out = set(), has_intercept
    earlier: list[frozenset[Variable]] = [frozenset()]
    for term in sorted(terms, key=len):
        whole = frozenset(term)
        for variable in (variable for variable in term if variable.is_category):
            if may_leave_out and any(map((whole - {variable}).issubset, earlier)):
                found.add((term, variable))
            may_leave_out = True
        earlier.append(whole)
    return found
