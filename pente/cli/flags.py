"""Options as the command line spells them: in its flags, and in the server's messages."""

import math
import re
import shlex
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any

import click

from pente.client.prediction_options import PredictionOptions
from pente.options import (
    ColumnOptions,
    JobOptions,
    Option,
    Options,
    ReadingOptions,
    declared,
    option,
)


@dataclass(frozen=True)
class _HeaderOptions:
    """What the API takes in a header, and not in the query."""

    charset: str | None = option(None, "The text's encoding, if it is not UTF-8.")


FILE_OPTIONS = declared(ReadingOptions, _HeaderOptions)
FIT_OPTIONS = [*declared(ColumnOptions, Options, JobOptions), *FILE_OPTIONS]
PREDICT_OPTIONS = [*declared(PredictionOptions), *FILE_OPTIONS]
_BY_NAME = {entry.name: entry for entry in (*FIT_OPTIONS, *PREDICT_OPTIONS)}
_SHORT_FLAGS = {"formula": ["-f"]}

# A message's quoted text is the user's own, and is matched first so that it is passed over.
# A bare name is surely an option only if it is no English word, as `l2` and `skip_rows` are not.
_MENTION = re.compile(
    r"""
    "(?:\\.|[^"\\])*"
    | `(?:text/csv;\ )?(?P<ticked>\w+)(?:=(?P<value>"(?:\\.|[^"\\])*"|[^`]*))?`
    | (?P<verb>\b[Ss]et\ )(?P<set>\w+)\ to\ (?P<setting>\w+)
    | ^(?P<field>\w+)(?:/\d+)?(?=:\ )
    | (?<![\w/-])(?P<bare>[a-z]+[_\d]\w*)
    | (?P<header>\ in\ the\ Content-Type)
    """,
    re.VERBOSE,
)


def flags[Command: Callable[..., Any]](
    options: Iterable[Option], repeatable: Container[str] = ()
) -> Callable[[Command], Command]:
    """Give a command a flag for each option. Values are left for the server to judge."""

    def decorate(command: Command) -> Command:
        for entry in reversed(list(options)):
            settings: dict[str, Any] = {"default": None}
            spelling = _flag(entry)
            if entry.kinds == {bool}:
                spelling += f"/{_flag(entry, 'no-')}"
            else:
                settings |= _value_settings(entry)
                settings["multiple"] |= entry.name in repeatable
            add = click.option(
                *_SHORT_FLAGS.get(entry.name, ()),
                spelling,
                help=with_flags(entry.description),
                **settings,
            )
            command = add(command)
        return command

    return decorate


def _value_settings(entry: Option) -> dict[str, Any]:
    kind: Any = str
    placeholder = "COL" if entry.is_column else entry.placeholder
    if entry.kinds <= {int, float}:
        kind = float  # so that a whole number may be written 1e6
        placeholder = placeholder or ("INTEGER" if entry.kinds == {int} else "NUMBER")
    elif float in entry.kinds:
        kind = _number_or_word
        placeholder = "|".join(["NUMBER", *(entry.choices or [placeholder or "TEXT"])])
    elif entry.choices and all(map(str.isidentifier, entry.choices)):
        kind = click.Choice(entry.choices)
    return {"type": kind, "metavar": placeholder, "multiple": entry.is_list}


def _number_or_word(written: str) -> float | str:
    """A query's text is judged by the server, but JSON must say which it is."""
    try:
        return float(written) if math.isfinite(float(written)) else written
    except ValueError:
        return written


def _flag(entry: Option, prefix: str = "") -> str:
    name = prefix + entry.name.replace("_", "-")
    return f"-{name}" if len(name) == 1 else f"--{name}"


def with_flags(message: str) -> str:
    """The message with flags for the API's options: `header=false` becomes `--no-header`."""
    return _MENTION.sub(_reword, message)


def _reword(found: re.Match[str]) -> str:
    if found["header"]:
        return ""
    entry = _BY_NAME.get(found["ticked"] or found["set"] or found["field"] or found["bare"])
    if entry is None:
        return found[0]
    words = _typed(entry, found["setting"] or found["value"])
    if found["verb"]:
        return f"{'Use' if found['verb'].istitle() else 'use'} {words}"
    return f"`{words}`" if found["ticked"] else words


def _typed(entry: Option, value: str | None) -> str:
    """What one types in a shell to give an option this value."""
    if value is None:
        return _flag(entry)
    if entry.kinds == {bool}:
        return _flag(entry, "no-" if value == "false" else "")
    is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
    return f"{_flag(entry)} {value if is_quoted else shlex.quote(value)}"
