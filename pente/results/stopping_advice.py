"""What to change when a descent has stopped short of the exact solution."""

import math
from decimal import ROUND_CEILING, Context

from pente.model.jobs import Spec
from pente.model.records import CONVERGED, DIVERGED, MAX_ITERATIONS, STALLED
from pente.options import MAX_ITERATIONS as MOST_ITERATIONS
from pente.options import Options
from pente.results.inference import Fit
from pente.text import counted

_SLOW_CONDITION = 100  # above this, standardising is worth advising
_OFF_CENTRE = 3  # standard deviations from zero, which alone make the condition number 10


def not_converged(fit: Fit, spec: Spec) -> str:
    steps = counted(fit["iterations"], "step")
    reason, options = fit["stop_reason"], spec.options
    if reason == DIVERGED:
        return f"The loss blew up after {steps}. {_lower_the_rate(fit, options)}"
    where = "although it agrees with" if fit["agrees"] else "short of"
    if reason == CONVERGED:
        return f"The tolerance was met {where} the exact solution. Lower it, or leave it out."
    if reason == STALLED:
        text = f"Steps stopped changing the fit after {steps}, {where} the exact solution."
        if options.tolerance is not None and fit["agrees"]:
            return f"{text} Raise `tolerance`, or leave it out."
        return " ".join([text, *(_ways_to_go_faster(fit, options) or ["Use `exact`."])])
    limit = "max_iterations" if reason == MAX_ITERATIONS else "time_limit"
    text = f"The descent reached {limit} after {steps}, {where} the exact solution."
    if "unstable_learning_rate" in fit["warnings"]:
        return f"{text} {_lower_the_rate(fit, options)}"
    needed = _with_margin(fit["estimated_iterations"], options)
    if needed > MOST_ITERATIONS:
        longer = "At this rate it needs more steps than max_iterations can allow."
    elif math.isnan(needed):
        longer = f"Raise {limit}."
    else:
        longer = f"It needs about {needed:,.0f} in all. Raise {limit}."
    faster = _ways_to_go_faster(fit, options)
    return " ".join([text, longer, *faster])


def unstable(fit: Fit, _spec: Spec) -> str:
    return (
        f"learning_rate {fit['learning_rate']:.6g} is not below the stable bound "
        f"{fit['max_stable_learning_rate']:.6g}. Use a smaller one, or leave it out."
    )


def _lower_the_rate(fit: Fit, options: Options) -> str:
    best = f" The best is about {fit['best_rate']:.3g}." * math.isfinite(fit["best_rate"])
    return " ".join([f"Lower learning_rate, or leave it out.{best}", *_standardize(fit, options)])


def _ways_to_go_faster(fit: Fit, options: Options) -> list[str]:
    ways = []
    if fit["learning_rate"] < fit["best_rate"] / 1.5:
        needed = _with_margin(fit["best_iterations"], options)
        steps = f", which needs about {needed:,.0f} steps" * (needed <= MOST_ITERATIONS)
        ways.append(f"Use a larger learning_rate: the best is about {fit['best_rate']:.3g}{steps}.")
    ways += _standardize(fit, options)
    if options.learning_rate is not None:
        ways.append("For steps that suit the data, leave learning_rate out.")
    elif not ways and options.method != "conjugate_gradient":
        ways.append("The method conjugate_gradient is faster.")
    elif not ways and not options.standardize:
        ways.append("Set standardize to true.")
    return ways


def _standardize(fit: Fit, options: Options) -> list[str]:
    if options.standardize or not fit["condition_number"] > _SLOW_CONDITION:
        return []
    cause = "Steps crawl in some directions"
    if fit["off_centre"] > _OFF_CENTRE:
        cause += ", because x is not centred: it lies far from zero for its spread"
    return [f"{cause}. Set standardize to true, which centres and scales x."]


def _with_margin(steps: float, options: Options) -> float:
    """More than an estimate, rounded up to two digits, so that this many are enough."""
    # Near critical damping, k steps of momentum leave (1 + k r) exp(-k r) of the slowest mode,
    # where the estimate has exp(-k r).
    margin = 1.3 if options.method == "momentum" else 1.02
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(margin * steps))
