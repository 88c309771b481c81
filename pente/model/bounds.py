"""Bounds on coefficients, from text such as `price <= 0`."""

import math
import re
from collections.abc import Sequence

from pente.model.refusals import invalid, quoted

_BOUND = re.compile(r"\s*(?P<name>.*\S)\s*(?P<relation><=|>=|==|≤|≥)\s*(?P<limit>\S+)\s*", re.S)
_NAMES_LISTED = 40


def limits(bounds: Sequence[str], names: Sequence[str], fit_intercept: bool) -> list[list[float]]:
    """The lowest and the highest value of each coefficient, and then of the intercept."""
    found = [[-math.inf, math.inf] for _ in range(len(names) + 1)]
    places = {"intercept": len(names)} if fit_intercept else {}
    places |= {name: place for place, name in enumerate(names)}
    for number, bound in enumerate(bounds):
        name, relation, limit = _parse(bound, f"/bounds/{number}")
        for place in _places(name, places, len(names), f"/bounds/{number}"):
            lowest, highest = found[place]
            lowest = lowest if relation in ("<=", "≤") else max(lowest, limit)
            highest = highest if relation in (">=", "≥") else min(highest, limit)
            if lowest > highest:
                raise invalid(
                    f"/bounds/{number}",
                    f"The bounds contradict each other: {quoted([*names, 'intercept'][place])} "
                    f"would have to be at least {lowest:g} and at most {highest:g}.",
                )
            found[place] = [lowest, highest]
    return found


def _parse(bound: str, pointer: str) -> tuple[str, str, float]:
    match = _BOUND.fullmatch(bound)
    try:
        if match and math.isfinite(limit := float(match["limit"])):
            return match["name"], match["relation"], limit
    except ValueError:
        pass
    raise invalid(
        pointer,
        f"{quoted(bound)} is not a bound. Write a coefficient's name or *, then <=, >= or ==, "
        'then a finite number, as in "price <= 0".',
    )


def _places(name: str, places: dict[str, int], slopes: int, pointer: str) -> Sequence[int]:
    if name == "*":
        return range(slopes)
    for spelling in (name, name.replace("`", "")):
        if spelling in places:
            return [places[spelling]]
    alike = [place for known, place in places.items() if known.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike
    listing = ", ".join(map(quoted, list(places)[:_NAMES_LISTED]))
    more = f" and {len(places) - _NAMES_LISTED} more" * (len(places) > _NAMES_LISTED)
    raise invalid(pointer, f"There is no coefficient {quoted(name)}. There are: {listing}{more}.")
