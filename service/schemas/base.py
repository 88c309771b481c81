"""Strict fields, and the loading of a query string by the schemas that load JSON."""

import difflib
import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, missing, validate
from werkzeug.datastructures import MultiDict

from pente.model.refusals import invalid, quoted

MAX_TEXT = 1000  # characters
_MAX_ITEMS = 1000
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Number(fields.Float):
    def _deserialize(self, value: Any, *_arguments: Any, **_named: Any) -> float:
        if type(value) not in (int, float) or value - value != 0:
            raise ValidationError(f"Must be a finite number, not {_quoted_number(value)}.")
        return float(value)


class WholeNumber(fields.Integer):
    def _deserialize(self, value: Any, *_arguments: Any, **_named: Any) -> int:
        if type(value) not in (int, float) or value % 1 != 0:
            raise ValidationError(f"Must be a whole number, not {_quoted_number(value)}.")
        return int(value)


class Flag(fields.Boolean):
    def _deserialize(self, value: Any, *_arguments: Any, **_named: Any) -> bool:
        if not isinstance(value, bool):
            raise ValidationError(f"Must be true or false, not {quoted(value)}.")
        return value


class BoundedList(fields.List):  # type: ignore[type-arg]
    """A list of options. Its length is checked first, as each item costs a microsecond."""

    def _deserialize(self, value: Any, *arguments: Any, **named: Any) -> Any:
        if isinstance(value, list) and len(value) > _MAX_ITEMS:
            raise ValidationError(f"Must hold at most {_MAX_ITEMS} items.")
        return super()._deserialize(value, *arguments, **named)


class Array(fields.Raw):
    """A list that `intake.arrays` checks, far faster than a field for each value could."""

    def __init__(self, items: dict[str, Any], description: str, **named: Any) -> None:
        metadata = {"type": "array", "items": items, "description": description}
        super().__init__(metadata=metadata, **named)

    def _deserialize(self, value: Any, *_arguments: Any, **_named: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValidationError(f"Must be a list, not {quoted(value)}.")
        return value


def _quoted_number(value: Any) -> str:
    """JSON has no way to write an infinity or a NaN, which a query can."""
    return quoted(str(value) if isinstance(value, float) and not math.isfinite(value) else value)


def about(description: str, **more: Any) -> dict[str, Any]:
    return {"description": description, **more}


def text(description: str, **named: Any) -> fields.String:
    length = validate.Length(max=MAX_TEXT)
    return fields.String(validate=length, metadata=about(description), **named)


def choice(values: tuple[str, ...], description: str, **named: Any) -> fields.String:
    return fields.String(validate=validate.OneOf(values), metadata=about(description), **named)


def unknown_name(name: str, known: Any, noun: str = "field") -> str:
    close = difflib.get_close_matches(name[:80].lower(), known, n=1)
    return f"Unknown {noun}." + (f" Did you mean {close[0]}?" if close else "")


class Strict(Schema):
    """Refuses names that it does not know, and suggests the one that was meant."""

    noun: ClassVar[str] = "field"

    def check(self, values: Any) -> dict[str, Any]:
        if not isinstance(values, Mapping):
            raise ValidationError(f"The body must be a JSON object, not {quoted(values)}.")
        known = self.load_fields
        if unknown := list(islice((name for name in values if name not in known), 20)):
            raise ValidationError(
                {name: [unknown_name(name, known, self.noun)] for name in unknown}
            )
        return _narrowed(type(self), frozenset(values)).load(values)

    def check_item(self, item: Any, name: str, number: int) -> None:
        """Check one item of the list called `name`, which a refusal's pointer then goes through."""
        if not isinstance(item, Mapping):
            raise invalid(f"/{name}/{number}", f"Each of {name} is an object, not {quoted(item)}.")
        try:
            self.check(item)
        except ValidationError as error:
            raise ValidationError({name: {number: error.messages}}) from None


@lru_cache(maxsize=256)
def _narrowed(schema: type[Strict], given: frozenset[str]) -> Strict:
    """The schema without the options that were left out, each of which costs time to pass over."""
    needed = (n for n, f in schema().fields.items() if f.required or f.load_default is not missing)
    return schema(only=given.union(needed))


class Query(Strict):
    """A query string. With no fields, it refuses any parameter."""

    noun = "parameter"

    def check(self, values: MultiDict[str, str]) -> dict[str, Any]:
        typed: dict[str, Any] = {}
        for name, texts in values.lists():
            field = self.load_fields.get(name)
            if isinstance(field, fields.List):
                typed[name] = [_typed(field.inner, item) for item in texts]
            elif len(texts) > 1:
                raise ValidationError({name: ["Must be given only once."]})
            else:
                typed[name] = _typed(field, texts[0])
        return super().check(typed) if typed else dict(self._defaults)

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return super().check({})


def _typed(field: Any, written: str) -> Any:
    """What JSON would hold for this text. Text that will not convert is left for the field."""
    if isinstance(field, Flag):
        return _TRUTH.get(written.lower(), written)
    try:
        return float(written) if isinstance(field, Number | WholeNumber) else written
    except ValueError:
        return written
