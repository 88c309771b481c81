"""A Lua script for each of the store's operations, cut from the `.lua` files.

Redis runs a script's definitions anew at every call, so each has only those that it uses.
"""

import hashlib
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

# Each part uses only those before it.
_PARTS = (
    "base",
    "turns",
    "shards",
    "labels",
    "files",
    "samples",
    "datasets",
    "state",
    "admission",
    "catalog",
    "condition",
    "queue",
    "sharing",
    "preparing",
    "sweep",
    "webhooks",
)
# They run on a full Redis: each operation frees work, or checks for room itself. They are not a
# library of functions, because a full Redis refuses to load one of those.
_OPENING = "#!lua flags=allow-oom\n"
_COMMENT = re.compile(r"(^| +)-- .*", re.MULTILINE)
_START = re.compile(r"^(?=local |function )", re.MULTILINE)
_DEFINED = re.compile(r"(?:local function |local |function )([\w., ]+)")
_NAME = re.compile(r"\w+")


class Script(NamedTuple):
    source: str
    digest: str


def _scripts() -> Iterator[tuple[str, Script]]:
    whole = "".join(files(__package__).joinpath(f"{part}.lua").read_text() for part in _PARTS)
    above: list[tuple[set[str], set[str], str]] = []
    for definition in _START.split(_COMMENT.sub("", whole)):
        if not (found := _DEFINED.match(definition)):
            continue
        needed, kept = set(_NAME.findall(definition)), [definition]
        if not found[1].startswith("operations."):
            above.append((set(_NAME.findall(found[1])), needed, definition))
            continue
        for defines, uses, earlier in reversed(above):
            if defines & needed:
                needed, kept = needed | uses, [earlier, *kept]
        source = f"{_OPENING}{''.join(kept)}return {found[1]}(unpack(ARGV, 3))\n"
        digest = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
        yield found[1].removeprefix("operations."), Script(source, digest)


SCRIPTS = dict(_scripts())
