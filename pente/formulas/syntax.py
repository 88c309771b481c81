"""What a formula says, before it meets a table."""

import difflib
import math
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lark import Token, Tree

from pente.formulas import grammar
from pente.formulas.grammar import Node, span, unquoted
from pente.model.design import CALENDAR_STEPS, NUMBER_STEPS
from pente.model.refusals import Refusal
from pente.options import MAX_COLUMNS

MAX_DEPTH = 20
_FUNCTIONS = (*NUMBER_STEPS, *CALENDAR_STEPS, "C", "season")


@dataclass(frozen=True, slots=True)
class Variable:
    """A column inside its functions. It is a power, a category or a season, and just one."""

    where: slice = field(compare=False)
    column: str
    steps: tuple[str, ...] = ()
    power: int = 1
    is_category: bool = False
    season: tuple[float, int] | None = None  # the period, and how many harmonics
    baseline: str | None = field(default=None, compare=False)

    @property
    def is_number(self) -> bool:
        """Whether it is one number for each row, which a function or a power can take."""
        return self.power == 1 and not self.is_category and self.season is None


@dataclass(frozen=True, slots=True)
class Others:
    """The dot."""

    where: slice


@dataclass(frozen=True, slots=True)
class Operation:
    """Each operand is joined to those before it by its own one of + - * :"""

    where: slice
    operands: tuple[tuple[str, Expression], ...]


Expression = Variable | Others | Operation


@dataclass(frozen=True, slots=True)
class Formula:
    text: str
    target: Variable
    terms: Operation
    intercept: bool | None  # None unless it is written
    columns: tuple[str, ...]  # every name, from the target's on


@lru_cache(maxsize=64)
def parse(text: str) -> Formula:
    left, right = grammar.parse(text).children
    walk = _Walk(text)
    target = walk.expression(left, 0)
    is_plain = isinstance(target, Variable) and target.is_number
    if not (isinstance(target, Variable) and is_plain and target.steps in _TARGET_STEPS):
        functions = ", ".join(NUMBER_STEPS)
        raise walk.mistake(left, f"left of ~ stands one column, alone or in one of {functions}.")
    intercept, operands = None, []
    for sign, node in _signed(right):
        if _is(node, "NUMBER") and node in ("0", "1"):
            intercept = (node == "1") == (sign == "+")
        else:
            operands.append((sign, walk.expression(node, 0)))
    terms = Operation(span(right), tuple(operands))
    return Formula(text, target, terms, intercept, tuple(dict.fromkeys(walk.columns)))


_TARGET_STEPS = [(), *((step,) for step in NUMBER_STEPS)]


def _is(node: Node, kind: str) -> bool:
    return (node.type if isinstance(node, Token) else node.data) == kind


def _signed(node: Node) -> list[tuple[str, Node]]:
    """The operands of a sum."""
    assert isinstance(node, Tree)
    parts = node.children if _is(node.children[0], "SIGN") else ["+", *node.children]
    return list(zip(map(str, parts[::2]), parts[1::2], strict=True))  # type: ignore[arg-type]


