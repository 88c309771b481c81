"""Multiply a formula out over a table's columns, into a list of terms."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pente.formulas import grammar
from pente.formulas.syntax import Expression, Formula, Operation, Others, Variable
from pente.model.refusals import Refusal

Term = tuple[Variable, ...]  # a product, in the order written
_Terms = dict[frozenset[Variable], Term]

_MOST_FACTORS = 32
_MOST_WORK = 50_000  # terms made along the way, though they be repeats or later removed


def columns_in_use(expression: Expression) -> Iterator[str]:
    """The names in terms that are added. One that is only taken away stays part of the dot."""
    if isinstance(expression, Variable):
        yield expression.column
    elif isinstance(expression, Operation):
        for sign, operand in expression.operands:
            if sign != "-":
                yield from columns_in_use(operand)


def expand(
    formula: Formula, spelling: Callable[[str], str], others: list[str], limit: int
) -> list[Term]:
    """`spelling` gives a name as the table has it, and `others` is what the dot stands for."""
    expansion = _Expansion(formula, spelling, others, limit)
    terms = expansion.of(formula.terms).values()
    return [tuple(expansion.with_baseline.get(v, v) for v in term) for term in terms]


def too_wide(formula: Formula, where: slice, limit: int) -> Refusal:
    place = grammar.place_of(formula.text, where)
    return Refusal(413, f"{place}: this expands past {limit:,} columns (PENTE_MAX_COLUMNS).")


def span_of(term: Term) -> slice:
    return slice(min(v.where.start for v in term), max(v.where.stop for v in term))


class _Expansion:
    def __init__(
        self, formula: Formula, spelling: Callable[[str], str], others: list[str], limit: int
    ) -> None:
        self.formula, self.spelling, self.others, self.limit = formula, spelling, others, limit
        self.work = -len(others)
        self.dots = 0  # how many have been met
        # A baseline that is named once holds wherever its category comes.
        self.with_baseline: dict[Variable, Variable] = {}

    def of(self, expression: Expression) -> _Terms:
        where = expression.where
        if isinstance(expression, Variable):
            return self._distinct([(self._variable(expression),)])
        if isinstance(expression, Others):
            self.dots += 1
            return self._distinct((Variable(where, name),) for name in self.others)
        terms: _Terms = {}
        dots_outside = self.dots
        for sign, operand in expression.operands:
            more = self.of(operand)
            if sign == "-":
                self._remove(terms, more, operand, has_dot=self.dots > dots_outside)
            else:
                products = {} if sign == "+" else self._products(terms, more, where)
                if sign == ":":
                    terms, more = {}, {}
                for key, term in (*more.items(), *products.items()):
                    terms.setdefault(key, term)
            self.work += len(more)
            if self.work > _MOST_WORK:
                raise too_wide(self.formula, where, self.limit)
        return terms

    def _variable(self, written: Variable) -> Variable:
        variable = replace(written, column=self.spelling(written.column))
        level = variable.baseline
        if (
            level is not None
            and self.with_baseline.setdefault(variable, variable).baseline != level
        ):
            complaint = "a category has just one baseline."
            raise grammar.mistake(self.formula.text, variable.where, complaint)
        return variable

    def _distinct(self, terms: Iterable[Term]) -> _Terms:
        found: _Terms = {}
        for term in terms:
            found.setdefault(frozenset(term), term)
        return found

    def _remove(self, terms: _Terms, unwanted: _Terms, operand: Expression, has_dot: bool) -> None:
        removed = [terms.pop(key) for key in unwanted if key in terms]
        # A dot among these terms may have left a column out already, as it does the weights.
        is_column = isinstance(operand, Variable) and operand.is_number and not operand.steps
        if not removed and not (has_dot and is_column):
            complaint = "a minus takes a term away, and this is not one. It does not subtract."
            raise grammar.mistake(self.formula.text, operand.where, complaint)

    def _products(self, left: _Terms, right: _Terms, where: slice) -> _Terms:
        if len(left) * len(right) > self.limit:
            raise too_wide(self.formula, where, self.limit)
        self.work += len(left) * len(right)
        return self._distinct(
            self._product(first, second, where)
            for first in left.values()
            for second in right.values()
        )

    def _product(self, first: Term, second: Term, where: slice) -> Term:
        """A category times itself is itself. Of a number, R says so too, and arithmetic not."""
        bases = {replace(v, power=1) for v in first if not v.is_category}
        if any(replace(variable, power=1) in bases for variable in second):
            complaint = "this multiplies a column by itself. Write a power, such as `x^2`."
            raise grammar.mistake(self.formula.text, where, complaint)
        term = tuple(dict.fromkeys(first + second))
        if len(term) > _MOST_FACTORS:
            complaint = f"a product may have at most {_MOST_FACTORS} factors."
            raise grammar.mistake(self.formula.text, where, complaint)
        return term
