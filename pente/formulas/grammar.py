"""A formula's grammar, and what to say of text that does not follow it."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from pente.model.refusals import Refusal, invalid, quoted

# A bare name has no spaces and no ASCII punctuation but `_` and `.`, and starts with no digit.
_NOT_IN_NAME = r"\s\x00-,\-\/:-@\[-^`{-\x7f"
_GRAMMAR = rf"""
    formula: sum "~" sum
    sum: SIGN? cross (SIGN cross)*
    ?cross: product ("*" product)*
    ?product: power (":" power)*
    ?power: atom ("^" NUMBER)?
    ?atom: NAME | QUOTED_NAME | NUMBER | DOT | TEXT | call | group
    group: "(" sum ")"
    call: NAME "(" sum ("," sum)* ")"

    SIGN: "+" | "-"
    DOT: "."
    NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    NAME: /[^{_NOT_IN_NAME}0-9.][^{_NOT_IN_NAME}]*/
    QUOTED_NAME: /`([^`]|``)+`/
    TEXT: /"([^"]|"")*"|'([^']|'')*'/
    %ignore /\s+/
"""
_OPERANDS = ("NAME", "QUOTED_NAME", "NUMBER", "DOT", "LPAR")
_BACKTICKS = "Put backticks round a name that has spaces or signs, or starts with a digit."
LOST_PLUS = "If a + stood there, the URL made a space of it: write it as %2B."

Node = Tree[Token] | Token


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic", propagate_positions=True)


def parse(text: str) -> Tree[Token]:
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        raise _explain(text, error) from None


def span(node: Node) -> slice:
    ends = node if isinstance(node, Token) else node.meta
    return slice(ends.start_pos, ends.end_pos)


def unquoted(token: Token) -> str:
    """A quoted name or text. Its own mark is written twice inside it."""
    return token[1:-1].replace(token[0] * 2, token[0])


def mistake(text: str, where: slice, complaint: str) -> Refusal:
    return invalid("/formula", f"{place_of(text, where)}: {complaint}")


def place_of(text: str, where: slice) -> str:
    shown = f" ({quoted(text[where])})" if text[where] else ", its end"
    return f"In the formula at character {where.start + 1}{shown}"


def _explain(text: str, error: UnexpectedInput) -> Refusal:
    if not isinstance(error, UnexpectedToken):
        at = error.pos_in_stream or 0
        complaint = f"formulas have no such sign. {_BACKTICKS}"
        if text[at] in "`'\"":
            complaint = "this quote is never closed."
        elif text[at] == "=":
            complaint = 'formulas have no =. Write `y ~ a + b`, or `C(a, "York")`.'
        return mistake(text, slice(at, at + 1), complaint)
    token = error.token
    if token.type == "$END":
        return mistake(text, slice(len(text), None), _what_is_lacking(text, error.expected))
    where = span(token)
    before = text[: where.start]
    if before.rstrip().endswith("^"):
        complaint = "a power must be a whole number above 0."
    elif token.type in _OPERANDS:
        lost = f" {LOST_PLUS}" * before.endswith(" ")
        complaint = f"an operator such as + is missing before this.{lost} {_BACKTICKS}"
    elif token == "*" and before.endswith("*"):
        complaint = "write a power with ^, as in `x^2`."
    elif "NAME" in error.expected and not re.search(r"[\w`)]\s*$", before):
        complaint = "a column or a term is missing before this."
    else:
        complaint = "this cannot stand here."
    return mistake(text, where, complaint)


def _what_is_lacking(text: str, expected: set[str]) -> str:
    if "~" not in text:
        return "there is no ~. Write what to predict, then ~, then the terms: `y ~ a + b`."
    if "NUMBER" in expected:
        return "a term or a number is missing."
    return "a bracket is never closed."