class _Walk:
    """Turns the parser's tree into expressions, and notes the columns that it meets."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: list[str] = []
        self._outermost = slice(0)

    def mistake(self, node: Node, complaint: str) -> Refusal:
        return grammar.mistake(self.text, span(node), complaint)

    def expression(self, node: Node, depth: int) -> Expression:
        """`depth` counts the brackets round it."""
        if depth == 0:
            self._outermost = span(node)
        elif depth > MAX_DEPTH:
            complaint = f"this term nests brackets more than {MAX_DEPTH} deep."
            raise grammar.mistake(self.text, self._outermost, complaint)
        if isinstance(node, Token):
            return self._leaf(node)
        if node.data == "group":
            return self.expression(node.children[0], depth + 1)
        if node.data == "call":
            return self._call(node, depth + 1)
        if node.data == "power":
            base = self._number(node.children[0], depth, "a power")
            power = self._whole(node.children[1], "a power", MAX_COLUMNS)
            return replace(base, where=span(node), power=power)
        if node.data == "sum":
            operands = _signed(node)
        else:
            sign = "*" if node.data == "cross" else ":"
            operands = [(sign if n else "+", child) for n, child in enumerate(node.children)]
        found = tuple((sign, self.expression(child, depth)) for sign, child in operands)
        is_lone = len(found) == 1 and found[0][0] == "+"
        return found[0][1] if is_lone else Operation(span(node), found)

    def _leaf(self, token: Token) -> Expression:
        if token.type == "DOT":
            return Others(span(token))
        if token.type == "TEXT":
            raise self.mistake(token, "a column's name goes in backticks, not in quotes.")
        if token.type == "NUMBER":
            raise self.mistake(
                token,
                "the only numbers that are terms are 0 and 1, for the intercept, outside any "
                "bracket or product. If this names a column, put it in backticks.",
            )
        self.columns.append(str(token) if token.type == "NAME" else unquoted(token))
        return Variable(span(token), self.columns[-1])

    def _number(self, node: Node, depth: int, needed_by: str) -> Variable:
        found = self.expression(node, depth)
        if not (isinstance(found, Variable) and found.is_number):
            raise self.mistake(
                node, f"{needed_by} takes one column, or a function such as log of one."
            )
        return found

    def _call(self, call: Tree[Token], depth: int) -> Variable:
        name, first, *more = call.children
        if name not in _FUNCTIONS:
            raise self._unknown_function(name)
        if isinstance(first, Tree) and len(_signed(first)) > 1:
            advice = "For log(a + 1), write `log1p(a)`. " * (name == "log")
            complaint = (
                f"formulas have no arithmetic. {advice}Add other sums to the table as columns."
            )
            raise self.mistake(first, complaint)
        inner = replace(self._number(first, depth, str(name)), where=span(call))
        if name == "C" and len(more) <= 1:
            return replace(inner, is_category=True, baseline=self._level(more[0]) if more else None)
        if name == "season" and len(more) in (1, 2):
            harmonics = self._whole(more[1], "harmonics", MAX_COLUMNS // 2) if more[1:] else 1
            if not 0 < (period := self._amount(more[0])) < math.inf:
                raise self.mistake(more[0], "a period must be a number above 0.")
            return replace(inner, season=(period, harmonics))
        if more or name == "season":
            usage = {"C": 'C(a) or C(a, "York")', "season": "season(t, period, harmonics)"}
            raise self.mistake(call, f"write `{usage.get(str(name), f'{name}(a)')}`.")
        if name in CALENDAR_STEPS and inner.steps:
            raise self.mistake(call, f"{name} takes a column of dates, not a function of one.")
        return replace(inner, steps=(*inner.steps, str(name)))

    def _unknown_function(self, name: Node) -> Refusal:
        advice = f"The functions are {', '.join(_FUNCTIONS)}."
        spelt = str(name)[:80]
        usual = {"ln": "log", "factor": "C", "as.factor": "C", "c": "C"}.get(spelt)
        if self.text[span(name).stop] == " ":
            advice = f"An operator may be missing after it. {grammar.LOST_PLUS}"
        elif spelt in ("I", "poly"):
            advice = "Write powers as `x + x^2`, and a product as `a:b`."
        elif close := [usual] if usual else difflib.get_close_matches(spelt, _FUNCTIONS, n=1):
            advice = f"Did you mean {close[0]}?"
        return self.mistake(name, f"there is no such function. {advice}")

    def _amount(self, node: Node) -> float:
        """NaN unless it is a plain number."""
        try:
            return float(self.text[span(node)])
        except ValueError:
            return math.nan

    def _whole(self, node: Node, what: str, most: int) -> int:
        amount = self._amount(node)
        if not (amount.is_integer() and 1 <= amount <= most):
            raise self.mistake(node, f"{what} must be a whole number from 1 to {most}.")
        return int(amount)

    def _level(self, node: Node) -> str:
        assert isinstance(node, Tree)
        first = node.children[0]
        if len(node.children) == 1 and isinstance(first, Token) and first.type == "TEXT":
            return unquoted(first)
        if math.isfinite(self._amount(node)):
            return self.text[span(node)]
        raise self.mistake(node, 'a baseline goes in quotes, as in `C(a, "York")`.')
