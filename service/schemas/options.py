"""The schemas' fields for the options that `pente.options` declares."""

from typing import Any

from marshmallow import ValidationError, fields
from marshmallow.validate import Length, OneOf, Range

from pente.model.refusals import quoted
from pente.options import Option, declared
from service.schemas.base import MAX_TEXT, BoundedList, Flag, Number, WholeNumber, about

Field = fields.Field[Any]


class NumberOrText(Number):
    """A number within its range, or text: one of `words`, if there are any."""

    def __init__(self, number: Number, words: tuple[str, ...], **named: Any) -> None:
        super().__init__(**named)
        self._number, self._words = number, words
        self._text = fields.String(validate=Length(1, MAX_TEXT))
        self.metadata = {**self.metadata, "type": ["number", "string"]}

    def _deserialize(self, value: Any, *_arguments: Any, **_named: Any) -> Any:
        if not isinstance(value, str):
            return self._number.deserialize(value)
        if self._words and value not in self._words:
            words = " or ".join(self._words)
            raise ValidationError(f"Must be a number or {words}, not {quoted(value)}.")
        return self._text.deserialize(value)


class Names(BoundedList):
    """Columns' names. One alone needs no list."""

    def _deserialize(self, value: Any, *arguments: Any, **named: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return super()._deserialize(names, *arguments, **named)


def fields_of(*groups: type, nullable: bool = True) -> dict[str, Field]:
    """A field for each option of these dataclasses. A query has no null, so is not `nullable`."""
    return {option.name: _field(option, nullable) for option in declared(*groups)}


def _field(option: Option, nullable: bool) -> Field:
    named: dict[str, Any] = {
        "allow_none": nullable and option.is_nullable,
        "metadata": about(option.description),
    }
    if not option.is_list:
        return _single(option, **named)
    return (Names if option.is_column else BoundedList)(_single(option), **named)


def _single(option: Option, **named: Any) -> Field:
    if option.kinds == {bool}:
        return Flag(**named)
    if option.kinds == {int}:
        return WholeNumber(validate=_range(option), **named)
    if option.kinds == {float}:
        return Number(validate=_range(option), **named)
    if option.kinds == {float, str}:
        return NumberOrText(Number(validate=_range(option)), option.choices, **named)
    if option.kinds == {str}:
        length = Length(1 if option.is_column else None, option.longest or MAX_TEXT)
        return fields.String(validate=OneOf(option.choices) if option.choices else length, **named)
    raise TypeError(f"The option {option.name} has a type that no field reads.")


def _range(option: Option) -> Range | None:
    low = option.at_least if option.above is None else option.above
    high = option.at_most if option.below is None else option.below
    if low is None and high is None:
        return None
    return Range(low, high, min_inclusive=option.above is None, max_inclusive=option.below is None)
