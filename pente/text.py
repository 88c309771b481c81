"""Words and numbers for people, shared by the pages, the plots and the terminal."""

import math
from typing import Any

_STOPPED = {
    "converged": "The descent converged",
    "max_iterations": "The descent ran out of iterations",
    "diverged": "The descent diverged",
    "stalled": "The descent stalled",
    "time_limit": "The descent ran out of time",
}


def printable(text: str) -> str:
    """Show control characters as escapes, so that a caller's text cannot steer what shows it."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def number(value: float | None, digits: int = 6) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:,}" if isinstance(value, int) else f"{value:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def verdict(result: dict[str, Any]) -> str:
    """How a fit ended, and whether to use it."""
    ending = _STOPPED[result["stop_reason"]]
    if result["usable"]:
        steps = counted(result["iterations"], "step")
        return f"Usable. {ending} after {steps}, and agrees with the exact solution."
    if result["comparison"]["agrees"]:
        return f"Not usable. {ending}, but the data has no single best fit."
    return f"Not usable. {ending}, and did not reach the exact solution."


def terms(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Each coefficient, then the intercept: its name, both estimates, and its test."""
    exact, statistics = result["exact"], result["statistics"]
    descent = result["coefficients"] or [None] * len(exact["coefficients"])
    columns = (
        [*result["feature_names"], "intercept"],
        [*descent, result["intercept"]],
        [*exact["coefficients"], exact["intercept"]],
        [*statistics["coefficients"], statistics["intercept"]],
    )
    return [
        {"name": printable(name), "descent": found, "exact": best, **test}
        for name, found, best, test in zip(*columns, strict=True)
    ]


def trouble(item: dict[str, Any]) -> str:
    """Why an item of a batch needs a look, in brief."""
    if item["result"] is None:
        return printable(item["error"]["detail"]) if item["error"] else item["status"]
    return ", ".join(warning["code"].replace("_", " ") for warning in item["result"]["warnings"])
