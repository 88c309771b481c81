"""Runs side by side, in the words that `/compare` and `pente compare` share."""

from typing import Any

from pente.options import FIXED_STEP_METHODS
from pente.text import number

MAX_RUNS = 9
VARIED = ("learning_rate", "method")
STANDARDISING = (
    "A standardised run steps on centred, scaled features, so its learning rate does not compare "
    "with that of a run that is not."
)
TITLES = (
    *("Method", "Learning rate", "Standardised", "Stop reason", "Steps"),
    *("Steps needed", "Loss above exact", "Usable"),
)
_ENDINGS = {"max_iterations": "ran out of iterations", "time_limit": "ran out of time"}


def methods_and_rates(options: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Each run's method and learning rate, from options in which those are lists.

    Each rate is tried with each method that takes one, or else with the default for a rate.
    """
    rates, methods = (list(dict.fromkeys(options.get(name) or ())) for name in VARIED)
    if not methods or (rates and set(methods).isdisjoint(FIXED_STEP_METHODS)):
        methods.insert(0, None)
    found: list[tuple[Any, Any]] = []
    for method in methods:
        takes_rate = method is None or method in FIXED_STEP_METHODS
        found += ((method, rate) for rate in (takes_rate and rates) or [None])
    return found


def runs(options: dict[str, Any]) -> list[dict[str, Any]]:
    """Each run's options, from options in which those that are `VARIED` are lists."""
    has_momentum, found = "momentum" in (options.get("method") or ()), []
    for method, rate in methods_and_rates(options):
        own = options | {"method": method, "learning_rate": rate}
        if has_momentum and method != "momentum":
            own["momentum"] = None
        found.append({name: value for name, value in own.items() if value is not None})
    return found


def ending(result: dict[str, Any]) -> str:
    return _ENDINGS.get(result["stop_reason"], result["stop_reason"])


def cells(job: dict[str, Any]) -> list[str]:
    """A single fit's row, under `TITLES`."""
    options, result = job["options"], job["result"]
    rate = number(result["descent"]["learning_rate"] if result else options["learning_rate"])
    if rate != "–" and options["learning_rate"] is None:
        rate += " (chosen)"
    asked = [options["method"].replace("_", " "), rate, "yes" if options["standardize"] else "no"]
    if result is None:
        return [*asked, job["status"], number(job["progress"]["iterations"]), "–", "–", "–"]
    needed = None if result["usable"] else result["descent"]["estimated_iterations"]
    return [
        *asked,
        ending(result),
        number(result["iterations"]),
        "–" if number(needed) == "–" else f"about {number(needed, 3)}",
        number(result["comparison"]["loss_gap"], 3),
        "yes" if result["usable"] else "no",
    ]
